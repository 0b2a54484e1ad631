"""A summer median as one would write it with rioxarray, Dask and xarray: SCENES OUTPUT."""

import sys
import threading
from pathlib import Path
from typing import Any

import rioxarray
import xarray as xr


def band(folder: Path, name: str) -> Any:
    path = next(folder.glob(f"*_{name}.TIF"))
    opened: Any = rioxarray.open_rasterio(path, chunks={"x": 1024, "y": 1024}, lock=False)
    return opened.squeeze("band", drop=True)


def celsius(folder: Path) -> Any:
    counts = band(folder, "ST_B10")
    clear = (band(folder, "QA_PIXEL") & 31 == 0) & (counts > 0)
    return (counts.astype("float32") * 0.00341802 + (149 - 273.15)).where(clear)


if __name__ == "__main__":
    folders = [own for own in Path(sys.argv[1]).iterdir() if own.name[21:23] in ("06", "07", "08")]
    median = xr.concat(map(celsius, sorted(folders)), "time").chunk(time=-1).median("time")
    median.drop_attrs(deep=False).rio.write_nodata(float("nan")).rio.to_raster(
        sys.argv[2], tiled=True, compress="DEFLATE", zlevel=1, predictor=3, lock=threading.Lock()
    )
