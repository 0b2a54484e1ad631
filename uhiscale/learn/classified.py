"""A classifier's classes and confidence as a layer."""

from dataclasses import replace

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.kernels.votes import pool_votes
from uhiscale.learn.model import Model
from uhiscale.learn.networks import PATCH
from uhiscale.raster.focal import radius_in_cells
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.windows import CHUNK, Window

CONFIDENCE = Band("confidence", "%", small=True)


def classified(features: Layer, model: Model, band: Band) -> Layer:
    """Each cell's class and its probability. A network of whole patches gives larger cells."""
    return (_ClassifiedPatches if model.is_coarse else Classified)(features, model, band)


def patch_grid(grid: GeoBox) -> GeoBox:
    shape = [-(-side // PATCH) for side in grid.shape]
    return GeoBox(shape, grid.affine @ Affine.scale(PATCH), grid.crs)


class Classified(Derived):
    def __init__(self, features: Layer, model: Model, band: Band) -> None:
        self.model = model
        self.pooled = (
            radius_in_cells(features.grid, model.smoothing_m) if model.smoothing_m else (0, 0)
        )
        halo = self.pooled[0] + model.reach, self.pooled[1] + model.reach
        super().__init__(_ordered(features, model), _bands(band), halo)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        probabilities, voters = self.model.over_window(values, read), window.grown(*self.pooled)
        if voters != read:
            both, own = voters & read, probabilities
            probabilities = np.full((*voters.shape, own.shape[-1]), np.nan, np.float32)
            probabilities[both.slices(voters)] = own[both.slices(read)]
        _decide(probabilities, self.pooled, self.model, out)


class _ClassifiedPatches(Layer):
    def __init__(self, features: Layer, model: Model, band: Band) -> None:
        super().__init__(patch_grid(features.grid), _bands(band))
        self.features, self.model = _ordered(features, model), model
        self.task_side = CHUNK // 8

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for part in window.tiles(self.task_side):
            cells = self.features.read(Window(*(PATCH * number for number in part)))
            patches = cells.reshape(-1, part.height, PATCH, part.width, PATCH)
            patches = patches.transpose(0, 2, 4, 1, 3).reshape(-1, PATCH**2, part.cells)
            probabilities = self.model.probabilities(patches).reshape(*part.shape, -1)
            _decide(probabilities, (0, 0), self.model, out[:, *part.slices(window)])


def _ordered(features: Layer, model: Model) -> Layer:
    names = [feature.name for feature in features.bands]
    return features.select(model.order_of(names, len(names)))


def _bands(band: Band) -> list[Band]:
    return [replace(band, holds_classes=True), CONFIDENCE]


def _decide(
    probabilities: np.ndarray, reach: tuple[int, int], model: Model, out: np.ndarray
) -> None:
    decided = np.empty(out.shape, np.float32)
    pool_votes(probabilities, *reach, np.asarray(model.classes, np.float32), decided)
    out[...] = decided
