"""Pictures of maps, drawn from a GeoTIFF's overviews so that any region costs the same."""

import base64
import io
import math
from pathlib import Path

import numpy as np
import rasterio

from uhiscale.raster.layer import Band
from uhiscale.report.findings import MapFigure

_LONGEST_SIDE = 1200
_MOST_KEYED = 40
_TRANSPARENT = 255
# Kelvin are differences, and are drawn about 0.
_PALETTES = {"°C": "inferno", "K": "RdBu_r"}


def draw_map(path: Path, band: Band, title: str, file: str, index: int) -> MapFigure:
    """The band of a GeoTIFF at an index from 0."""
    from PIL import Image

    with rasterio.open(path) as source:
        width_m, height_m = source.width * source.res[0], source.height * source.res[1]
        pixel_m = max(max(width_m, height_m) / _LONGEST_SIDE, min(source.res))
        shape = math.ceil(height_m / pixel_m), math.ceil(width_m / pixel_m)
        values = source.read(index + 1, out_shape=shape, masked=True)
    valid = values.compressed()
    places, colours, key = (
        _classes(valid, band) if band.holds_classes else _scale(valid, band.units)
    )
    pixels = np.full(shape, _TRANSPARENT, np.uint8)
    pixels[~np.ma.getmaskarray(values)] = places
    image, png = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(b"".join(bytes.fromhex(colour[1:]) for colour in colours).ljust(768, b"\0"))
    image.save(png, "PNG", transparency=_TRANSPARENT, compress_level=3)
    return MapFigure(
        title=title,
        file=file,
        png_base64=base64.b64encode(png.getvalue()).decode(),
        width_m=width_m,
        key=key,
        is_scale=not band.holds_classes,
        units=band.units if band.units != "1" else "",
    )


def _palette(name: str, count: int) -> list[str]:
    from matplotlib import colormaps

    return [
        "#" + bytes(rgba[:3]).hex()
        for rgba in colormaps[name](np.linspace(0, 1, count), bytes=True)
    ]


def _classes(values: np.ndarray, band: Band) -> tuple[np.ndarray, list[str], list[tuple[str, str]]]:
    codes, places = np.unique(values.astype(int), return_inverse=True)
    known = {category.code: category for category in band.legend}
    own = [known[code].colour if code in known else None for code in codes]
    spare = [] if all(own) else _palette("tab20", 20)
    colours = [colour or spare[place % len(spare)] for place, colour in enumerate(own)]
    names = [known[code].name if code in known else str(code) for code in codes]
    key = list(zip(names, colours, strict=True))[:_MOST_KEYED]
    return places % _TRANSPARENT, colours[:_TRANSPARENT], key


def _scale(values: np.ndarray, units: str) -> tuple[np.ndarray, list[str], list[tuple[str, str]]]:
    low, high = np.percentile(values, [1, 99]) if values.size else (0, 1)
    palette = _PALETTES.get(units.partition("/")[0], "viridis")
    if palette == "RdBu_r":
        high = max(abs(low), abs(high)) or 1
        low = -high
    high = high if high > low else low + 1
    colours = _palette(palette, _TRANSPARENT)
    places = np.clip((values - low) / (high - low), 0, 1) * (_TRANSPARENT - 1)
    marks = np.linspace(0, 1, 5)
    key = [(f"{low + m * (high - low):.3g}", colours[round(m * (_TRANSPARENT - 1))]) for m in marks]
    return places, colours, key
