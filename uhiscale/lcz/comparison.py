"""How two LCZ maps on one grid agree."""

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import LEGEND
from uhiscale.lcz.scores import SIMILARITY
from uhiscale.learn.scores import Confusion
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.legends import codes_of
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import Window

SIMILARITY_BAND = Band("similarity", "%", small=True)
_CODES = np.array(codes_of(LEGEND))


class Similarity(Derived):
    """100 where the classes are the same, and less the less alike they are."""

    def __init__(self, first: Layer, second: Layer) -> None:
        super().__init__(Stack([first, second]), [SIMILARITY_BAND])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        percent = np.pad(np.round(100 * SIMILARITY), (1, 0), constant_values=np.nan)
        out[0] = percent[tuple(np.nan_to_num(values).astype(int))]


def cross_tabulate(first: Layer, second: Layer) -> Confusion:
    """The cells that both maps classify, by the first's class (rows) and the second's."""
    tiles = list(first.extent.tiles())
    counts = each_result("compare", _count_pairs, Stack([first, second]), tiles)
    cells = sum((own for _, own in counts), np.zeros((len(_CODES), len(_CODES))))
    if not cells.any():
        raise UhiscaleError("The two maps have no classified cell in common.")
    return Confusion(_CODES, cells).among(_CODES[(cells + cells.T).any(axis=0)])


def _count_pairs(both: Layer, tile: Window) -> np.ndarray:
    values = both.read(tile)
    return Confusion.over(_CODES, *values[:, ~np.isnan(values).any(axis=0)]).cells
