"""Work on the synthetic city that `uhiscale bench` and the benchmarks both time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import uhiscale
from uhiscale.bench.harness import command


def main_job(city: Path, output: Path, *options: object, fresh: bool = True) -> Callable[[], None]:
    """The `lcz` command on 27 Landsat bands, height and imperviousness."""
    inputs = [city / name for name in ("scenes", "height.tif", "impervious.tif")]
    arguments = ["lcz", *inputs, "--training", city / "training.kml", "-o", output, *options]
    return command("-m", "uhiscale", *arguments, fresh=output if fresh else None)


def read_scenes(city: Path) -> Callable[[], Any]:
    return lambda: float(uhiscale.open_landsat(city / "scenes").to_dataarray().count())


def focal_statistics(city: Path) -> Callable[[], Any]:
    red = uhiscale.open_landsat(city / "scenes").red[0].compute()
    return lambda: uhiscale.focal(red, ["mean", "std", "max"], 990).sizes["x"]


def forest_prediction(city: Path) -> Callable[[], Any]:
    from sklearn.ensemble import RandomForestClassifier

    scenes = uhiscale.open_landsat(city / "scenes").to_dataarray().compute()
    stack = (
        scenes.stack(band=["variable", "time"], create_index=False).transpose("band", ...).copy()
    )
    stack.data = np.ascontiguousarray(stack.data)
    labels = uhiscale.open_raster(city / "truth.tif").values.ravel()
    cells = np.random.default_rng(0).choice(labels.size, 4000, replace=False)
    forest = RandomForestClassifier(random_state=0)
    forest.fit(stack.data.reshape(len(stack), -1)[:, cells].T, labels[cells])
    return lambda: uhiscale.predict(forest, stack).size
