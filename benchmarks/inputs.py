"""Aligning, compositing and burning, against the usual libraries."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rioxarray
import shapely
import xarray as xr
from rasterio.enums import Resampling

import uhiscale
from benchmarks.cases import AUSTIN_SIZE, DATA, Row, city, race, require
from uhiscale.bench.harness import Contender

Work = Callable[[], np.ndarray]
HOUSTON = DATA / "nlcd" / "houston_landcover.tif"


def opened(path: Path) -> Any:
    return rioxarray.open_rasterio(path, masked=True).squeeze("band", drop=True)  # type: ignore[union-attr]


def our_warp(path: Path, like: Path, resolution: float, method: str) -> Work:
    grid = uhiscale.metric_grid(like, resolution)
    return lambda: uhiscale.open_raster(path, grid, resampling=method).values


def gdal_warp(path: Path, like: Path, resolution: float, method: str) -> Work:
    grid = uhiscale.metric_grid(like, resolution)
    target = {"shape": grid.shape.yx, "transform": grid.affine}
    resampling = Resampling[method.replace("majority", "mode")]
    return lambda: opened(path).rio.reproject(grid.crs.wkt, resampling=resampling, **target).values


def our_median(scenes: Path) -> Work:
    return lambda: uhiscale.open_landsat(scenes, bands=["nir"], composite="all").nir.values[0]


def xarray_median(scenes: Path) -> Work:
    def reflectance(folder: Path) -> xr.DataArray:
        text = next(folder.glob("*MTL.txt")).read_text()
        sun = np.sin(np.radians(float(text.split("SUN_ELEVATION = ")[1].split()[0])))
        flags = opened(next(folder.glob("*QA_PIXEL.TIF"))).fillna(1).astype(np.uint16)
        counts = opened(next(folder.glob("*_B5.TIF"))).where(flags & 31 == 0)
        return (counts * 2e-5 - 0.1) / float(sun)

    return lambda: xr.concat(map(reflectance, scenes.iterdir()), "time").median("time").values


def our_cover(folder: Path) -> Work:
    footprints, like = folder / "footprints.gpkg", folder / "truth.tif"
    return lambda: uhiscale.building_layers(footprints, like).cover.fillna(0).values


def overlay_cover(folder: Path) -> Work:
    grid = uhiscale.metric_grid(folder / "truth.tif")

    def work() -> np.ndarray:
        rows, columns = np.indices(grid.shape.yx).reshape(2, -1)
        cells = shapely.box(*grid.affine @ (columns, rows), *grid.affine @ (columns + 1, rows + 1))
        footprints = geopandas.read_file(folder / "footprints.gpkg").geometry.values
        footprint, cell = shapely.STRtree(cells).query(footprints, "intersects")
        areas = shapely.area(shapely.intersection(footprints[footprint], cells[cell]))
        return np.bincount(cell, areas / 900, len(cells)).reshape(grid.shape.yx)

    return work


def mostly_within(tolerance: float, share: float, mine: np.ndarray, theirs: np.ndarray) -> str:
    agreeing = np.isclose(mine, theirs, rtol=0, atol=tolerance, equal_nan=True).mean()
    return require(agreeing >= share, f"{agreeing:.1%} of cells within {tolerance:g}")


def rows() -> Iterator[Row]:
    austin, town = city(AUSTIN_SIZE), city(1024, in_full=True)
    albers, utm = austin / "impervious.tif", austin / "truth.tif"
    for case, arguments, tolerance in (
        ("Warp 8.5 Mpx from Albers to UTM, bilinear", (albers, utm, 30, "bilinear"), 8),
        ("Average 8.5 Mpx to 100 m", (austin / "height.tif", utm, 100, "average"), 0.001),
        ("Majority of Houston's 6.4 Mpx at 90 m", (HOUSTON, HOUSTON, 90, "majority"), 0),
    ):
        yield race(
            case,
            Contender("uhiscale", partial(our_warp, *arguments)),
            Contender("rioxarray", partial(gdal_warp, *arguments)),
            # GDAL places cells to an eighth of their size, and breaks ties by the order of reading.
            partial(mostly_within, tolerance, 0.9),
            target=2,
        )
    yield race(
        "Masked median of three 8.5 Mpx scenes",
        Contender("uhiscale", partial(our_median, austin / "scenes")),
        Contender("xarray", partial(xarray_median, austin / "scenes")),
        partial(mostly_within, 1e-6, 1),
        target=2,
    )
    yield race(
        "Cover of 1 Mpx from synthetic footprints",
        Contender("uhiscale", partial(our_cover, town), runs=2),
        Contender("shapely overlay", partial(overlay_cover, town), runs=2),
        # The overlay counts ground twice where footprints overlap.
        partial(mostly_within, 0.01, 0.99),
        target=2,
    )
