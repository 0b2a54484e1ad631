"""Pictures of maps, drawn from a GeoTIFF's overviews so that any region costs the same."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from uhiscale.raster.layer import Band
from uhiscale.raster.legends import categories
from uhiscale.report.findings import MapFigure

_LONGEST_SIDE = 1200
TRANSPARENT = 255
# Kelvin are differences, and are drawn about 0.
_PALETTES = {"°C": "inferno", "K": "RdBu_r"}

_Keyed = tuple[np.ndarray, list[str], list[str]]


def draw_map(
    path: Path, band: Band, title: str, file: str, index: int, alike: Sequence[int] = ()
) -> MapFigure:
    """The band of a GeoTIFF at an index from 0, on a scale that serves the bands `alike` too."""
    with rasterio.open(path) as source:
        width, height = source.width * source.res[0], source.height * source.res[1]
        pixel = max(max(width, height) / _LONGEST_SIDE, min(source.res))
        shape = math.ceil(height / pixel - 1e-6), math.ceil(width / pixel - 1e-6)
        planes = {n: source.read(n + 1, out_shape=shape, masked=True) for n in {index, *alike}}
        corners = [
            source.transform @ own for own in ((0, 0), (source.width, 0), (0, source.height))
        ]
        crs = source.crs.to_wkt()
    values, pooled = planes[index], np.concatenate([own.compressed() for own in planes.values()])
    valid = values.compressed()
    places, names, colours = (
        _classes(valid, band) if band.holds_classes else _scale(valid, pooled, band)
    )
    colours = _told_apart(colours)
    pixels = np.full(shape, TRANSPARENT, np.uint8)
    pixels[~np.ma.getmaskarray(values)] = places
    return MapFigure(
        title=title,
        file=file,
        png_base64=palette_png(pixels, colours),
        corners=corners,
        crs=crs,
        key=list(zip(names, colours, strict=True)),
        is_scale=not band.holds_classes,
        units=band.units if band.units != "1" else "",
    )


def shrunk(figure: MapFigure, factor: float) -> MapFigure:
    from PIL import Image

    image = Image.open(io.BytesIO(base64.b64decode(figure.png_base64)))
    size = math.ceil(image.width * factor), math.ceil(image.height * factor)
    smaller = image.resize(size, Image.Resampling.NEAREST)
    return figure.model_copy(update={"png_base64": _encoded(smaller)})


def palette(name: str, count: int) -> list[str]:
    from matplotlib import colormaps

    return [
        "#" + bytes(rgba[:3]).hex()
        for rgba in colormaps[name](np.linspace(0, 1, count), bytes=True)
    ]


def palette_png(places: np.ndarray, colours: Sequence[str]) -> str:
    """In base 64, from each pixel's place among some colours, or `TRANSPARENT`."""
    from PIL import Image

    image = Image.fromarray(places.astype(np.uint8, copy=False))
    image.putpalette(b"".join(bytes.fromhex(colour[1:]) for colour in colours).ljust(768, b"\0"))
    return _encoded(image)


def _encoded(image: Any) -> str:
    png = io.BytesIO()
    image.save(png, "PNG", transparency=TRANSPARENT, compress_level=3)
    return base64.b64encode(png.getvalue()).decode()


def _classes(values: np.ndarray, band: Band) -> _Keyed:
    codes, places = np.unique(values.astype(int), return_inverse=True)
    shown = categories(band.legend, codes[:TRANSPARENT].tolist())
    spare = [] if all(own.colour for own in shown) else palette("tab20", 20)
    colours = [own.colour or spare[place % len(spare)] for place, own in enumerate(shown)]
    names = [own.name for own in shown]
    if len(codes) > len(shown):
        names[-1] += " and above"
    return np.minimum(places, TRANSPARENT - 1), names, colours


def _scale(values: np.ndarray, pooled: np.ndarray, band: Band) -> _Keyed:
    finite, name = (
        pooled[np.isfinite(pooled)],
        _PALETTES.get(band.units.partition("/")[0], "viridis"),
    )
    low, high = np.percentile(finite, [1, 99]) if finite.size else (0, 1)
    if low == high:
        low, high = finite.min(), finite.max()
    if name == "RdBu_r":
        high = max(abs(low), abs(high)) or 1
        low = -high
    marks, step = np.linspace(low, high if high > low else low + 1, TRANSPARENT, retstep=True)
    decimals = 0 if band.small else max(-math.floor(math.log10(step) + 0.5), 0)
    names = [f"{mark:z,.{decimals}f}" for mark in marks]
    names[0] = "≤ " * bool(np.any(values < low)) + names[0]
    names[-1] = "≥ " * bool(np.any(values > marks[-1])) + names[-1]
    places = np.rint(np.clip((values - low) / step, 0, TRANSPARENT - 1))
    return places, names, palette(name, TRANSPARENT)


def _told_apart(colours: list[str]) -> list[str]:
    """The viewer reads a value from its colour, so a repeated one is moved by a shade."""
    taken: dict[int, None] = {}
    for colour in colours:
        shades = (
            int(colour[1:], 16) ^ (n & 7 | (n >> 3 & 7) << 8 | n >> 6 << 16) for n in range(256)
        )
        taken[next(shade for shade in shades if shade not in taken)] = None
    return [f"#{shade:06x}" for shade in taken]
