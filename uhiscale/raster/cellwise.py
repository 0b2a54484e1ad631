"""Small layers that any subject combines, each cell by itself."""

from collections.abc import Sequence

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window


class Constant(Layer):
    def __init__(self, grid: GeoBox, value: float) -> None:
        super().__init__(grid, [Band("constant")])
        self.value = value

    def _fill(self, window: Window, out: np.ndarray) -> None:
        out[...] = self.value


class Among(Derived):
    """1 where a cell has one of the codes, or with None any code. With `fills`, missing is 0."""

    def __init__(self, source: Layer, codes: Sequence[int] | None, *, fills: bool = False) -> None:
        super().__init__(source, [Band("among")])
        self.codes, self.fills = codes, fills

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = ~np.isnan(values) if self.codes is None else np.isin(values, self.codes)
        if self.codes is not None and not self.fills:
            out += 0 * values


class Masked(Derived):
    """A layer where every band of another has a value, or by default every band of its own."""

    def __init__(self, layer: Layer, by: Layer | None = None) -> None:
        super().__init__(Stack([layer, by]) if by else layer, layer.bands)
        self.first = len(layer.bands) if by else 0

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = np.where(np.isnan(values[self.first :]).any(axis=0), np.nan, values[: len(out)])


class Summed(Derived):
    """The first of two bands plus, or with a sign of -1 less, the second."""

    def __init__(self, both: Layer, band: Band, sign: int = 1) -> None:
        super().__init__(both, [band])
        self.sign = np.float32(sign)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = values[0] + self.sign * values[1]
