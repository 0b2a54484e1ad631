"""What a heat model sees: shares and layers at several scales, or the landscape's pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.heat.edits import Edit, edited_cover, edited_shares
from uhiscale.heat.ground import Ground
from uhiscale.heat.sampling import FEWEST_CELLS
from uhiscale.landscape.formulas import BOTH, metric_names
from uhiscale.landscape.grid import GridMetrics
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.windows import WindowMetrics
from uhiscale.learn.predictors import distinct_windows, on_grid, with_neighbourhoods
from uhiscale.raster.align import Fractions, align
from uhiscale.raster.cellwise import Masked
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.legends import called, codes_of

# A thermal cell is about 100 m across, and air carries heat for some hundreds of metres.
NEIGHBOURHOODS_M = (90.0, 210.0, 450.0, 990.0)
# Wider windows tell a forest where in the city it is.
_NEAR_M = 250
PAPER_METRICS = ("SHEI", "CA", "PLAND", "LPI", "ED", "DIVISION")


class Driver(NamedTuple):
    """A band of the ground, and the features that come from it."""

    name: str
    # Its value in the cell and its mean in each window; then its deviations.
    levels: list[int]
    deviations: list[int]
    # The drivers of one whole are shares, which cannot change alone.
    whole: str = ""
    # Of the window of each of its levels.
    sides_m: Sequence[float] = (0,)

    @property
    def features(self) -> list[int]:
        return self.levels + self.deviations

    @property
    def wide_features(self) -> list[int]:
        windows = zip(self.levels[1:], self.deviations, self.sides_m[1:], strict=True)
        return [own for *pair, side in windows if side > _NEAR_M for own in pair]


@dataclass(frozen=True)
class Predictors:
    neighbourhoods_m: Sequence[float] = NEIGHBOURHOODS_M
    # With one of these, the cover enters as metrics and nothing has neighbourhoods.
    grid_m: float | None = None
    window_m: float | None = None
    metrics: Sequence[str] = PAPER_METRICS

    @property
    def is_pattern(self) -> bool:
        return bool(self.grid_m or self.window_m)

    def checked_grid(self, cover: Layer | None, grid: GeoBox) -> GeoBox:
        """Where the predictors will lie. No layer is read."""
        if not self.is_pattern:
            distinct_windows(grid, self.neighbourhoods_m)
            return grid
        if cover is None or (self.grid_m and self.window_m):
            raise UhiscaleError("Landscape pattern needs a `cover`, and a `grid` or a `window`.")
        pattern = self._pattern(cover, grid, [1])
        if self.grid_m and pattern.extent.cells < FEWEST_CELLS:
            raise UhiscaleError(
                f"A `grid` of {self.grid_m:g} m has only {pattern.extent.cells} cells here, and a "
                f"model needs {FEWEST_CELLS}. Use a finer one, or a `window`."
            )
        return pattern.grid

    def features(self, ground: Ground, edits: Sequence[Edit] = ()) -> Layer:
        if self.is_pattern and ground.cover:
            cover = edited_cover(align(ground.cover, ground.grid), edits)
            pattern = self._pattern(cover, ground.grid, codes_of(ground.legend))
            return Stack(
                [pattern, *(on_grid({n: own}, pattern.grid) for n, own in ground.layers.items())]
            )
        cells = edited_shares(Stack([own for _, own in _parts(ground)]), ground, edits)
        return with_neighbourhoods(cells, self.neighbourhoods_m)

    def essential(self, ground: Ground) -> tuple[int, ...]:
        """A cell needs any of these features. A metric may be missing because its class is."""
        if not (self.is_pattern and ground.cover):
            return (0,)
        pattern = self._pattern(ground.cover, ground.grid, codes_of(ground.legend))
        return tuple(range(len(pattern.bands)))

    def drivers(self, ground: Ground) -> list[Driver]:
        bands = self.features(ground).bands
        classes = {
            f"{name} share {own.code}": f"{called(own)} of {name}"
            for name, layer in ground.layers.items()
            for own in layer.bands[0].legend
        }
        if self.is_pattern:
            names = {f" {own.code}": f" of {called(own)}" for own in ground.legend}
            return [
                Driver(classes.get(band.name) or _renamed(band.name, names), [n], [])
                for n, band in enumerate(bands)
            ]
        own = [(whole, band) for whole, part in _parts(ground) for band in part.bands]
        sides = [0, *distinct_windows(ground.grid, self.neighbourhoods_m)]
        places = [list(range(n, len(bands), len(own))) for n in range(len(own))]
        return [
            Driver(classes.get(band.name, band.name), [at[0], *at[1::2]], at[2::2], whole, sides)
            for (whole, band), at in zip(own, places, strict=True)
        ]

    def _pattern(self, cover: Layer, grid: GeoBox, codes: Sequence[int]) -> Layer:
        outputs = Outputs.of(metric_names(self.metrics, BOTH), ["class"], lambda: codes)
        if self.grid_m:
            return GridMetrics(align(cover, grid), self.grid_m, outputs, diagonal=True)
        return WindowMetrics(align(cover, grid), self.window_m or 0, outputs, diagonal=True)


def _parts(ground: Ground) -> list[tuple[str, Layer]]:
    """The ground's bands on its grid, shares first, each with the whole that it is a share of."""
    parts: list[tuple[str, Layer]] = []
    if ground.shares:
        shares = Stack([align(own, ground.grid) for own in ground.shares.values()])
        parts.append(("cover", Masked(shares)))
    if ground.cover:
        names = map(called, ground.legend)
        bands = [Band(f"class {own}" if own in ground.layers else own, "1") for own in names]
        parts.append(("cover", Stack([Fractions(ground.cover, ground.grid)], bands)))
    for name, layer in ground.layers.items():
        parts.append(
            (f"layer {name}" * bool(layer.bands[0].legend), on_grid({name: layer}, ground.grid))
        )
    return parts


def _renamed(name: str, endings: dict[str, str]) -> str:
    metric, space, code = name.partition(" ")
    return metric + endings.get(space + code, space + code) if metric.isupper() else name
