"""Drawing labelled cells from a layer."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from uhiscale.kernels.noise import uniform
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_resumable
from uhiscale.raster.windows import CHUNK, Window

MOST_SAMPLES = 300_000
MOST_SAMPLED_VALUES = 48 << 20


class Samples(NamedTuple):
    """Labelled cells. Each array's last axis runs over them."""

    # (feature, sample), or with a stencil (feature, cell, sample).
    values: np.ndarray
    labels: np.ndarray
    # The polygon that each lies in.
    areas: np.ndarray
    # The labelled cells that each stands for. For blocks, (cell, sample).
    weights: np.ndarray
    # Row and column.
    positions: np.ndarray

    def where(self, chosen: np.ndarray) -> "Samples":
        return Samples(*(array[..., chosen] for array in self))

    @classmethod
    def joined(cls, parts: "Iterable[Samples]") -> "Samples":
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    @property
    def cells(self) -> np.ndarray:
        return np.asarray(np.atleast_2d(self.weights).sum(axis=0))

    @property
    def commonest(self) -> int:
        """The label of the most ground, which a naive baseline always answers."""
        labels, places = np.unique(self.labels, return_inverse=True)
        return int(labels[np.bincount(places, self.cells).argmax()])

    @property
    def centres(self) -> np.ndarray:
        """The values (feature, sample) at the samples' own cells."""
        return self.values if self.values.ndim == 2 else self.values[:, self.values.shape[1] // 2]


class Stencil(NamedTuple):
    """The cells that come with each sample: a square lattice of them around it."""

    side: int = 1
    # Rows and columns from one to the next.
    steps: tuple[int, int] = (1, 1)
    # Blocks tile the grid, and each that touches a polygon is a sample.
    is_block: bool = False

    @property
    def reach(self) -> tuple[int, int]:
        return self.side // 2 * self.steps[0], self.side // 2 * self.steps[1]

    def around(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns as (cell, sample), or as they are for a single cell."""
        if self.side == 1:
            return rows, columns
        down, across = np.indices((self.side, self.side)).reshape(2, -1, 1) - self.side // 2
        return rows + down * self.steps[0], columns + across * self.steps[1]


ONE_CELL = Stencil()


class _Areas(NamedTuple):
    layer: Layer
    polygons: np.ndarray
    labels: np.ndarray
    chances: np.ndarray
    seed: int
    stencil: Stencil


def sample_polygons(
    layer: Layer,
    polygons: np.ndarray,
    labels: np.ndarray,
    cells_each: int,
    seed: int,
    stencil: Stencil = ONE_CELL,
    label: str = "sample",
) -> Samples:
    """About `cells_each` of the cells whose centres lie in each polygon, or all of a smaller one.

    Polygons are in cell coordinates. A cell that two classes claim is left out.
    """
    block = stencil.side if stencil.is_block else 1
    sizes = shapely.area(shapely.clip_by_rect(polygons, 0, 0, *layer.grid.shape.xy))
    sizes, cap = np.maximum(sizes / block**2, 1), min(float(cells_each), MOST_SAMPLES)
    most = min(MOST_SAMPLES, MOST_SAMPLED_VALUES // (len(layer.bands) * stencil.side**2))
    while np.minimum(sizes, cap).sum() > most and cap > 1:
        cap *= 0.9
    by_chunk, side = defaultdict(list), CHUNK // block * block
    for area, bounds in enumerate(shapely.bounds(polygons)):
        for part in (Window.covering(*bounds) & layer.extent).tiles(side):
            by_chunk[part.anchored(side)].append((area, part))
    job = _Areas(layer, polygons, labels, np.minimum(cap / sizes, 1), seed, stencil)
    found = map_resumable(label, _sample_chunk, job, sorted(by_chunk.items()), Samples)
    return _joined(found, job)


def _sample_chunk(job: _Areas, task: tuple[Window, list[tuple[int, Window]]]) -> Samples:
    chunk, parts = task
    stencil, owner = job.stencil, _owners(job, chunk, parts)
    block = stencil.side if stencil.is_block else 1
    # Many polygons in one chunk are read faster together.
    crowded = sum(part.cells + 4096 for _, part in parts) > chunk.cells
    whole = job.layer.read(chunk.grown(*stencil.reach)) if crowded else None
    found = []
    for area, bounds in parts:
        part = bounds.anchored(block)
        inside = owner[part.slices(chunk)] == area
        touched = inside.reshape(part.height // block, block, -1, block).any(axis=(1, 3))
        rows, columns = (np.arange(a + block // 2, b, block) for a, b in part.ranges)
        drawn = np.nonzero(touched & (uniform(job.seed, rows, columns) < job.chances[area]))
        rows, columns = rows[drawn[0]], columns[drawn[1]]
        if not rows.size:
            continue
        read = (part if whole is None else chunk).grown(*stencil.reach)
        down, across = stencil.around(rows, columns)
        values = job.layer.read(read) if whole is None else whole
        own = inside[down - part.top, across - part.left] if block > 1 else np.ones(len(rows))
        found.append(
            Samples(
                values[:, down - read.top, across - read.left],
                np.full(len(rows), job.labels[area]),
                np.full(len(rows), area),
                own / job.chances[area],
                np.array([rows, columns]),
            )
        )
    return _joined(found, job)


def _owners(job: _Areas, chunk: Window, parts: list[tuple[int, Window]]) -> np.ndarray:
    """The first polygon that holds each cell of a chunk, or -1."""
    owner = np.full(chunk.shape, -1)
    contested = np.zeros_like(owner, bool)
    for area, part in parts:
        rows, columns = np.ogrid[part.slices()]
        # Copied because a prepared geometry is not safe to share between threads.
        polygon = shapely.from_wkb(job.polygons[area].wkb)
        shapely.prepare(polygon)
        inside = shapely.contains_xy(polygon, columns + 0.5, rows + 0.5)
        before = owner[part.slices(chunk)]
        contested[part.slices(chunk)] |= (
            inside & (before >= 0) & (job.labels[before] != job.labels[area])
        )
        before[inside & (before < 0)] = area
    owner[contested] = -1
    return owner


def _joined(parts: list[Samples], job: _Areas) -> Samples:
    whole = np.empty(0, int)
    shape = job.stencil.around(whole, whole)[0].shape
    none = Samples(
        np.empty((len(job.layer.bands), *shape), np.float32),
        whole,
        whole,
        np.empty(shape if job.stencil.is_block else 0),
        np.empty((2, 0), int),
    )
    return Samples.joined([none, *parts])
