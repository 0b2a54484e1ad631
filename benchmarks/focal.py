"""Focal statistics with nodata, against scipy.ndimage without."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr
from scipy import ndimage

import uhiscale
from benchmarks.cases import AUSTIN_SIZE, Row, city, race, require
from uhiscale.bench.harness import Contender

SIDE = 33
Planes = list[np.ndarray]


def clouded_band() -> xr.DataArray:
    return uhiscale.open_landsat(city(AUSTIN_SIZE) / "scenes").nir[0].compute()


def ours(statistics: list[str]) -> Callable[[], Planes]:
    band = clouded_band()
    return lambda: [own.values for own in uhiscale.focal(band, statistics, SIDE * 30).values()]


def scipy(statistics: list[str]) -> Callable[[], Planes]:
    band = clouded_band().fillna(0).values

    def work() -> Planes:
        results = {}
        if "mean" in statistics or "std" in statistics:
            results["mean"] = mean = ndimage.uniform_filter(band, SIDE)
        if "std" in statistics:
            results["std"] = np.sqrt(np.maximum(ndimage.uniform_filter(band**2, SIDE) - mean**2, 0))
        if "max" in statistics:
            results["max"] = ndimage.maximum_filter(band, SIDE)
        return [results[name] for name in statistics]

    return work


def agreement(mine: Planes, theirs: Planes) -> str:
    whole = ndimage.minimum_filter(clouded_band().notnull().values, SIDE, mode="constant")
    pairs = zip(mine, theirs, strict=True)
    close = all(np.allclose(a[whole], b[whole], atol=1e-4) for a, b in pairs)
    return require(whole.any() and close, "equal where no cell is missing")


def rows() -> Iterator[Row]:
    city(AUSTIN_SIZE)
    for statistics in (["mean", "std", "max"], ["mean"], ["std"], ["max"]):
        yield race(
            f"Focal {', '.join(statistics)}, {SIDE} × {SIDE}, 8.5 Mpx",
            Contender("uhiscale", partial(ours, statistics), runs=7),
            Contender("scipy.ndimage", partial(scipy, statistics), runs=7),
            agreement,
            target=2,
        )
