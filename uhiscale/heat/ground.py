"""The layers that describe the ground, as they are or as they might be."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.landchange.covers import legend_for
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Masked
from uhiscale.raster.classes import count_classes
from uhiscale.raster.grid import overlap_of, to_cells
from uhiscale.raster.layer import Band, Derived, Layer, Mosaic, Stack
from uhiscale.raster.legends import Legend, codes_of, cover_band
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import zonal_statistics

Layers = Mapping[str, Layer]


@dataclass(frozen=True)
class Ground:
    """What covers the ground is either one map of classes, or a layer for each share."""

    grid: GeoBox
    cover: Layer | None
    # From 0 to 1.
    shares: Layers
    layers: Layers

    @classmethod
    def of(
        cls,
        grid: GeoBox,
        cover: Layer | None,
        shares: Layers,
        layers: Layers,
        names: Mapping[int, str],
    ) -> "Ground":
        """Reads the layers of classes, so that each has the legend of what occurs on the grid."""
        classed = {
            n: own
            for n, own in layers.items()
            if len(own.bands) == 1 and own.bands[0].holds_classes
        }
        return cls(
            grid,
            cover and _with_found_classes(cover, grid, names),
            {name: _Share(own, name, grid) for name, own in shares.items()},
            {
                **layers,
                **{name: _with_found_classes(own, grid, {}) for name, own in classed.items()},
            },
        )

    @property
    def legend(self) -> Legend:
        return self.cover.bands[0].legend if self.cover else ()

    @property
    def essential(self) -> list[Layer]:
        """Where one of these is missing, nothing is learnt or predicted."""
        if self.cover:
            return [self.cover]
        return list(self.shares.values()) or [next(iter(self.layers.values())).select([0])]

    def beside(self, cover: Layer | None, others: Layers) -> tuple["Ground", "Ground"]:
        """This ground, and the same with other layers wherever both have values."""
        if cover and not self.cover:
            raise UhiscaleError("The model has no `cover`. Name the layers to `replace`.")
        names = [*self.shares, *self.layers]
        new = {
            choose(name, names, "layer of the model called"): own for name, own in others.items()
        }
        new |= {name: _Share(new[name], name, self.grid) for name in self.shares if name in new}
        covers = self._paired(self.cover, cover) if self.cover else (None, None)
        pairs = {
            name: self._paired(own, new.get(name))
            for name, own in {**self.shares, **self.layers}.items()
        }

        def side(n: int) -> Ground:
            shares, layers = (
                {name: pairs[name][n] for name in own} for own in (self.shares, self.layers)
            )
            return Ground(self.grid, covers[n], shares, layers)

        return side(0), side(1)

    def _paired(self, old: Layer, new: Layer | None) -> tuple[Layer, Layer]:
        """Both on the coarser one's grid, lest a loss of detail pass for change."""
        if new is None:
            return old, old
        name, known = new.bands[0].name, codes_of(old.bands[0].legend)
        if len(new.bands) != len(old.bands):
            raise UhiscaleError(
                f"{name} has {len(new.bands)} bands; what it replaces has {len(old.bands)}."
            )
        within = overlap_of(new.grid, self.grid, name)
        for code, cells in count_classes(new, within).items() if known else ():
            if code not in known:
                raise UhiscaleError(
                    f"{name} has the code {code} in {cells:,} cells, and the model has seen only "
                    f"{', '.join(map(str, known))}. Reclassify it to those."
                )
        new = Stack([new], old.bands)
        if _cell_area(new, self.grid) > 1.01 * _cell_area(old, self.grid):
            old = align(old, _extended(new.grid, self.grid))
        # Nor is it change when the new layer fills a gap.
        return old, Mosaic([Masked(align(new, old.grid), old.select([0])), old])


class _Share(Derived):
    """A share from 0 to 1, whether it was given so or in percent."""

    def __init__(self, source: Layer, name: str, near: GeoBox) -> None:
        if len(source.bands) > 1:
            raise UhiscaleError(
                f"{name} has several bands, and a share has one. Pick it with `calculate`."
            )
        # Every cell is read: a plan may show one park, and be empty all around it.
        within = source.grid[overlap_of(source.grid, near, name).slices()]
        found = zonal_statistics(align(source, within), label="check shares")
        low, high = found.min[0, 0], found.max[0, 0]
        if low < -0.01 or high > 100.01:
            raise UhiscaleError(
                f"{name} runs from {low:g} to {high:g}, so it is no share of the ground. "
                "Declare its `nodata`, or list it under `layers`."
            )
        super().__init__(source, [Band(name, "1")])
        is_percent = source.bands[0].units == "%" or high > 1.01
        self.whole = np.float32(100 if is_percent else 1)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        np.divide(values, self.whole, out=out)


def _with_found_classes(layer: Layer, grid: GeoBox, names: Mapping[int, str]) -> Layer:
    name = layer.bands[0].name
    codes = list(count_classes(layer, overlap_of(layer.grid, grid, name)))
    if not codes:
        raise UhiscaleError(f"{name} has no valid cell on the grid.")
    return Stack([layer], [cover_band(name, legend_for(codes, [layer], names))])


def _cell_area(layer: Layer, grid: GeoBox) -> float:
    """Of one of a layer's cells near the middle of a grid, in cells of that grid."""
    corners = np.array([[0, 1, 0], [0, 0, 1]]) + np.array(grid.shape.xy)[:, np.newaxis] // 2
    x, y = to_cells(grid.affine @ tuple(corners), grid.crs, layer.grid)
    return float(1 / abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])))


def _extended(lattice: GeoBox, over: GeoBox) -> GeoBox:
    return lattice.enclosing(over.footprint(lattice.crs))
