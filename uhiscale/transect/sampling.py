"""Class fractions and means of a layer in the source areas of points.

The layer stays on its own grid, whatever its CRS, and only windows around the points are read.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.codes import number_codes
from uhiscale.kernels.source_areas import equal_runs, weigh_runs
from uhiscale.raster.classes import check_class_count
from uhiscale.raster.grid import WGS84, Points, to_cells
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_tasks, worker_threads
from uhiscale.raster.windows import TILE, Window
from uhiscale.transect.source_areas import RoundArea, SourceArea, wind_frame

# The weight is laid out in at least so many steps each way, however small its area.
_LATTICE = 256
# Weights are whole numbers that add up to about this, so sums do not depend on their order.
_WHOLE = 2**30
_WIDEST_CELLS = 4096
# Within so many degrees, a CRS keeps its scale and its north.
_REGION = 0.25


class Sample(NamedTuple):
    # Of the classes that occur; none for a quantity.
    codes: np.ndarray
    # (point, class) shares of the known ground, or (point, 1) means. NaN where none is known.
    values: np.ndarray
    # The share of each point's weight on cells that have a value.
    known: np.ndarray


class _Stencil(NamedTuple):
    totals: np.ndarray
    # Lattice steps down and across a cell, and from the point to the first node.
    divisions: tuple[int, int]
    corner: np.ndarray


class _Batch(NamedTuple):
    """The points of one tile."""

    # (point, 2) rows and columns, and whole degrees of wind or -1.
    cells: np.ndarray
    directions: np.ndarray
    region: tuple[float, float]


def sample_areas(
    layer: Layer,
    places: Points,
    area: SourceArea,
    directions: np.ndarray | None = None,
    calm: SourceArea | None = None,
) -> list[Sample]:
    """A sample of each band. Where the wind's direction is NaN, `calm` serves for `area`."""
    count, sampler = len(places[0]), _Sampler(layer, area, calm or RoundArea())
    degrees = np.full(count, -1 if area.follows_wind else 0)
    if area.follows_wind and directions is not None:
        degrees = np.nan_to_num(np.round(directions) % 360, nan=-1).astype(int)
    columns, rows = to_cells(places, WGS84, layer.grid)
    reach = layer.extent.grown(_WIDEST_CELLS, _WIDEST_CELLS)
    near = np.flatnonzero(
        (rows > reach.top)
        & (rows < reach.bottom)
        & (columns > reach.left)
        & (columns < reach.right)
    )
    regions = [np.floor(own[near] / _REGION) for own in places]
    keys = [*regions, *(np.floor(own[near] / TILE) for own in (rows, columns))]
    groups = list(_groups(np.ravel_multi_index(*_from_zero(keys)))) if len(near) else []
    batches = [
        _Batch(
            np.column_stack([rows[near[own]], columns[near[own]]]),
            degrees[near[own]],
            ((regions[0][own[0]] + 0.5) * _REGION, (regions[1][own[0]] + 0.5) * _REGION),
        )
        for own in groups
    ]
    # A task takes neighbouring tiles, which share their stencils.
    size = math.ceil(len(batches) / (2 * worker_threads())) or 1
    tasks = [batches[first : first + size] for first in range(0, len(batches), size)]
    parts = [own for task in map_tasks("sample", _Sampler.run, sampler, tasks) for own in task]
    return [
        _merged(
            count,
            [near[own] for own in groups],
            [part[index] for part in parts],
            layer.select([index]),
        )
        for index in range(len(layer.bands))
    ]


def check_reach(grid: GeoBox, places: Points, area: SourceArea, name: str) -> None:
    """Refuse an area that spans more cells than a task should hold."""
    steps = ground_to_cells(grid, (places[0][0], places[1][0]))
    if (cells := np.ptp(steps @ area.outline, axis=1).max()) > _WIDEST_CELLS:
        raise UhiscaleError(
            f"The source area, {area.describe()}, spans {cells:,.0f} cells of {name}; the limit "
            f"is {_WIDEST_CELLS:,}. Make it smaller, or give a coarser layer."
        )


def ground_to_cells(grid: GeoBox, place: tuple[float, float]) -> np.ndarray:
    """From metres towards true (east, north) to (rows, columns), at a longitude and latitude."""
    *ends, _ = WGS84.proj.get_geod().fwd(
        *(np.full(3, own) for own in place), [0, 90, 0], [0, 10, 10]
    )
    columns, rows = to_cells((ends[0], ends[1]), WGS84, grid)
    return np.array([rows[1:] - rows[0], columns[1:] - columns[0]]) / 10


def _from_zero(keys: Sequence[np.ndarray]) -> tuple[list[np.ndarray], list[int]]:
    shifted = [(own - own.min()).astype(np.int64) for own in keys]
    return shifted, [int(own.max()) + 1 for own in shifted]


def _groups(keys: np.ndarray) -> Iterator[np.ndarray]:
    order = np.argsort(keys, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


@dataclass(frozen=True)
class _Sampler:
    layer: Layer
    area: SourceArea
    calm: SourceArea

    def run(self, batches: Sequence[_Batch]) -> list[list[Sample]]:
        widest = max(self._across(own, batches[0].region) for own in (self.area, self.calm))
        stencil = lru_cache(int(2**25 // (max(widest, _LATTICE) + 64) ** 2))(self._stencil)
        samples = []
        for batch in batches:
            groups = list(_groups(batch.directions))
            window = self._window(batch, groups)
            runs = [
                _Runs.of(plane, self.layer, index)
                for index, plane in enumerate(self.layer.read(window))
            ]
            sums = [np.zeros((len(batch.cells), own.width)) for own in runs]
            for rows in groups:
                totals, divisions, corner = stencil(batch.region, batch.directions[rows[0]])
                nodes = np.round(batch.cells[rows] * divisions).astype(np.int64)
                corners = nodes + corner - np.multiply(window[:2], divisions)
                for own, out in zip(runs, sums, strict=True):
                    out[rows] = own.weigh(totals, divisions, corners)
            samples.append([own.sample(out) for own, out in zip(runs, sums, strict=True)])
        return samples

    def _across(self, area: SourceArea, region: tuple[float, float]) -> float:
        steps = ground_to_cells(self.layer.grid, region)
        return min(np.ptp(steps @ area.outline, axis=1).max(), _WIDEST_CELLS)

    def _shape(
        self, steps: np.ndarray, direction: int
    ) -> tuple[SourceArea, np.ndarray, np.ndarray]:
        """The area, the matrix from its frame to cells, and its (lowest, highest) cells."""
        area, turned = self.calm if direction < 0 else self.area, steps @ wind_frame(direction)
        outline = turned @ area.outline
        bounds = np.array([outline.min(axis=1), outline.max(axis=1)])
        # The outline's corners cut a little inside the area.
        return area, turned, bounds + np.outer([-1, 1], np.ptp(bounds, axis=0) / 200)

    def _window(self, batch: _Batch, groups: Sequence[np.ndarray]) -> Window:
        steps, corners = ground_to_cells(self.layer.grid, batch.region), []
        for rows in groups:
            low, high = self._shape(steps, batch.directions[rows[0]])[2]
            corners += [batch.cells[rows].min(axis=0) + low, batch.cells[rows].max(axis=0) + high]
        (top, left), (bottom, right) = np.min(corners, axis=0), np.max(corners, axis=0)
        return Window.covering(left, top, right, bottom).grown(2, 2)

    def _stencil(self, region: tuple[float, float], direction: int) -> _Stencil:
        area, turned, bounds = self._shape(ground_to_cells(self.layer.grid, region), direction)
        divisions = np.ceil(_LATTICE / np.ptp(bounds, axis=0)).astype(np.int64)
        first, end = np.floor(bounds[0] * divisions), np.ceil(bounds[1] * divisions)
        rows, columns = (
            (np.arange(a, b) + 0.5) / n for a, b, n in zip(first, end, divisions, strict=True)
        )
        upwind, across = (np.add.outer(a * rows, b * columns) for a, b in np.linalg.inv(turned))
        weights = area.weight(upwind, across)
        totals = np.zeros((len(rows) + 1, len(columns) + 1), np.int32)
        # Rounding the running total keeps faint weights, and still never lets it fall.
        along = np.cumsum(weights * (_WHOLE / weights.sum()), axis=1).round().astype(np.int32)
        np.cumsum(along, axis=0, out=totals[1:, 1:])
        return _Stencil(totals, (int(divisions[0]), int(divisions[1])), first.astype(np.int64))


class _Runs(NamedTuple):
    """A band as runs of equal cells. The place 0 is for those that have no value."""

    holders: np.ndarray
    ends: np.ndarray
    places: np.ndarray
    # Of a quantity.
    values: np.ndarray | None
    codes: np.ndarray
    width: int

    @classmethod
    def of(cls, plane: np.ndarray, layer: Layer, index: int) -> "_Runs":
        # As bits, one NaN equals the next.
        holders, ends, bits = equal_runs(plane.view(np.int32))
        values = bits.view(np.float32)
        if not layer.bands[index].holds_classes:
            known = np.isfinite(values)
            return cls(
                holders,
                ends,
                known.astype(np.int32),
                np.where(known, values, 0),
                np.zeros(0, int),
                2,
            )
        codes, places = number_codes(values)
        check_class_count(len(codes), layer)
        if (codes != codes.round()).any():
            raise UhiscaleError(f"{layer.bands[index].name} holds fractions, which are no classes.")
        return cls(holders, ends, places + 1, None, codes.astype(int), len(codes) + 1)

    def weigh(
        self, totals: np.ndarray, divisions: tuple[int, int], corners: np.ndarray
    ) -> np.ndarray:
        """For each point, the share of its weight that has no value, and then its results."""
        weights, sums = np.zeros((len(corners), self.width), np.int64), np.empty(len(corners))
        weigh_runs(*self[:4], totals, divisions, corners, weights, sums)
        found = weights if self.values is None else np.column_stack([weights[:, 0], sums])
        return np.asarray(found / totals[-1, -1])

    def sample(self, sums: np.ndarray) -> Sample:
        known = 1 - sums[:, 0]
        with np.errstate(invalid="ignore"):
            shares = sums[:, 1:] / known[:, np.newaxis]
        return Sample(self.codes, shares, known)


def _merged(count: int, rows: Sequence[np.ndarray], parts: Sequence[Sample], band: Layer) -> Sample:
    is_classes = band.bands[0].holds_classes
    occur = [(part.values > 0).any(axis=0) if is_classes else slice(None) for part in parts]
    found = [part.codes[own] for part, own in zip(parts, occur, strict=True)]
    codes = np.unique(np.concatenate([np.zeros(0, int), *found]))
    check_class_count(len(codes), band)
    values, known = np.zeros((count, len(codes) if is_classes else 1)), np.zeros(count)
    for own, part, kept, own_codes in zip(rows, parts, occur, found, strict=True):
        columns = np.searchsorted(codes, own_codes) if is_classes else np.arange(1)
        values[np.ix_(own, columns)], known[own] = part.values[:, kept], part.known
    values[known == 0] = np.nan
    return Sample(codes, values, known)
