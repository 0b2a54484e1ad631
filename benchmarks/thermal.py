"""Split-window temperature in memory, and a summer median from files to a GeoTIFF."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from scipy.ndimage import zoom

import uhiscale
from benchmarks import peer_median
from benchmarks.cases import AUSTIN_SIZE, DATA, WORK, Row, city, race, require
from uhiscale.atomic import write_text
from uhiscale.bench.harness import Contender, command
from uhiscale.raster.arrays import coordinates_of
from uhiscale.raster.tasks import map_on_threads
from uhiscale.raster.windows import Window
from uhiscale.synthetic.rasters import write_planes
from uhiscale.synthetic.scenes import mtl_text

CORES, SCENES, MOST_BYTES = 2, 20, 2 << 30
FULL_SCENE = GeoBox((7801, 7681), Affine(30, 0, 300_015, 0, -30, 5_850_015), "EPSG:32632")
ROLES = {"thermal": 10, "thermal2": 11, "red": 4, "nir": 5}
GAIN, OFFSET = 0.00341802, 149.0
_FILL, _CLEAR, _CLOUD = 1, 21824, 22280
_CLOUD_CELLS = 40


def read(path: Path) -> np.ndarray:
    with rasterio.open(path) as file:
        return file.read(1)


def counts_of(folder: Path) -> dict[str, np.ndarray]:
    return {role: read(next(folder.glob(f"*_B{number}.TIF"))) for role, number in ROLES.items()}


def our_split_window(folder: Path) -> Callable[[], np.ndarray]:
    grid, mtl = uhiscale.metric_grid(next(folder.glob("*_B4.TIF"))), next(folder.glob("*MTL.txt"))
    bands = {role: (("y", "x"), counts) for role, counts in counts_of(folder).items()}
    counts = xr.Dataset(bands, coordinates_of(grid))
    return lambda: uhiscale.surface_temperature(counts, mtl=mtl, water_vapour=1.5).values[::9, ::9]


def pylandtemp_split_window(folder: Path) -> Callable[[], np.ndarray]:
    from pylandtemp import split_window

    # Its differences of unsigned counts would wrap around.
    bands = [counts.astype(np.float32) for counts in counts_of(folder).values()]
    return lambda: split_window(*bands, "jiminez-munoz", "avdan")[::9, ::9] - 273.15


def within_kelvins(mine: np.ndarray, theirs: np.ndarray) -> str:
    gap = float(np.nanmedian(np.abs(mine - theirs)))
    return require(gap < 2, f"median difference {gap:.1f} K")


def write_level_2(folder: Path, number: int) -> None:
    """A synthetic product: Münster's summer mean, repeated, under a day's weather and clouds."""
    day = date(2019 + number // 4, 6, 10) + timedelta(16 * (number % 4))
    name = f"LC08_L2SP_196024_{day:%Y%m%d}_20240101_02_T1"
    if (mtl := folder / name / f"{name}_MTL.txt").exists():
        return
    random, ground = np.random.default_rng(number), read(DATA / "muenster/lst_summer_mean.tif")
    ground = np.where(ground > 0, ground, 30) + 273.15 + random.normal(0, 3)
    sky = random.normal(size=np.array(FULL_SCENE.shape.yx) // (8 * _CLOUD_CELLS) + 2)
    sky, cover = zoom(sky, _CLOUD_CELLS, order=3), random.uniform(0.5, 2)

    def planes(tile: Window) -> np.ndarray:
        rows, columns = np.ogrid[tile.slices()]
        air = sky[rows // 8, columns // 8]
        kelvin = ground[rows % len(ground), columns % ground.shape[1]] - air
        counts = (kelvin + random.normal(0, 0.05, tile.shape) - OFFSET) / GAIN
        # A swath is tilted, so a third of a product is fill.
        y, x = rows / FULL_SCENE.height - 0.5, columns / FULL_SCENE.width - 0.5
        inside = (np.abs(x + 0.22 * y) < 0.41) & (np.abs(y - 0.22 * x) < 0.41)
        flags = np.where(air > cover, _CLOUD, _CLEAR)
        return np.array([counts * inside, np.where(inside, flags, _FILL)])

    paths = [mtl.with_name(f"{name}_{band}.TIF") for band in ("ST_B10", "QA_PIXEL")]
    write_planes(FULL_SCENE, paths, "uint16", [0, _FILL], planes)
    fields: dict[str, object] = {
        "ORIGIN": '"Synthetic data made by uhiscale"',
        "PROCESSING_LEVEL": "L2SP",
        "COLLECTION_NUMBER": "02",
        "SPACECRAFT_ID": "LANDSAT_8",
        "SENSOR_ID": "OLI_TIRS",
        "DATE_ACQUIRED": day,
        "FILE_NAME_BAND_ST_B10": paths[0].name,
        "TEMPERATURE_MULT_BAND_ST_B10": GAIN,
        "TEMPERATURE_ADD_BAND_ST_B10": OFFSET,
    }
    write_text(mtl, mtl_text({"PRODUCT_CONTENTS": fields}))


def full_scenes() -> Path:
    folder = WORK / "level-2"
    map_on_threads(partial(write_level_2, folder), range(SCENES))
    return folder


def rows() -> Iterator[Row]:
    scene = sorted((city(AUSTIN_SIZE) / "scenes").iterdir())[-1]
    yield race(
        "Counts to split-window temperature, 8.5 Mpx in memory",
        Contender("uhiscale", partial(our_split_window, scene), runs=5),
        Contender("pylandtemp", partial(pylandtemp_split_window, scene), runs=5),
        within_kelvins,
        target=20,
    )
    scenes, output, peer_map = full_scenes(), WORK / "median", WORK / "peer-median.tif"

    def agreement(*_: None) -> str:
        mine, theirs = read(output / "lst.tif"), read(peer_map)
        return require(np.allclose(mine, theirs, 0, 1e-4, True), "every cell within 0.0001 K")

    arguments = ("lst", scenes, "--months", "6,7,8", "--statistic", "median", "-o", output)
    row = race(
        f"Summer median of {SCENES} scenes of 60 Mpx, files to GeoTIFF, {CORES} cores",
        Contender("uhiscale", partial(command, "-m", "uhiscale", *arguments, fresh=output), runs=2),
        Contender("script", partial(command, peer_median.__file__, scenes, peer_map), runs=1),
        agreement,
        target=3,
        cores=CORES,
    )
    largest = row.ours.largest_bytes if row.ours else 0
    yield row._replace(
        result=f"{row.result}; largest process {largest / 2**30:.2f} GiB",
        target=f"{row.target}, 2 GiB a worker",
        met=row.met and largest <= MOST_BYTES,
    )
