"""Drawing labelled cells from a layer."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import shapely

from uhiscale.kernels.noise import uniform
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_resumable
from uhiscale.raster.windows import CHUNK, Window

MOST_SAMPLES = 200_000


class Samples(NamedTuple):
    """Labelled cells. Each array's last axis runs over them."""

    values: np.ndarray
    labels: np.ndarray
    # The polygon that each cell lies in.
    areas: np.ndarray
    # The labelled cells that each stands for.
    weights: np.ndarray
    # Row and column.
    positions: np.ndarray

    def where(self, chosen: np.ndarray) -> "Samples":
        return Samples(*(array[..., chosen] for array in self))


class _Areas(NamedTuple):
    layer: Layer
    polygons: np.ndarray
    labels: np.ndarray
    chances: np.ndarray
    seed: int


def sample_polygons(
    layer: Layer, polygons: np.ndarray, labels: np.ndarray, cells_each: int, seed: int
) -> Samples:
    """About `cells_each` of the cells whose centres lie in each polygon, or all of a smaller one.

    Polygons are in cell coordinates. A cell that two classes claim is left out.
    """
    sizes = np.maximum(shapely.area(shapely.clip_by_rect(polygons, 0, 0, *layer.grid.shape.xy)), 1)
    cap = float(cells_each)
    while np.minimum(sizes, cap).sum() > MOST_SAMPLES and cap > 1:
        cap *= 0.9
    by_chunk = defaultdict(list)
    for area, bounds in enumerate(shapely.bounds(polygons)):
        for part in (Window.covering(*bounds) & layer.extent).tiles(CHUNK):
            by_chunk[part.top // CHUNK, part.left // CHUNK].append((area, part))
    job = _Areas(layer, polygons, labels, np.minimum(cap / sizes, 1), seed)
    chunks = [by_chunk[key] for key in sorted(by_chunk)]
    return _joined(map_resumable("sample", _sample_chunk, job, chunks, Samples), layer)


def _sample_chunk(job: _Areas, parts: list[tuple[int, Window]]) -> Samples:
    owner = np.full((CHUNK, CHUNK), -1)
    contested = np.zeros_like(owner, bool)
    chunk = Window(
        parts[0][1].top // CHUNK * CHUNK, parts[0][1].left // CHUNK * CHUNK, CHUNK, CHUNK
    )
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

    # Many polygons in one chunk are read faster together.
    crowded = sum(part.cells + 4096 for _, part in parts) > chunk.cells
    whole = job.layer.read(chunk) if crowded else None
    found = []
    for area, part in parts:
        draws = uniform(
            job.seed, np.arange(part.top, part.bottom), np.arange(part.left, part.right)
        )
        rows, columns = np.nonzero(
            (owner[part.slices(chunk)] == area) & (draws < job.chances[area])
        )
        if rows.size:
            values = job.layer.read(part) if whole is None else whole[:, *part.slices(chunk)]
            found.append(
                Samples(
                    values[:, rows, columns],
                    np.full(len(rows), job.labels[area]),
                    np.full(len(rows), area),
                    np.full(len(rows), 1 / job.chances[area]),
                    np.array([rows + part.top, columns + part.left]),
                )
            )
    return _joined(found, job.layer)


def _joined(parts: list[Samples], layer: Layer) -> Samples:
    whole = np.empty(0, int)
    none = Samples(
        np.empty((len(layer.bands), 0), np.float32),
        whole,
        whole,
        np.empty(0),
        np.empty((2, 0), int),
    )
    return Samples(*(np.concatenate(arrays, axis=-1) for arrays in zip(none, *parts, strict=True)))
