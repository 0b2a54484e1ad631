"""The LCZ Generator's filter (Demuzere et al. 2020), which clears specks at each class's scale."""

import math

import numpy as np

from uhiscale.kernels.focal import Footprint, Placement, focal_statistics
from uhiscale.lcz.legend import LCZ_BAND
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Derived, Layer
from uhiscale.raster.windows import Window

# The Gaussian's deviation and radius in metres.
_KERNELS = {
    1: (100, 200),
    **dict.fromkeys((2, 3, 4, 5, 6, 7, 9, 15), (150, 300)),
    **dict.fromkeys((8, 10), (250, 500)),
    **dict.fromkeys((11, 12, 13, 14, 16), (75, 200)),
    17: (25, 50),
}


class Filtered(Derived):
    """Each class's mask is blurred with its own Gaussian, and the highest wins."""

    def __init__(self, source: Layer) -> None:
        sides = cell_size(source.grid)
        self.bells = {code: _bell(sides, *own) for code, own in _KERNELS.items()}
        widest = self.bells[8]
        halo = len(widest.row_weights) - 1, len(widest.column_weights) - 1
        super().__init__(source.select([0]), [LCZ_BAND], halo)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        place = Placement(window.top - read.top, window.left - read.left, window.top)
        missing, highest = values[0] - values[0], np.zeros(window.shape, np.float32)
        blurred = np.empty_like(highest)
        out[...] = np.nan
        for code, bell in sorted(self.bells.items()):
            if (is_class := values[0] == code).any():
                focal_statistics(missing + is_class, bell, place, {"mean": blurred})
                np.copyto(out[0], code, where=blurred > highest)
                np.fmax(highest, blurred, out=highest)


def _bell(sides: tuple[float, float], sigma: float, radius: float) -> Footprint:
    down, across = (side * np.arange(math.floor(radius / side + 0.01) + 1) for side in sides)
    weights = (np.exp(-0.5 * (metres / sigma) ** 2) for metres in (down, across))
    return Footprint(np.full(len(across), len(down) - 1), *weights)
