"""Drawing about as many cells from each stratum of a layer."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.codes import count_places, number_codes
from uhiscale.kernels.noise import uniform
from uhiscale.learn.samples import Samples
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import each_result, map_resumable
from uhiscale.raster.windows import CHUNK, Window


class _Draw(NamedTuple):
    layer: Layer
    strata: Layer
    # For each band of strata, the chance of a cell by its code.
    chances: list[dict[int, float]]
    seed: int


def sample_strata(
    layer: Layer, strata: Layer, cells_each: int, seed: int, label: str = "sample"
) -> list[Samples]:
    """A sample of `layer` for each band of `strata`, which holds whole numbers or is missing.

    A stratum gives about `cells_each` cells, or all that it has. A sample's labels are its strata
    and its `areas` the band's number. The cells drawn follow from the seed and their position.
    """
    totals = [Counter[int]() for _ in strata.bands]
    for _, counts in each_result(f"{label}: count", _count, strata, list(strata.extent.tiles())):
        for total, own in zip(totals, counts, strict=True):
            total.update(own)
    chances = [{code: min(cells_each / n, 1) for code, n in total.items()} for total in totals]
    job, chunks = _Draw(layer, strata, chances, seed), list(layer.extent.tiles(CHUNK))
    drawn = Samples.joined(map_resumable(label, _draw, job, chunks, Samples))
    return [drawn.where(drawn.areas == band) for band in range(len(strata.bands))]


def _count(strata: Layer, tile: Window) -> list[dict[int, int]]:
    return [
        dict(zip(map(int, codes), count_places(places.ravel(), len(codes)).tolist(), strict=True))
        for codes, places in map(number_codes, strata.read(tile))
    ]


def _draw(job: _Draw, chunk: Window) -> Samples:
    draws = uniform(job.seed, *(np.arange(*span) for span in chunk.ranges))
    found = []
    for band, plane in enumerate(job.strata.read(chunk)):
        codes, places = number_codes(plane)
        # A missing cell's place of -1 takes the last chance.
        chances = np.array([*(job.chances[band][int(code)] for code in codes), 0])[places]
        drawn = np.nonzero(draws < chances)
        labels = plane[drawn].astype(int)
        found.append((labels, np.full(len(labels), band), 1 / chances[drawn], np.array(drawn)))
    labels, bands, weights, cells = (
        np.concatenate(own, axis=-1) for own in zip(*found, strict=True)
    )
    if len(labels):
        values = job.layer.read(chunk)[:, cells[0], cells[1]]
    else:
        values = np.empty((len(job.layer.bands), 0), np.float32)
    return Samples(values, labels, bands, weights, cells + np.array([[chunk.top], [chunk.left]]))
