"""Small real files and arrays for tests."""

import glob
import http.client
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import dask
import geopandas
import numpy as np
import pytest
import rasterio
import xarray as xr
import yaml
from affine import Affine
from hypothesis import strategies as st
from odc.geo.geobox import GeoBox

from uhiscale.raster.arrays import coordinates_of

ROOT = Path(__file__).parents[1]
WEST, NORTH = 500_000, 3_360_000
UTM = "EPSG:32614"
RESUMED_TRAINING = r"train extra-trees-\d+: (\d+)/\1 .*, \1 of them by an earlier run"


def unavailable(reason):
    (pytest.fail if os.environ.get("UHISCALE_TEST_EVERYTHING") else pytest.skip)(reason)


def grid(height, width, cell=30, west=WEST, north=NORTH, crs=UTM):
    across, down = cell if isinstance(cell, tuple) else (cell, cell)
    return GeoBox((height, width), Affine(across, 0, west, 0, -down, north), crs)


def array(values, **place):
    values = np.asarray(values)
    dims = ("band", "y", "x")[-values.ndim :]
    return xr.DataArray(values, coordinates_of(grid(*values.shape[-2:], **place)), dims)


def tif(path, values, on=None, **profile):
    planes = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    on = on or grid(*planes.shape[1:])
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = {"driver": "GTiff", "crs": on.crs and on.crs.wkt, "transform": on.affine, **profile}
    shape = dict(zip(("count", "height", "width"), planes.shape, strict=True))
    with rasterio.open(path, "w", dtype=planes.dtype, **shape, **profile) as file:
        file.write(planes)
    return path


def read(path):
    with rasterio.open(path) as file:
        return file.read(1)


def vector(path, geometries, crs=UTM, to_crs=None, **columns):
    frame = geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=crs)
    frame = frame.to_crs(to_crs) if to_crs else frame
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_file)(path)
    return path


def study(folder, steps, **top):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump({**top, "steps": steps}, sort_keys=False))
    return path


def lcz_steps(city, **settings):
    return {
        "scenes": {"do": "landsat", "paths": str(city / "scenes"), "bands": ["red", "nir"]},
        "sealed": {
            "do": "raster",
            "path": str(city / "impervious.tif"),
            "product": "nlcd-impervious",
        },
        "lcz": {
            "do": "lcz",
            "layers": ["scenes", "sealed"],
            "training": str(city / "training.kml"),
            "trees": 12,
            "cells_per_polygon": 20,
            "repeats": 2,
            "products": False,
            **settings,
        },
    }


def with_gaps(seed, shape, share=0.2):
    random = np.random.default_rng(seed)
    values = random.normal(300, 5, shape).astype(np.float32)
    values[random.random(shape) < share] = np.nan
    return values


@st.composite
def chunks_of(draw, size):
    """Uneven sizes that add up to `size`."""
    cuts = sorted(draw(st.sets(st.integers(0, size), max_size=4)) | {0, size})
    return tuple(np.diff(cuts).tolist())


@contextmanager
def nothing_computed():
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        yield


def command(*arguments):
    return [sys.executable, "-m", "uhiscale", *map(str, arguments)]


def cli(*arguments, ok=True, **options):
    ended = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=240, **options
    )
    assert "Traceback" not in ended.stderr, ended.stderr
    assert (ended.returncode == 0) == ok, ended.stderr
    return ended.stdout + ended.stderr


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def results(output):
    names = ("lcz.tif", "lcz/confidence.tif", "lcz/scores.csv", "lcz/areas.csv")
    return [(output / name).read_bytes() for name in names]


def chunks(output):
    """The finished chunks of an LCZ map that is still being made."""
    maps = output / ".uhiscale/work/lcz"
    return glob.glob("*/results/lcz/*/confidence/c/*/?", root_dir=maps)


def listening(process):
    """The addresses on which a process and its descendants listen."""
    sockets = [
        own for p in (process, *process.children(recursive=True)) for own in p.net_connections()
    ]
    return {own.laddr for own in sockets if own.status == "LISTEN"}


def http_status(port, page="/health"):
    """None if what listens on a loopback port does not speak HTTP."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=1)) as connection:
        try:
            connection.request("GET", page)
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return None


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def documented_commands():
    """(page, arguments) for each `uhiscale` line in the docs, but the tutorial's."""
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        scripts = re.findall(r"```sh\n(.*?)```", page.read_text().replace("\\\n", ""), re.DOTALL)
        for line in re.findall(r"(?m)^uhiscale (.*)", "".join(scripts)):
            if page.name != "tutorial.md":
                yield page.name, shlex.split(line, comments=True)


def needs_slurm(arguments):
    return arguments[0] in ("submit", "status", "cancel") or "--site" in arguments
