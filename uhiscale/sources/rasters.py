"""Users' rasters: known products, and telling classes from quantities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import choose
from uhiscale.raster.classes import (
    MOST_GUESSED_CLASSES,
    could_be_codes,
    looks_like_codes,
    sample_values,
)
from uhiscale.raster.files import RasterFile
from uhiscale.raster.grid import overlap_of
from uhiscale.raster.layer import Band, Category, Layer, Stack
from uhiscale.raster.reclassify import Others, Reclassified, Rules
from uhiscale.raster.store import open_store

Kind = Literal["classes", "quantity"]
RASTER_SUFFIXES = (".tif", ".tiff", ".img", ".vrt", ".jp2", ".asc", ".nc", ".rst", ".sdat", ".bil")
RESAMPLED_KINDS = {
    "majority": "classes",
    "fractions": "classes",
    "average": "quantity",
    "bilinear": "quantity",
}

_NLCD = (
    Category(11, "open water", "#466b9f"),
    Category(12, "perennial ice, snow", "#d1def8"),
    Category(21, "developed, open", "#dec5c5"),
    Category(22, "developed, low", "#d99282"),
    Category(23, "developed, medium", "#eb0000"),
    Category(24, "developed, high", "#ab0000"),
    Category(31, "barren", "#b3ac9f"),
    Category(41, "deciduous forest", "#68ab5f"),
    Category(42, "evergreen forest", "#1c5f2c"),
    Category(43, "mixed forest", "#b5c58f"),
    Category(51, "dwarf scrub", "#af963c"),
    Category(52, "shrub, scrub", "#ccb879"),
    Category(71, "grassland", "#dfdfc2"),
    Category(72, "sedge", "#d1d182"),
    Category(73, "lichens", "#a3cc51"),
    Category(74, "moss", "#82ba9e"),
    Category(81, "pasture, hay", "#dcd939"),
    Category(82, "cultivated crops", "#ab6c28"),
    Category(90, "woody wetlands", "#b8d9eb"),
    Category(95, "emergent herbaceous wetlands", "#6c9fb8"),
)


class Product(NamedTuple):
    """A published raster whose special values are resolved before any resampling."""

    band: Band
    rules: Mapping[float | str, float | None]
    others: Others = "keep"


_PERCENT: dict[float | str, float | None] = {"..0": None, "100.001..": None}
PRODUCTS = {
    # 200 is land outside GMIS's built-up mask.
    "gmis": Product(
        Band("impervious", "%"), {"..0": None, "100.001..200": None, 200: 0, "200.001..": None}
    ),
    "nlcd-impervious": Product(Band("impervious", "%"), _PERCENT),
    "nlcd-canopy": Product(Band("canopy", "%"), _PERCENT),
    "nlcd-landcover": Product(
        Band("cover", holds_classes=True, legend=_NLCD), {c.code: c.code for c in _NLCD}, "missing"
    ),
}


@dataclass(frozen=True)
class RasterSource:
    """A raster that is open but not yet understood: that depends on where it is wanted."""

    file: Layer
    path: Path
    product: Product | None

    @property
    def files(self) -> list[Path]:
        return self.file.files if isinstance(self.file, RasterFile) else [self.path]

    def layer(self, near: GeoBox, kind: str | None = None, resampling: str | None = None) -> Layer:
        """The raster on its own grid. Its values around `near` decide a kind not implied."""
        kind = kind or RESAMPLED_KINDS.get(resampling or "")
        within = overlap_of(self.file.grid, near, str(self.path))
        if self.product:
            rules = Rules(self.product.rules, self.product.others)
            return Reclassified(self.file.select([0]), rules, [self.product.band])
        if kind:
            classes = choose(kind, get_args(Kind), "kind") == "classes"
        elif isinstance(self.file, RasterFile) and len(self.file.bands) == 1:
            codes = np.unique(sample_values(self.file, within))
            if _is_nlcd_with_fill(codes):
                self.file.fill.append(0)
            classes = _looks_like_classes(self.file, codes)
        else:
            return self.file
        return Stack([self.file], [replace(b, holds_classes=classes) for b in self.file.bands])


def open_source(
    path: Path,
    *,
    product: str | None = None,
    band: int | str | None = None,
    variable: str | None = None,
    nodata: float | None = None,
    crs: object = None,
) -> RasterSource:
    """Open a GDAL raster or a uhiscale store. `band` is a number from 1, or a name."""
    preset = PRODUCTS[choose(product, PRODUCTS, "product")] if product else None
    if (path / "zarr.json").exists():
        file: Layer = open_store(path)
    else:
        # 0 % is a measurement, whatever a file declares.
        valid = [0] if preset and not preset.band.holds_classes else []
        file = RasterFile(path, crs=crs, nodata=nodata, never_nodata=valid, variable=variable)
    if band is not None:
        numbered = {str(number): number - 1 for number in range(1, len(file.bands) + 1)}
        indices = numbered | {each.name: index for index, each in enumerate(file.bands)}
        file = file.select([indices[choose(str(band), indices, f"band in {path} named")]])
    return RasterSource(file, path, preset)


def _is_nlcd_with_fill(codes: np.ndarray) -> bool:
    """NLCD has no class 0, and clipped copies seldom declare it as nodata."""
    others = set(codes.tolist()) - {0}
    return 0 in codes and len(others) >= 6 and others <= {category.code for category in _NLCD}


def _looks_like_classes(file: RasterFile, codes: np.ndarray) -> bool:
    if file.bands[0].units:
        return False
    return (
        could_be_codes(codes, 2 * MOST_GUESSED_CLASSES)
        if file.colours()
        else looks_like_codes(codes)
    )
