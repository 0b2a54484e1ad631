"""LCZ maps from and for other tools."""

import math
import zipfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import rasterio
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.atomic import replacing, write_text
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import LCZ_BAND, LEGEND, parse_lcz
from uhiscale.raster.classes import count_classes, read_codes
from uhiscale.raster.grid import WGS84, overlap_of, rim, transformed
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import Window

# 100 m at the equator, as in WUDAPT's global map.
_DEGREES = 100 / 111_319.49
# The largest texture that Google Earth can be relied on to show.
_OVERLAY_SIDE = 4096


class Recoded(Layer):
    """A map whose classes A-G are 11-17 or 101-107, in the codes 1-17. 0 is no class."""

    def __init__(self, source: Layer, name: str) -> None:
        super().__init__(source.grid, [LCZ_BAND])
        self.source, self.name = source.select([0]), name

    def check(self, near: GeoBox) -> None:
        within = overlap_of(self.grid, near, self.name)
        for code, cells in count_classes(self.source, within).items():
            self._class_of(code, f" in {cells:,} cells")

    def _fill(self, window: Window, out: np.ndarray) -> None:
        codes, places = read_codes(self.source, window)
        out[0] = np.array([*(self._class_of(code) or np.nan for code in codes), np.nan])[places]

    def _class_of(self, code: int, where: str = "") -> int:
        if (known := parse_lcz(str(code))) is None:
            raise UhiscaleError(
                f"{self.name} has the code {code}{where}, which is no Local Climate Zone. "
                "Expected 1-17, or 101-107 for A-G. If it is fill, declare it as `nodata`."
            )
        return known


def geographic_grid(grid: GeoBox) -> GeoBox:
    """Cells of about 100 m in longitude and latitude, which W2W takes without resampling."""
    longitudes, latitudes = transformed(rim(grid), grid.crs, WGS84)
    longitudes = np.unwrap(longitudes, period=360)
    lows, highs = (np.array([own(longitudes), own(-latitudes)]) / _DEGREES for own in (min, max))
    window = Window.covering(*lows, *highs)
    lattice = Affine.scale(_DEGREES, -_DEGREES) @ Affine.translation(window.left, window.top)
    return GeoBox(window.shape, lattice, WGS84)


def write_kmz(geographic_map: Path, path: Path) -> None:
    """An overlay for Google Earth, from a GeoTIFF in degrees."""
    from PIL import Image

    with rasterio.open(geographic_map) as source:
        shrink = max(max(source.shape) / _OVERLAY_SIDE, 1)
        codes = source.read(1, out_shape=tuple(math.ceil(side / shrink) for side in source.shape))
        bounds = dict(zip(("west", "south", "east", "north"), source.bounds, strict=True))
    image = Image.fromarray(codes)
    image.putpalette(bytes.fromhex("000000" + "".join(str(own.colour)[1:] for own in LEGEND)))
    kml = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    overlay = SubElement(kml, "GroundOverlay")
    SubElement(overlay, "name").text = "Local Climate Zones"
    SubElement(SubElement(overlay, "Icon"), "href").text = "lcz.png"
    box = SubElement(overlay, "LatLonBox")
    for side in ("north", "south", "east", "west"):
        SubElement(box, side).text = repr(bounds[side])
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # Entries with no date, so that the same map gives the same file.
        archive.writestr(zipfile.ZipInfo("doc.kml"), tostring(kml, "utf-8", xml_declaration=True))
        with archive.open(zipfile.ZipInfo("lcz.png"), "w") as file:
            image.save(file, "PNG", transparency=0)


def write_qgis_style(path: Path) -> None:
    style = Element("qgis", version="3.28", styleCategories="Symbology")
    renderer = SubElement(
        SubElement(style, "pipe"), "rasterrenderer", type="paletted", band="1", opacity="1"
    )
    palette = SubElement(renderer, "colorPalette")
    for code, name, colour in LEGEND:
        look: Any = {"value": str(code), "label": name, "color": colour, "alpha": "255"}
        SubElement(palette, "paletteEntry", look)
    write_text(path, tostring(style, "unicode"))
