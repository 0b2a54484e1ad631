"""Multiresolution segmentation of a layer of any size.

Blocks anchored to the grid are merged first, each holding back the cells on its inner edges.
What still waits in a group of blocks is then joined and merged further, and so on up to the whole
grid. A task holds one block, or the seams of one group. The blocks belong to the algorithm, so
tiling and workers never change the segments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels import segments as kernels
from uhiscale.kernels.segments import FIRST_COLUMN, ONE, OTHER, STATE, TOP, Criterion, Graph
from uhiscale.raster.layer import Layer
from uhiscale.raster.shelf import Shelf, place_name
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import CHUNK, Window

# Colour is measured in hundredths of each band's standard deviation over the region.
_UNITS_PER_DEVIATION = 100
_BLOCKS_ACROSS_GROUP = 4
_SURVEYED_CELLS = 100_000


@dataclass(frozen=True)
class Fusion:
    """Segments merge while the heterogeneity that it adds is below `scale` squared."""

    scale: float = 10.0
    shape: float = 0.1
    compactness: float = 0.5

    def __post_init__(self) -> None:
        if not (0 < self.scale <= 1e6 and 0 <= self.shape <= 0.9 and 0 <= self.compactness <= 1):
            raise UhiscaleError(
                "`scale` is above 0, `shape` from 0 to 0.9 and `compactness` from 0 to 1; found "
                f"{self.scale}, {self.shape} and {self.compactness}."
            )


class _Job(NamedTuple):
    layer: Layer
    criterion: Criterion
    shelf: Shelf
    side: int


class Segments(NamedTuple):
    """Those that reach into a block."""

    # Each cell's place among them, or -1.
    places: np.ndarray
    # From 1, over the whole grid.
    numbers: np.ndarray
    shapes: np.ndarray
    moments: np.ndarray


@dataclass(frozen=True)
class Segmentation:
    source: Layer
    shelf: Shelf
    # Of a block, and then of each size of group.
    sides: list[int]
    # By (side, top, left): the number of the first segment that was finished there.
    firsts: dict[tuple[int, int, int], int]
    count: int

    def batches(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """All the segments in order: a batch's first number, its shapes and its moments."""
        for (side, top, left), first in self.firsts.items():
            name = _name(Window(top, left, side, side), side)
            yield first, self.shelf[f"shapes {name}"], self.shelf[f"moments {name}"]

    def in_block(self, block: Window) -> Segments:
        cells = self.shelf[f"cells {place_name(block)}"]
        open_ = np.arange(cells.max() + 1)
        rows, numbers, parts = open_.copy(), open_.copy(), []
        found = 0
        for side in self.sides:
            corner = block.top // side * side, block.left // side * side
            name = _name(Window(*corner, side, side), side)
            if side > self.sides[0]:
                starts, lower = self.shelf[f"starts {name}"], side // _BLOCKS_ACROSS_GROUP
                child = (block.top - corner[0]) // lower, (block.left - corner[1]) // lower
                rows[open_] = self.shelf[f"fates {name}"][starts[child] + rows[open_]]
            finished = self.shelf[f"shapes {name}"]
            done, open_ = open_[rows[open_] < len(finished)], open_[rows[open_] >= len(finished)]
            own, places = np.unique(rows[done], return_inverse=True)
            first = self.firsts[side, *corner]
            parts.append((own + first, finished[own], self.shelf[f"moments {name}"][own]))
            numbers[done], found = found + places, found + len(own)
            rows[open_] -= len(finished)
            if not len(open_):
                break
        places = np.append(numbers, -1).astype(np.int32)[cells]
        return Segments(places, *map(np.concatenate, zip(*parts, strict=True)))


def segment(
    layer: Layer,
    fusion: Fusion,
    shelf: Shelf,
    weights: Sequence[float] | None = None,
    side: int = CHUNK,
) -> Segmentation:
    """Segment by the first bands, one for each weight, or by all. Others are only measured.

    A cell that lacks a weighted band is in no segment.
    """
    criterion = _criterion(layer, fusion, np.array(weights or [1] * len(layer.bands), float))
    job, sides = _Job(layer, criterion, shelf, side), [side]
    while sides[-1] < max(layer.extent.shape):
        sides.append(sides[-1] * _BLOCKS_ACROSS_GROUP)
    firsts, count = {}, 0
    for level, own in enumerate(sides):
        windows = list(layer.extent.tiles(own))
        label = f"join seams {level}" if level else "segment"
        finished = map_tasks(label, _segment, job, [(window, own) for window in windows])
        for window, number in zip(windows, finished, strict=True):
            firsts[own, window.top, window.left], count = count + 1, count + number
    if not count:
        raise UhiscaleError("No cell has a value in every band, so there is nothing to segment.")
    return Segmentation(layer, shelf, sides, firsts, count)


def _criterion(layer: Layer, fusion: Fusion, weights: np.ndarray) -> Criterion:
    step = int((layer.extent.cells / _SURVEYED_CELLS) ** 0.5) | 1
    values = np.hstack(map_tasks("survey", _lattice, (layer, step), list(layer.extent.tiles())))
    known = [own[np.isfinite(own)] for own in values[: len(weights)].astype(float)]
    deviations = np.array([own.std() if own.size and np.ptp(own) else np.inf for own in known])
    colour = (1 - fusion.shape) * _UNITS_PER_DEVIATION * weights / weights.sum() / deviations
    compact, smooth = fusion.shape * fusion.compactness, fusion.shape * (1 - fusion.compactness)
    return Criterion(colour.astype(np.float32), *map(float, (compact, smooth, fusion.scale**2)))


def _lattice(job: tuple[Layer, int], tile: Window) -> np.ndarray:
    layer, step = job
    values = layer.read(tile)[:, -tile.top % step :: step, -tile.left % step :: step]
    return np.array(values).reshape(len(values), -1)


def _name(window: Window, side: int) -> str:
    return f"{side} {window.top} {window.left}"


def _segment(job: _Job, task: tuple[Window, int]) -> int:
    """Merge a block or a group, and shelve what is finished and what waits. Count the first."""
    (window, side), shelf = task, job.shelf
    name = _name(window, side)
    if f"shapes {name}" in shelf:
        return len(shelf[f"shapes {name}"])
    if side == job.side:
        values = job.layer.read(window)
        graph, places = kernels.cell_graph(values, window.top, window.left, job.criterion)
    else:
        graph, places, shelf[f"starts {name}"] = _joined(job, window, side // _BLOCKS_ACROSS_GROUP)
    _hold_edges(graph, window, job.layer.extent)
    into, edges, waits = kernels.merge(graph, job.criterion)
    # The neighbours of a waiting segment may yet merge with what it becomes.
    goes_on = waits.copy()
    goes_on[edges[waits[edges[:, :2]].any(axis=1), :2]] = True
    finished, waiting = (
        np.flatnonzero((graph.shapes[:, STATE] != kernels.MERGED) & ~goes_on),
        np.flatnonzero(goes_on),
    )
    rows = np.empty(len(into), np.int32)
    rows[np.concatenate([finished, waiting])] = np.arange(len(finished) + len(waiting))
    fates = np.append(rows[into], np.int32(-1))[places]
    shelf[f"cells {place_name(window)}" if side == job.side else f"fates {name}"] = fates
    edges = edges[goes_on[edges[:, :2]].all(axis=1)]
    edges[:, :2] = rows[edges[:, :2]] - len(finished)
    for field, array in zip(
        Graph._fields, (graph.shapes[waiting], graph.moments[waiting], edges), strict=True
    ):
        shelf[f"waiting {field} {name}"] = array
    shelf[f"moments {name}"] = graph.moments[finished]
    shelf[f"shapes {name}"] = graph.shapes[finished]
    return len(finished)


def _hold_edges(graph: Graph, window: Window, extent: Window) -> None:
    """Cells on a window's inner edges have been held until now, so each is still a segment."""
    rows, columns = graph.shapes[:, TOP], graph.shapes[:, FIRST_COLUMN]
    held = np.zeros(len(rows), bool)
    for places, (start, stop), size in zip(
        (rows, columns), window.ranges, extent.shape, strict=True
    ):
        held |= (places == (start or -1)) | (places == (stop - 1 if stop < size else -1))
    graph.shapes[:, STATE] = np.where(held, kernels.HELD, kernels.FREE)


def _joined(job: _Job, window: Window, side: int) -> tuple[Graph, np.ndarray, np.ndarray]:
    """What waits in a group's parts as one graph, where each lies in it, and each part's start."""
    starts, parts, count = np.zeros((_BLOCKS_ACROSS_GROUP,) * 2, int), [], 0
    for part in window.tiles(side):
        own = Graph(*(job.shelf[f"waiting {field} {_name(part, side)}"] for field in Graph._fields))
        starts[(part.top - window.top) // side, (part.left - window.left) // side] = count
        parts.append(own._replace(edges=own.edges + np.array([count, count, 0, 0], np.int32)))
        count += len(own.shapes)
    shapes, moments, edges = map(np.concatenate, zip(*parts, strict=True))
    cells = shapes[:, TOP].astype(np.int64) << 32 | shapes[:, FIRST_COLUMN]
    order, places = np.argsort(cells), np.empty(count, np.int32)
    places[order] = np.arange(count)
    shapes, cells, edges[:, :2] = shapes[order], cells[order], places[edges[:, :2]]
    seams = [edges]
    for axis, step in ((TOP, 1 << 32), (FIRST_COLUMN, 1)):
        before = np.flatnonzero(shapes[:, axis] % side == side - 1)
        after = np.minimum(np.searchsorted(cells, cells[before] + step), count - 1)
        seam = np.ones((len(before), 4), np.int32)
        seam[:, ONE], seam[:, OTHER] = before, after
        seams.append(seam[cells[after] == cells[before] + step])
    return Graph(shapes, moments[order], np.concatenate(seams)), places, starts
