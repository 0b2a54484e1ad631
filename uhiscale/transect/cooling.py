"""Removing the change of the weather during an outing, so that only the places differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.headings import AIR, DIRECTION, SPEED
from uhiscale.sources.logs import Log
from uhiscale.transect.flags import on_sphere
from uhiscale.transect.stations import not_covered, station_series
from uhiscale.transect.tracks import PAUSE_S, Track

STATION, TWICE, EARLIER = "the station", "places passed twice", "places of earlier outings"
_SAME_PLACE_M = 15
# Two passes are at least so far apart: in seconds, and as a share of their outing.
_APART_S, _APART_SHARE = 300, 0.25


class Correction(NamedTuple):
    """What was removed from one variable in one outing."""

    variable: str
    runs: str
    method: str
    # That were compared; 0 against a station.
    places: int
    change_per_hour: float = np.nan
    # From the earlier outings.
    shift: float = np.nan


def outings(track: Track) -> Iterator[np.ndarray]:
    """The rows of runs that overlap or follow each other closely."""
    order = np.argsort(track.seconds, kind="stable")
    order = order[~np.isnan(track.seconds[order])]
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(track.seconds[order]) > PAUSE_S) + 1)


def remove_cooling(
    track: Track, station: Log | None = None
) -> tuple[dict[str, np.ndarray], list[Correction]]:
    """The variables that could be corrected, each with its mean kept, and what was done.

    A station corrects each quantity that it has. Otherwise places passed twice give the cooling
    of the air within an outing, and the difference of every variable between outings.
    """
    drifts = _station_drifts(track, station) if station else {}
    groups = list(outings(track))
    revisits = [rows[_revisits(track[rows])] for rows in groups]
    shared = [_shared(track, groups[:place], rows) for place, rows in enumerate(groups)]
    corrected, corrections = {}, []
    for name, values in track.values.items():
        quantity, known = track.variables[name].quantity, ~np.isnan(values)
        drift, done = drifts.get(name, np.zeros(len(track))), []
        for rows, within, between in zip(groups, revisits, shared, strict=True):
            if len(rows := rows[known[rows]]) < 2 or quantity == DIRECTION:
                continue
            hours = (track.seconds - track.seconds[rows].mean()) / 3600
            runs = ", ".join(sorted(set(track.runs[rows])))
            if name in drifts:
                rate = np.polyfit(hours[rows], drift[rows], 1)[0]
                done.append(Correction(name, runs, STATION, 0, float(rate)))
                continue
            first, second = within[:, known[within].all(axis=0)]
            if quantity == AIR and len(first):
                rate = np.median((values[second] - values[first]) / (hours[second] - hours[first]))
                drift[rows] = rate * hours[rows]
                done.append(Correction(name, runs, TWICE, len(first), float(rate)))
            first, second = between[:, known[between].all(axis=0)]
            if len(first):
                shift = float(np.median((values - drift)[second] - (values - drift)[first]))
                drift[rows] += shift
                done.append(Correction(name, runs, EARLIER, len(first), shift=shift))
        if done:
            corrected[name] = values - drift + drift[known].mean()
        corrections += done
    return corrected, corrections


def _station_drifts(track: Track, station: Log) -> dict[str, np.ndarray]:
    if station.runs is not None and len(set(station.runs)) > 1:
        raise UhiscaleError(f"{station.path} holds several stations. Give one as `station`.")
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
    places, pairs = on_sphere(*outing.places), [np.zeros((2, 0), int)]
    soonest = max(_APART_S, _APART_SHARE * np.ptp(outing.seconds))
    for rows in outing.by_run().values():
        # In slices of time, so that the points just behind and ahead are never searched.
        for start in np.arange(outing.seconds[rows[0]], outing.seconds[rows[-1]], soonest / 8):
            since = (outing.seconds[rows] - start) / (soonest / 8)
            pairs.append(_meetings(places, rows[(since >= 0) & (since < 1)], rows[since >= 9]))
    return _one_for_each_place(places, np.hstack(pairs))


def _shared(track: Track, earlier: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """(2, place): rows of earlier outings and of this one at one place."""
    places, before = on_sphere(*track.places), np.concatenate([rows[:0], *earlier])
    return _one_for_each_place(places, _meetings(places, rows, before))[::-1]


def _meetings(places: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(2, pair): rows with their nearest among others, if that is near. The closest come first."""
    from scipy.spatial import KDTree

    if not (len(rows) and len(others)):
        return np.zeros((2, 0), int)
    gaps, nearest = KDTree(places[others]).query(places[rows], distance_upper_bound=_SAME_PLACE_M)
    met = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
    return np.array([rows[met], others[nearest[met]]])


def _one_for_each_place(places: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """So that each stretch of road counts once, however slowly it was passed."""
    cells = np.floor(places[pairs[0]] / _SAME_PLACE_M)
    return pairs[:, np.unique(cells, axis=0, return_index=True)[1]]
