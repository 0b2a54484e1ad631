"""Layers that are computed in whole blocks anchored to the grid, whatever window is asked for."""

from abc import abstractmethod

import numpy as np

from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import CHUNK, Window


class Blockwise(Layer):
    side = CHUNK

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for part in window.tiles(self.side):
            block = part.anchored(self.side) & self.extent
            self._fill_part(block, part.slices(block), out[:, *part.slices(window)])

    @abstractmethod
    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        """Compute a block, and write a part of it."""
