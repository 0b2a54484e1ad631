"""The synthetic city's rasters, tiled and compressed as the USGS delivers its own."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
from odc.geo.geobox import GeoBox

from uhiscale.atomic import replacing
from uhiscale.raster.align import align
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.synthetic.ground import City, axes
from uhiscale.synthetic.history import YEARS, land_history

_NLCD_BACKGROUND = 127


def write_planes(
    grid: GeoBox,
    paths: Sequence[Path],
    dtype: str,
    nodata: Sequence[float | None],
    planes: Callable[[Window], np.ndarray],
) -> None:
    """Write each of the planes to a file of its own."""
    profile = {"width": grid.width, "height": grid.height, "count": 1, "dtype": dtype}
    profile |= {"crs": grid.crs.to_wkt(), "transform": grid.affine}
    profile |= {
        "driver": "GTiff",
        "tiled": True,
        "compress": "DEFLATE",
        "predictor": 2,
        "zlevel": 1,
    }
    with ExitStack() as stack:
        files = [
            stack.enter_context(
                rasterio.open(stack.enter_context(replacing(path)), "w", nodata=fill, **profile)
            )
            for path, fill in zip(paths, nodata, strict=True)
        ]
        for tile in Window(0, 0, *grid.shape).tiles(CHUNK):
            for file, plane in zip(files, planes(tile), strict=True):
                file.write(plane.astype(dtype), 1, window=tile.ranges)


def write_ground(city: City, folder: Path) -> None:
    """The true zones, building heights, elevation, and the cover in each of its years."""

    def planes(tile: Window) -> np.ndarray:
        ground = city.ground(tile)
        history = land_history(city, tile, ground.lcz)
        return np.array([ground.lcz, np.round(ground.height), *history])

    names = ["truth", "height", "elevation", *(f"cover_{year}" for year in YEARS)]
    paths, nodata = [folder / f"{name}.tif" for name in names], [0, None, None, *[0] * len(YEARS)]
    write_planes(city.grid, paths, "uint8", nodata, planes)


def write_impervious(city: City, folder: Path) -> None:
    """Like NLCD's: percentages in the Albers projection, with an undeclared background."""
    albers = align(_Impervious(city), city.grid.to_crs("EPSG:5070", resolution=30), "nearest")

    def planes(tile: Window) -> np.ndarray:
        return np.nan_to_num(albers.read(tile), nan=_NLCD_BACKGROUND)

    write_planes(albers.grid, [folder / "impervious.tif"], "uint8", [None], planes)


class _Impervious(Layer):
    def __init__(self, city: City) -> None:
        super().__init__(city.grid, [Band("impervious", "%")])
        self.city = city

    def _fill(self, window: Window, out: np.ndarray) -> None:
        error = 1 + 0.3 * self.city.smooth_noise("impervious error", *axes(window), 25)
        out[0] = np.round(
            np.minimum(100 * self.city.ground(window).shares[:2].sum(axis=0) * error, 100)
        )
