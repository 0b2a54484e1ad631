"""Removing the change of the weather during an outing, so that only the places differ."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.headings import AIR, DIRECTION, SPEED
from uhiscale.sources.logs import Log
from uhiscale.transect.flags import on_sphere
from uhiscale.transect.stations import not_covered, station_series
from uhiscale.transect.tracks import PAUSE_S, Track

_SAME_PLACE_M = 15
# Two passes are at least so far apart: in seconds, and as a share of their outing.
_APART_S, _APART_SHARE = 300, 0.25


class Correction(NamedTuple):
    """What was removed from one variable in one outing."""

    variable: str
    runs: str
    method: str
    change_per_hour: float
    # Places passed twice; 0 against a station.
    places: int


def outings(track: Track) -> Iterator[np.ndarray]:
    """The rows of runs that overlap or follow each other closely."""
    order = np.argsort(track.seconds, kind="stable")
    order = order[~np.isnan(track.seconds[order])]
    if not track.has_dates:
        yield from (rows for rows in track.by_run().values() if np.isin(rows[0], order))
    elif len(order):
        yield from np.split(order, np.flatnonzero(np.diff(track.seconds[order]) > PAUSE_S) + 1)


def remove_cooling(
    track: Track, station: Log | None = None
) -> tuple[dict[str, np.ndarray], list[Correction]]:
    """The variables that could be corrected, with each outing's mean kept, and what was done.

    A station corrects each quantity that it has. Places passed twice correct air temperatures.
    """
    corrected, corrections = dict[str, np.ndarray](), []
    drifts = _station_drifts(track, station) if station else {}
    for rows in outings(track):
        own = track[rows]
        hours = (own.seconds - own.seconds[0]) / 3600
        pairs = None if station else _revisits(own)
        for name, values in own.values.items():
            known, places = ~np.isnan(values), 0
            if name in drifts:
                drift = drifts[name][rows]
            elif pairs is not None and own.variables[name].quantity == AIR:
                first, second = pairs[:, known[pairs].all(axis=0)]
                if not (places := len(first)):
                    continue
                drift = hours * np.median(
                    (values[second] - values[first]) / (hours[second] - hours[first])
                )
            else:
                continue
            if known.sum() > 1 and np.ptp(hours[known]):
                corrected.setdefault(name, track.values[name].copy())[rows] -= (
                    drift - drift[known].mean()
                )
                rate = float(np.polyfit(hours[known], drift[known], 1)[0])
                method = "station" if station else "places passed twice"
                runs = ", ".join(sorted(set(own.runs)))
                corrections.append(Correction(name, runs, method, rate, places))
    return corrected, corrections


def _station_drifts(track: Track, station: Log) -> dict[str, np.ndarray]:
    drifts = {}
    for name, variable in track.variables.items():
        alike = [
            own for own, other in station.variables.items() if other.quantity == variable.quantity
        ]
        if alike and variable.quantity not in (DIRECTION, SPEED):
            if name not in alike and len(alike) > 1:
                raise UhiscaleError(
                    f"{station.path} has several columns for {name}: {', '.join(alike)}. Name "
                    f"one in `columns` (--column {name}=HEADING)."
                )
            drifts[name] = station_series(
                station, station.values[name if name in alike else alike[0]], track
            )
            if np.isnan(drifts[name][~np.isnan(track.values[name])]).any():
                raise not_covered([station], track, name)
    if not drifts:
        raise UhiscaleError(
            f"{station.path} measures none of {', '.join(track.variables)}. Name its column in "
            f"`columns` (--column {AIR}=HEADING)."
        )
    return drifts


def _revisits(outing: Track) -> np.ndarray:
    """(2, place): earlier and later rows at one place in one run, whose sensors are the same."""
    from scipy.spatial import KDTree

    places, pairs = on_sphere(*outing.places), [np.zeros((2, 0), int)]
    soonest = max(_APART_S, _APART_SHARE * np.ptp(outing.seconds))
    for run in sorted(set(outing.runs)):
        rows = np.flatnonzero(outing.runs == run)
        # In slices of time, so that the points just behind and ahead are never searched.
        for start in np.arange(outing.seconds[rows[0]], outing.seconds[rows[-1]], soonest / 8):
            since = outing.seconds[rows] - start
            early, late = rows[(since >= 0) & (since < soonest / 8)], rows[since >= soonest * 9 / 8]
            if len(early) and len(late):
                gaps, nearest = KDTree(places[late]).query(
                    places[early], distance_upper_bound=_SAME_PLACE_M
                )
                met = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
                pairs.append(np.array([early[met], late[nearest[met]]]))
    found = np.hstack(pairs)
    # Each stretch of road counts once, however slowly it was passed.
    cells = np.floor(places[found[0]] / _SAME_PLACE_M)
    return found[:, np.unique(cells, axis=0, return_index=True)[1]]
