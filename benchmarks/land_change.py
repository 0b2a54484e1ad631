"""Distance, segmentation, MARS and the automaton beside their peers, and the forecasts' skill."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from scipy import ndimage

import uhiscale
from benchmarks import peer_automaton
from benchmarks.cases import AUSTIN_SIZE, DATA, Row, city, race, require
from benchmarks.inputs import HOUSTON
from uhiscale.bench.harness import Contender, measure
from uhiscale.raster.arrays import coordinates_of

Work = Callable[[], Any]
YEARS, FLOOR = 13, 0.5
# NLCD as water, suburb, city, woods, fields and wetland.
SIX_CLASSES = [20, 23, 30, 50, 85]
BANDS = ["blue", "green", "red", "nir", "swir1", "swir2"]


def opened(folder: str, name: str, **settings: Any) -> xr.DataArray:
    return uhiscale.open_raster(DATA / folder / f"{name}.tif", **settings).compute()


def our_distance(code: int) -> Work:
    mask = uhiscale.open_raster(HOUSTON).compute() == code
    return lambda: uhiscale.distance(mask).values


def scipy_distance(code: int) -> Work:
    others = uhiscale.open_raster(HOUSTON).values != code
    return lambda: ndimage.distance_transform_edt(others, 30)


def same_distances(mine: np.ndarray, theirs: np.ndarray) -> str:
    return require(np.array_equal(mine, theirs.astype(np.float32)), "same values")


def image() -> xr.Dataset:
    scenes = uhiscale.open_landsat(city(AUSTIN_SIZE) / "scenes", bands=BANDS, composite="all")
    return scenes.isel(time=0, y=slice(700, 2200), x=slice(700, 2200)).fillna(0.1).compute()


def our_segments() -> Work:
    bands = image()
    return lambda: int(uhiscale.segment(bands).max())


def felzenszwalb_segments() -> Work:
    from skimage.segmentation import felzenszwalb

    warnings.filterwarnings("ignore", "Got image with third dimension")
    bands = np.dstack([own.values for own in image().values()])
    return lambda: int(felzenszwalb(bands, scale=2).max()) + 1


def mars(ours: bool, rows: int) -> Work:
    from sklearn.datasets import make_friedman1

    if ours:
        model = uhiscale.MARS()
    else:
        from pymars import Earth

        model = Earth()
    known, unseen = (make_friedman1(rows, 7, noise=1, random_state=seed) for seed in (0, 1))
    return lambda: model.fit(*known).score(*unseen)


def six_classes(side: int) -> np.ndarray:
    """Houston's cover, mirrored to a square."""
    cover = np.digitize(uhiscale.open_raster(HOUSTON).values, SIX_CLASSES).astype(np.uint8)
    return np.pad(cover, [(0, side - own) for own in cover.shape], "symmetric")


def contest() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A fifth of the land changes, by all 30 transitions. Suitability is nearness and noise."""
    cover, random = six_classes(AUSTIN_SIZE), np.random.default_rng(0)
    near = [ndimage.uniform_filter((cover == own).astype(np.float32), 31) for own in range(6)]
    suitability = 0.8 * np.abs(near) + 0.2 * random.random((6, *cover.shape), np.float32)
    cells = np.bincount(cover.ravel())
    flows = (np.outer(cells, cells / cover.size) / 4 * (1 - np.eye(6))).astype(int)
    return cover, suitability, flows


def our_automaton() -> Work:
    cover, suitability, flows = contest()
    on = coordinates_of(GeoBox(cover.shape, Affine(30, 0, 5e5, 0, -30, 3.3e6), "EPSG:32615"))
    start, *planes = (xr.DataArray(own, on, ("y", "x")) for own in (cover, *suitability))
    inputs = start, dict(enumerate(planes)), pd.DataFrame(flows), YEARS
    return lambda: uhiscale.simulate(*inputs, new_patches=FLOOR).values


def numpy_automaton(neighbours: Callable[[np.ndarray], np.ndarray]) -> Work:
    return partial(peer_automaton.simulate, *contest(), YEARS, FLOOR, neighbours)


def same_maps(mine: np.ndarray, theirs: np.ndarray) -> str:
    # Equal scores are told apart in different ways.
    differing = int(np.sum(mine != theirs))
    return require(differing < 200, f"{differing} cells differ")


def forecast(folder: str, years: tuple[int, int, int], drivers: list[str]) -> Work:
    warnings.simplefilter("ignore")
    covers = {year: opened(folder, f"lu_{year}") for year in years}
    layers = {name: opened(folder, name) for name in drivers}
    return lambda: uhiscale.land_change(covers, years[-1], layers).validation.loc[1]


def as_lulcc() -> Work:
    start, *later = (opened("plum-island", f"lu_{year}") for year in (1985, 1991, 1999))
    totals = ({code: int((own == code).sum()) for code in (1, 2, 3)} for own in later)
    demand = dict(zip((1991, 1999), totals, strict=True))
    drivers = {own: opened("plum-island", own) for own in ("elevation", "slope", "dist_built_1985")}
    inputs = {1985: start, 1999: later[-1]}, 1999, drivers
    return lambda: uhiscale.land_change(
        *inputs, demand=demand, demand_units="cells"
    ).validation.loc[2]


def skill(case: str, work: Callable[[], Work], target: float) -> Row:
    own = measure(Contender("uhiscale", work, runs=2), 2)
    merit = own.answer.figure_of_merit
    result = (
        f"{merit['model']:.3f}; neighbours alone {merit['neighbourhood only']:.3f}, "
        f"random {merit['random']:.3f}"
    )
    return Row(case, own, "", None, result, f"{target:.3f}", merit["model"] >= target)


def dongguan() -> Row:
    names = "lu_2001", "lu_2006", "peer_sim_2006_a", "peer_sim_2006_b"
    start, observed, *maps = (opened("dongguan", name, crs=32649) for name in names)
    a, b = (uhiscale.validate_change(start, observed, own, 5).loc[1, "model"] for own in maps)
    counts = [int(a[part]) for part in ("hits", "misses", "wrong_hits", "false_alarms")]
    result = "{:,} hits, {:,} misses, {:,} wrong hits, {:,} false alarms".format(*counts)
    merits = f"{a.figure_of_merit:.4f} and {b.figure_of_merit:.4f}"
    is_exact = (counts, merits) == ([12_202, 68_907, 18_267, 11_891], "0.1097 and 0.0944")
    case = "Figure of merit of Dongguan's two simulated maps"
    return Row(case, None, "", None, f"{merits}; the first has {result}", "as published", is_exact)


def rows() -> Iterator[Row]:
    for name, code in (("water", 11), ("crops", 82)):
        yield race(
            f"Distance to {name} in Houston, 6.4 Mpx",
            Contender("uhiscale", partial(our_distance, code), runs=5),
            Contender("scipy.ndimage", partial(scipy_distance, code), runs=5),
            same_distances,
            target=3,
        )
    city(AUSTIN_SIZE)
    yield race(
        "Segmentation of 6 bands, 2.25 Mpx",
        Contender("uhiscale", our_segments),
        Contender("felzenszwalb", felzenszwalb_segments, runs=2),
        "{:,} segments against {:,}".format,
        target=2,
    )
    own = measure(Contender("uhiscale", partial(mars, True, 10_000)), 1)
    peer = measure(Contender("mars-earth", partial(mars, False, 1000), runs=1), 1)
    result = f"R² on new rows {own.answer:.3f} against {peer.answer:.3f}"
    case = "MARS, 10,000 rows, 7 variables"
    yield Row(case, own, "mars-earth, 1,000 rows", peer, result, "1 s", own.seconds < 1)
    for name, neighbours in (
        ("NumPy and scipy.ndimage", peer_automaton.convolved),
        ("NumPy with shifted sums", peer_automaton.shifted),
    ):
        yield race(
            "Automaton, 6 classes, 13 steps, 8.5 Mpx, 2 cores",
            Contender("uhiscale", our_automaton, runs=5),
            Contender(name, partial(numpy_automaton, neighbours), runs=2),
            same_maps,
            target=20,
            cores=2,
        )
    plum = partial(forecast, "plum-island", (1985, 1991, 1999), ["elevation", "slope"])
    yield skill("Figure of merit, Plum Island: fit 1985-1991, forecast 1999", plum, 0.055)
    drivers = ["elevation", "geology", "protection"]
    topsfield = partial(forecast, "topsfield", (1971, 1985, 1999), drivers)
    yield skill("Figure of merit, Topsfield: fit 1971-1985, forecast 1999", topsfield, 0.055)
    theirs = pd.read_csv(DATA / "plum-island" / "peer_lulcc_fom_1985_1999.csv")
    best = theirs.fom_overall[theirs.aggregation_factor == 2].max()
    yield skill("Plum Island 1985-1999 as lulcc ran it, in cells of 2 × 2", as_lulcc, best)
    yield dongguan()
