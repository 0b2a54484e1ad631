"""Forest prediction on Hong Kong's 36 bands, against scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import rasterio
import xarray as xr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import uhiscale
from benchmarks.cases import DATA, Row, race, require
from uhiscale.bench.harness import Contender


def read(pattern: str) -> np.ndarray:
    """Raw counts, fill included, so that both sides predict every cell."""
    planes = []
    for path in sorted((DATA / "hong-kong").glob(pattern)):
        with rasterio.open(path) as file:
            planes.append(file.read(1))
    return np.array(planes)


def ours(forest: Any) -> Callable[[], np.ndarray]:
    stack = xr.DataArray(read("landsat_8/*/*.tif"), dims=("band", "y", "x"))
    return lambda: uhiscale.predict(forest, stack).values.ravel()


def scikit_learn(forest: Any) -> Callable[[], np.ndarray]:
    rows = np.ascontiguousarray(read("landsat_8/*/*.tif").reshape(36, -1).T)
    return lambda: forest.predict(rows)


def rows() -> Iterator[Row]:
    cells, labels = read("landsat_8/*/*.tif").reshape(36, -1).T, read("lcz/*.tif").ravel()
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(cells.all(axis=1)))
    many, few = drawn[:50_000], drawn[:5000]
    plain = RandomForestClassifier(random_state=0, n_jobs=-1).fit(
        cells[labels > 0], labels[labels > 0]
    )
    deep = RandomForestClassifier(random_state=0, n_jobs=-1).fit(
        cells[many], plain.predict(cells[many])
    )
    # The first date's thermal band, a little blurred so that no one feature gives it away.
    warmth = cells[few, 1] + np.random.default_rng(1).normal(0, 300, len(few))
    regressor = RandomForestRegressor(max_features=1 / 3, random_state=0, n_jobs=-1).fit(
        cells[few], warmth
    )
    for name, forest, target in (
        ("Classify", plain, 10),
        ("Classify", deep, 5),
        ("Regress", regressor, 5),
    ):
        forest.n_jobs = 1
        nodes = np.mean([tree.tree_.node_count for tree in forest.estimators_])
        yield race(
            f"{name} Hong Kong, 100 trees of {nodes:,.0f} nodes",
            Contender("uhiscale", partial(ours, forest), runs=5),
            Contender("scikit-learn", partial(scikit_learn, forest), runs=5),
            lambda mine, theirs: require(np.array_equal(mine, theirs), "identical"),
            target,
        )
