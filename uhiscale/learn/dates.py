"""Making one picture of the ground from several dates, whichever of them are clouded.

A value is taken as its cell's level plus its date's offset. Without the offsets, the outline of a
cloud would show in the result, and teach a model where the training polygons happen to lie.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uhiscale.kernels.dates import level_and_spread
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.tasks import map_resumable
from uhiscale.raster.windows import CHUNK, Window

_ROUNDS = 10
_PATCHES_ACROSS, _PATCH = 4, 128
_SAMPLED_CELLS, _FEWEST_VIEWS = 20_000, 30


def places_by_series(bands: Sequence[Band]) -> dict[str, list[int]]:
    """The places of each series' dates."""
    members = defaultdict(list)
    for index, band in enumerate(bands):
        if band.series:
            members[band.series].append(index)
    return dict(members)


def date_offsets(layer: Layer, centred: Sequence[str] = (), label: str = "dates") -> np.ndarray:
    """Each band's offset, measured all over the grid and so without regard to any label.

    The offsets of a series average 0. Those of a `centred` one bring its mean level to 0 instead.
    """
    offsets = np.zeros(len(layer.bands), np.float32)
    series = {
        n: own for n, own in places_by_series(layer.bands).items() if len(own) > 1 or n in centred
    }
    if not series:
        return offsets
    dated = [index for own in series.values() for index in own]
    dated.sort()
    values = _sampled(label, layer.select(dated), _patches(layer.extent))
    if np.isfinite(values).sum(axis=1).min() < _FEWEST_VIEWS:
        values = _sampled(
            f"{label}, everywhere", layer.select(dated), list(layer.extent.tiles(CHUNK))
        )
    for name, members in series.items():
        own = values[np.searchsorted(dated, members)].astype(float)
        found = _offsets(own)
        levels = (own - found[:, np.newaxis])[np.isfinite(own)]
        offsets[members] = found + (levels.mean() if name in centred and levels.size else 0)
    return offsets


class Filled(Derived):
    """A layer in which a clouded date is filled from the cell's other dates."""

    def __init__(self, source: Layer, offsets: np.ndarray) -> None:
        super().__init__(source, source.bands)
        self.offsets = offsets

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        for dates in places_by_series(self.bands).values():
            level = _level_and_spread(values, dates, self.offsets)[0]
            for date in dates:
                np.copyto(values[date], level + self.offsets[date], where=np.isnan(values[date]))
        out[...] = values


class Summarised(Derived):
    """Each series as its level and, with several dates, its spread. Other bands follow."""

    def __init__(self, source: Layer, offsets: np.ndarray) -> None:
        self.offsets, self.series = offsets, places_by_series(source.bands)
        self.undated = [index for index, band in enumerate(source.bands) if not band.series]
        bands = []
        for name, dates in self.series.items():
            level = replace(source.bands[dates[0]], name=name, period="")
            bands += [level, level.renamed(f"{name} spread")][: len(dates)]
        super().__init__(source, bands + [source.bands[index] for index in self.undated])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        first = 0
        for dates in self.series.values():
            planes = _level_and_spread(values, dates, self.offsets)[: len(dates)]
            out[first : first + len(planes)] = planes
            first += len(planes)
        out[first:] = values[self.undated]


def _level_and_spread(values: np.ndarray, dates: list[int], offsets: np.ndarray) -> np.ndarray:
    both = np.empty((2, *values.shape[1:]), np.float32)
    level_and_spread(
        values.reshape(len(values), -1), np.array(dates), offsets, *both.reshape(2, -1)
    )
    return both


def _patches(extent: Window) -> list[Window]:
    """Each lies within one block of a tiled file."""
    tops, lefts = (
        np.unique(np.linspace(0, side, 2 * _PATCHES_ACROSS + 1)[1::2] // _PATCH * _PATCH)
        for side in extent.shape
    )
    return [Window(int(top), int(left), _PATCH, _PATCH) & extent for top in tops for left in lefts]


def _sampled(label: str, layer: Layer, windows: list[Window]) -> np.ndarray:
    job = layer, _SAMPLED_CELLS // len(windows) + _FEWEST_VIEWS
    return np.hstack([own for (own,) in map_resumable(label, _sample, job, windows)])


def _sample(job: tuple[Layer, int], window: Window) -> tuple[np.ndarray]:
    """Cells spread over the window, and a few that each band sees, however clouded it is."""
    layer, count = job
    values = layer.read(window).reshape(len(layer.bands), -1)
    chosen = np.zeros(window.cells, bool)
    chosen[np.linspace(0, window.cells - 1, count).astype(int)] = True
    for plane in values:
        if np.isfinite(plane[chosen]).sum() < _FEWEST_VIEWS:
            seen = np.flatnonzero(np.isfinite(plane))
            chosen[seen[:: len(seen) // _FEWEST_VIEWS + 1]] = True
    return (values[:, chosen],)


def _offsets(values: np.ndarray) -> np.ndarray:
    # A cell seen once says nothing of how dates differ.
    values = values[:, np.sum(np.isfinite(values), axis=0) > 1]
    seen = np.isfinite(values)
    known, views, cells = (
        np.where(seen, values, 0),
        seen.sum(axis=0),
        np.maximum(seen.sum(axis=1), 1),
    )
    by_cell, by_date, offsets = known.sum(axis=0), known.sum(axis=1), np.zeros(len(values))
    # Summed without BLAS, whose rounding depends on the CPU and its threads.
    for _ in range(_ROUNDS):
        levels = (by_cell - (offsets[:, np.newaxis] * seen).sum(axis=0)) / views
        offsets = (by_date - (seen * levels).sum(axis=1)) / cells
    return offsets - offsets.mean()
