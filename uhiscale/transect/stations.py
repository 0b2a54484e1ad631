"""What fixed weather stations say of the time of a track: its wind, and its cooling."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import Points
from uhiscale.sources.headings import DIRECTION, SPEED
from uhiscale.sources.logs import Dialect, Log, read_log, settle_times
from uhiscale.transect.clocks import interpolated, require_one_clock, require_times, span, trusted
from uhiscale.transect.flags import apart, on_sphere
from uhiscale.transect.reading import log_files
from uhiscale.transect.tracks import Track, rows_by_label

CALM_M_S = 0.5
_AVERAGE_S = 600
# No station counts as nearer than this.
_NEAREST_M = 100


class Wind(NamedTuple):
    # Degrees east of true north that it comes from; NaN in a calm, or with no reading.
    directions: np.ndarray
    # Of the mean vector, in m/s.
    speeds: np.ndarray


def read_stations(paths: Sequence[Path], track: Track, dialect: Dialect) -> list[Log]:
    if np.isnan(track.seconds).all():
        raise UhiscaleError(f"The track has no times, by which to join it to {paths[0]}.")
    logs = [
        read_log(path, replace(dialect, temperature_unit=track.units_taken.get(path)))
        for path in log_files(paths)
    ]
    for log in logs:
        require_times(log, "to join a station to the track")
        require_one_clock(log, track.is_utc, "the track")
    return settle_times(logs, [track.seconds[rows] for rows in track.by_run().values()])


def station_series(
    log: Log, values: np.ndarray, track: Track, rows: np.ndarray | None = None
) -> np.ndarray:
    """A station's values at the track's times, averaged over ten minutes if it logs more often."""
    rows, seconds = trusted(log, rows)
    known = ~np.isnan(values[rows])
    seconds, totals = seconds[known], np.append(0, np.cumsum(values[rows][known]))
    # Windows stay centred at the ends of the log, so that a trend is kept.
    reach = np.minimum(_AVERAGE_S / 2, np.minimum(seconds - seconds[:1], seconds[-1:] - seconds))
    first, end = (
        np.searchsorted(seconds, seconds - reach),
        np.searchsorted(seconds, seconds + reach, "right"),
    )
    return interpolated(track.seconds, seconds, (totals[end] - totals[first]) / (end - first))


def not_covered(logs: Sequence[Log], track: Track, what: str) -> UhiscaleError:
    return UhiscaleError(
        f"{logs[0].path} ({span(trusted(logs[0])[1], track.is_utc)}) gives no {what} for some or "
        f"all of the track ({span(track.seconds, track.is_utc)}). Check `time_zone`."
    )


def station_wind(paths: Sequence[Path], track: Track, dialect: Dialect) -> Wind:
    """The mean vector of the stations, by inverse squared distance if all have a position."""
    logs = read_stations(paths, track, dialect)
    vectors, places, has_speeds = [], [], all(SPEED in log.values for log in logs)
    for log in logs:
        if DIRECTION not in log.values:
            raise UhiscaleError(
                f"{log.path} has no single column for the wind's direction. Name it in `columns` "
                f"(--column {DIRECTION}=HEADING)."
            )
        angles = np.radians(log.values[DIRECTION])
        speeds = log.values[SPEED] if has_speeds else 1
        # A calm often has no direction.
        parts = np.where(speeds == 0, 0, speeds * np.array([np.sin(angles), np.cos(angles)]))
        labels = np.zeros(len(angles)) if log.runs is None else log.runs
        for rows in rows_by_label(labels).values():
            vectors.append([station_series(log, own, track, rows) for own in parts])
            places.append(_place(log.places, rows))
    weights = np.isfinite(vectors).all(axis=1).astype(float)
    if np.isfinite(places).all():
        here = on_sphere(*track.places)
        weights /= np.maximum([apart(here, own) for own in places], _NEAREST_M) ** 2
    if not weights.any():
        raise not_covered(logs, track, "wind")
    with np.errstate(invalid="ignore"):
        east, north = np.einsum("scp,sp->cp", np.nan_to_num(vectors), weights) / weights.sum(axis=0)
    lengths, directions = np.hypot(east, north), np.degrees(np.arctan2(east, north)).round(6) % 360
    # Without speeds, a short mean vector shows that the wind had no steady direction.
    directions[lengths < CALM_M_S] = np.nan
    return Wind(directions, lengths if has_speeds else np.full(len(track), np.nan))


def _place(places: Points | None, rows: np.ndarray) -> np.ndarray:
    known = on_sphere(*places)[rows] if places else np.zeros((0, 3))
    return next(iter(known[np.isfinite(known).all(axis=1)]), np.full(3, np.nan))
