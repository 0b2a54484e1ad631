"""What a suitability model sees of a cell: the user's drivers, and the cover around it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.learn.predictors import on_grid
from uhiscale.raster.distance import Distance
from uhiscale.raster.focal import Focal, Neighbourhood
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.legends import Legend, called, codes_of
from uhiscale.raster.windows import Window

# The edge, the district and the town, as windows so many cells across.
WINDOW_CELLS = (3, 9, 27)


class Drivers(NamedTuple):
    layers: tuple[Layer, ...] = ()
    # The driver that each of their bands belongs to.
    owners: tuple[str, ...] = ()

    @classmethod
    def of(cls, layers: Mapping[str, Layer], grid: GeoBox) -> "Drivers":
        """Each band is a driver, and the classes of a band are one."""
        parts, owners = [], []
        for name, layer in layers.items():
            for index, band in enumerate(layer.bands):
                own = name if len(layer.bands) == 1 else f"{name} {band.name}"
                parts.append(on_grid({own: layer.select([index])}, grid))
                owners += [own] * len(parts[-1].bands)
        return cls(tuple(parts), tuple(owners))

    @property
    def stack(self) -> Layer:
        return Stack(self.layers)

    @property
    def groups(self) -> dict[str, list[int]]:
        places = np.array(self.owners)
        return {name: np.flatnonzero(places == name).tolist() for name in self.owners}

    def with_cover(self, cover: Layer, legend: Legend, sizes_m: Sequence[float] = ()) -> "Drivers":
        """These and each cell's class, the classes' shares around it and its distance to each."""
        sizes_m = sizes_m or [cells * max(cell_size(cover.grid)) for cells in WINDOW_CELLS]
        indicators = _Indicators(cover, legend)
        windows = [Neighbourhood(cover.grid, indicators.bands, ["mean"], size) for size in sizes_m]
        names = [f"nearness to {called(own)}" for own in legend]
        distances = Distance(cover, [[code] for code in codes_of(legend)], names)
        layers = Focal(indicators, windows, kept=True), _Logarithm(distances)
        owners = ["own class"] * len(legend) + names * (len(windows) + 1)
        return Drivers((*self.layers, *layers), (*self.owners, *owners))


class _Indicators(Derived):
    def __init__(self, cover: Layer, legend: Legend) -> None:
        super().__init__(cover, [Band(f"is {own.code}") for own in legend])
        self.codes = codes_of(legend)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        missing = values[0] - values[0]
        for plane, code in zip(out, self.codes, strict=True):
            np.add(missing, values[0] == code, out=plane)


class _Logarithm(Derived):
    """The first few cells of distance matter far more than the hundredth."""

    def __init__(self, distances: Layer) -> None:
        super().__init__(distances, distances.bands)
        self.cell = np.float32(max(cell_size(self.grid)))

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        np.log(values + self.cell, out=out)
