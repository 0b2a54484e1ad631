"""A forest's classes and confidence as a layer."""

from dataclasses import replace

import numpy as np

from uhiscale.learn.model import Model
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.windows import Window

CONFIDENCE = Band("confidence", "%", small=True)


class Classified(Derived):
    """Each cell's class, and the percentage of the votes that it won."""

    def __init__(self, features: Layer, model: Model, band: Band) -> None:
        names = [feature.name for feature in features.bands]
        ordered = features.select(model.order_of(names, len(names)))
        super().__init__(ordered, [replace(band, holds_classes=True), CONFIDENCE])
        self.model = model

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        labels, shares = self.model.vote(values.reshape(len(values), -1))
        out[0], out[1] = labels.reshape(window.shape), np.round(100 * shares).reshape(window.shape)
