"""Telling the fixes of a track that can be trusted from those that cannot."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from uhiscale.sources.times import DAY_S

NO_FIX, CLOCK_JUMP, TOO_FAST = "no fix", "clock jump", "impossible speed"
STOP, NO_READING = "stop", "no reading"
FLAGS = (NO_FIX, CLOCK_JUMP, TOO_FAST, STOP, NO_READING)

EARTH_RADIUS_M = 6_371_000
# Where the clocks of loggers and GPS receivers start until they are set.
_UNSET = np.array(["1970-01-01", "1980-01-06", "2000-01-01"], "datetime64[s]").astype(float)
_GAP_S = 300
# A stretch of fewer fixes is taken for a fault, if the rest of the track disowns it.
_SHORT = 60
_STOP_S, _STOP_M = 30, 5


class Limits(NamedTuple):
    # In m/s. By default, four times the run's fast pace, within 10 to 70.
    top_speed: float | None = None
    keep_stops: bool = False


def on_sphere(longitudes: np.ndarray, latitudes: np.ndarray) -> np.ndarray:
    """(point, 3) in metres, whose straight distances are those on the ground to 0.5 %."""
    east, north = np.radians(longitudes), np.radians(latitudes)
    return EARTH_RADIUS_M * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)


def flag_fixes(
    longitudes: np.ndarray,
    latitudes: np.ndarray,
    seconds: np.ndarray | None,
    has_dates: bool,
    limits: Limits,
) -> np.ndarray:
    """The first fault of each fix of one run, or "". Each test sees only what passed the last."""
    flags = np.full(len(longitudes), "", object)
    on_earth = (np.abs(longitudes) <= 180) & (np.abs(latitudes) <= 90)
    zeros = np.array([np.abs(own) < 1e-6 for own in (longitudes, latitudes)])
    flags[~on_earth | zeros.all(axis=0)] = NO_FIX
    for is_zero, own in zip(zeros, (longitudes, latitudes), strict=True):
        # One zero alone is a place only near Greenwich or the equator.
        if (rest := own[(flags == "") & ~is_zero]).size and np.abs(rest).min() > 0.01:
            flags[is_zero] = NO_FIX
    if seconds is None:
        return flags
    places = on_sphere(np.where(on_earth, longitudes, 0), np.where(on_earth, latitudes, 0))
    tests = {
        CLOCK_JUMP: lambda _, times: _jumps_and_resumptions(times, has_dates),
        TOO_FAST: lambda own, times: _too_fast(own, times, limits.top_speed),
        **({} if limits.keep_stops else {STOP: _stops}),
    }
    for flag, test in tests.items():
        if (good := np.flatnonzero(flags == "")).size:
            flags[good[test(places[good], seconds[good])]] = flag
    return flags


def clock_jumps(seconds: np.ndarray, has_dates: bool) -> np.ndarray:
    """Times that are missing, unset, out of order, or cut off from the rest by a long gap."""
    since = seconds[:, np.newaxis] - _UNSET
    bad = np.isnan(seconds) | (has_dates & ((since > -DAY_S) & (since < 7 * DAY_S)).any(axis=1))
    good = np.flatnonzero(~bad)
    good = good[_longest_rise(seconds[good])]
    if len(good) > 2:
        stretches = np.split(good, _after_gaps(seconds[good]))
        fewest = min(_SHORT, max(map(len, stretches)) / 10)
        good = np.concatenate([own for own in stretches if len(own) >= fewest])
    return ~np.isin(np.arange(len(seconds)), good)


def _after_gaps(seconds: np.ndarray) -> np.ndarray:
    steps = np.diff(seconds)
    return np.flatnonzero(steps > max(_GAP_S, 10 * np.median(steps) if len(steps) else 0)) + 1


def _jumps_and_resumptions(seconds: np.ndarray, has_dates: bool) -> np.ndarray:
    """A jump forward cannot be told from a pause. The first fix after either is flagged."""
    bad = clock_jumps(seconds, has_dates)
    bad[np.flatnonzero(~bad)[_after_gaps(seconds[~bad])]] = True
    return bad


def _longest_rise(values: np.ndarray) -> np.ndarray:
    """The places of a longest strictly rising subsequence. Of equal values, the first stays."""
    if (np.diff(values) > 0).all():
        return np.arange(len(values))
    ends: list[float] = []
    ranks = np.full(len(values), -1)
    for place, value in enumerate(values.tolist()):
        rank = bisect_left(ends, value)
        if ends[rank : rank + 1] != [value]:
            ends[rank : rank + 1], ranks[place] = [value], rank
    kept: list[int] = []
    for place in reversed(range(len(values))):
        if ranks[place] >= 0 and ranks[place] == len(ends) - 1 - len(kept):
            kept.append(place)
    return np.array(kept[::-1])


def _too_fast(places: np.ndarray, seconds: np.ndarray, top_speed: float | None) -> np.ndarray:
    """Fixes that cannot be reached from the run's longest stretch of possible speeds."""
    bad = np.zeros(len(places), bool)
    if len(places) < 2:
        return bad
    speeds = apart(places[1:], places[:-1]) / np.diff(seconds)
    limit = top_speed or np.clip(4 * np.percentile(speeds, 90), 10, 70)

    def is_beyond(first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
        # However close in time two fixes are, they may differ by a receiver's error.
        allowed = limit * np.maximum(np.abs(seconds[first] - seconds[second]), 1)
        return np.asarray(apart(places[first], places[second]) > allowed)

    order = np.arange(len(places))
    stretches = np.split(order, np.flatnonzero(is_beyond(order[1:], order[:-1])) + 1)
    main = int(np.argmax([len(own) for own in stretches]))
    for step in (1, -1):
        last = stretches[main][::step][-1]
        for stretch in (own[::step] for own in stretches[main::step][1:]):
            beyond = np.logical_and.accumulate(is_beyond(stretch, last))
            bad[stretch] = beyond | (beyond[0] and len(stretch) < _SHORT)
            last = last if bad[stretch[-1]] else stretch[-1]
    return bad


def _stops(places: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Fixes of any half minute in which the platform went nowhere."""
    ends = np.searchsorted(seconds, seconds + _STOP_S)
    starts = np.flatnonzero(ends < len(seconds))
    ends = ends[starts]
    # The middle tells a stop from a turn back.
    reach = np.maximum(
        *(apart(places[starts], places[own]) for own in (ends, (starts + ends) // 2))
    )
    still, count = reach < _STOP_M, len(seconds) + 1
    changes = np.bincount(starts[still], None, count) - np.bincount(ends[still] + 1, None, count)
    return np.cumsum(changes)[:-1] > 0
