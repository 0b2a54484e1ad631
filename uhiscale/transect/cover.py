"""The land cover beside a route, from a raster or from polygons."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.exchange import Recoded
from uhiscale.lcz.legend import LCZ_BAND, LEGEND, parse_lcz
from uhiscale.raster.align import align
from uhiscale.raster.grid import WGS84, Points, grid_for, shared_window, to_cells
from uhiscale.raster.layer import Layer
from uhiscale.raster.reclassify import Reclassified, Rules
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import Window
from uhiscale.sources.polygons import PolygonValues
from uhiscale.sources.vectors import VectorFile
from uhiscale.transect.source_areas import SourceArea

_FIELDS = (
    *("lcz", "lcz_primary", "class", "cover", "landcover", "land_cover", "lulc", "lc"),
    *("landuse", "land_use", "class_name", "category", "type"),
)
# Of a raster that has more cells in view, only those near the route are drawn.
_MOST_DRAWN = 200_000_000
_DRAWN_SIDE = 64


def grid_around(places: Points, margin_m: float, cell_m: float) -> GeoBox:
    """A UTM grid over some longitudes and latitudes."""
    coarse = grid_for([], (places, WGS84), 30).pad(int(margin_m // 30) + 1)
    shape = np.ceil(np.multiply(coarse.shape.yx, 30 / cell_m)).astype(int).tolist()
    return GeoBox(shape, coarse.affine @ Affine.scale(cell_m / 30), coarse.crs)


def route_grid(places: Points) -> GeoBox:
    """The grid of a study that has no other."""
    return grid_around(places, margin_m=200, cell_m=30)


def some_of(places: Points) -> Points:
    """Enough to show where a route lies."""
    step = len(places[0]) // 1000 + 1
    return places[0][::step], places[1][::step]


def with_lcz_names(layer: Layer) -> Layer:
    """Classes that are called LCZ, in the codes 1-17 and with their names and colours."""
    band = layer.bands[0]
    is_called_so = len(layer.bands) == 1 and re.search("lcz", band.name, re.IGNORECASE)
    if not (is_called_so and band.holds_classes) or band.legend == LEGEND:
        return layer
    if not band.legend:
        return Recoded(layer, band.name)
    codes = {category.code: parse_lcz(category.name) for category in band.legend}
    if None in codes.values():
        return layer
    return Reclassified(
        layer, Rules({old: new or None for old, new in codes.items()}, "missing"), [LCZ_BAND]
    )


class Cover(ABC):
    @abstractmethod
    def layer(self, places: Points, area: SourceArea) -> Layer:
        """The classes, in cells that serve an area around some places."""

    @abstractmethod
    def picture(self, grid: GeoBox, places: Points) -> np.ndarray:
        """The class at each cell's centre."""


@dataclass(frozen=True)
class RasterCover(Cover):
    classes: Layer

    def layer(self, places: Points, area: SourceArea) -> Layer:
        return with_lcz_names(self.classes)

    def picture(self, grid: GeoBox, places: Points) -> np.ndarray:
        layer = align(with_lcz_names(self.classes), grid, "nearest")
        windows = list(layer.extent.tiles())
        if shared_window(self.classes.grid, grid).cells > _MOST_DRAWN:
            blocks = np.unique(np.floor_divide(to_cells(places, WGS84, grid), _DRAWN_SIDE), axis=1)
            corners = (blocks * _DRAWN_SIDE).astype(int).T.tolist()
            windows = [
                Window(top, left, _DRAWN_SIDE, _DRAWN_SIDE) & layer.extent for left, top in corners
            ]
        picture = np.full(layer.extent.shape, np.nan, np.float32)
        for window, part in zip(windows, map_tasks("", Layer.read, layer, windows), strict=True):
            picture[window.slices()] = part[0]
        return picture


class PolygonCover(Cover):
    """Burnt near the route alone, in cells of 1 m, or down to 10 cm for a small source area."""

    def __init__(self, file: VectorFile, field: str | None) -> None:
        self.file = file
        only = file.fields[0] if len(file.fields) == 1 else None
        if not (found := field or file.usual_field(_FIELDS) or only):
            raise UhiscaleError(
                f"{file.path} has the attributes {', '.join(file.fields)}. Say which holds the "
                "classes with `cover_field` or --cover-field."
            )
        self.field = file.field(found)

    def layer(self, places: Points, area: SourceArea) -> Layer:
        cell_m = np.select(
            [area.reach_m < 3, area.reach_m < 20], [0.1, 0.5], max(area.reach_m // 200, 1)
        )
        return self._on(grid_around(places, area.reach_m, float(cell_m)))

    def picture(self, grid: GeoBox, places: Points) -> np.ndarray:
        return self._on(grid).read()[0]

    def _on(self, grid: GeoBox) -> Layer:
        return with_lcz_names(PolygonValues(self.file, grid, self.field, "classes").layer())
