"""A whole forecast of 100 million cells, from Houston and the same map moved by one cell."""

import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import rasterio

from benchmarks.cases import WORK, Row
from benchmarks.inputs import HOUSTON
from benchmarks.land_change import YEARS, six_classes
from uhiscale.bench.harness import Contender, command, measure


def rows() -> Iterator[Row]:
    side, output = 10_000, WORK / "land-change"
    paths = {2010 + step * YEARS: WORK / f"houston-100M-{step}.tif" for step in (0, 1)}
    WORK.mkdir(parents=True, exist_ok=True)
    for step, path in enumerate(paths.values()):
        if not path.exists():
            with rasterio.open(HOUSTON) as file:
                profile = {**file.profile, "width": side, "height": side}
            with rasterio.open(path, "w", **profile) as file:
                file.write(np.roll(six_classes(side), step, axis=1) + 1, 1)
    covers = [f"{year}={path}" for year, path in paths.items()]
    options = "--to", max(paths) + YEARS, "--members", "glm", "-o", output
    work = partial(command, "-m", "uhiscale", "land-change", *covers, *options, fresh=output)
    own = measure(Contender("uhiscale", work, runs=1), 2)
    largest = own.largest_bytes / 2**30
    case = "Forecast with a GLM, 6 classes, 13 steps, 100 Mpx, 2 cores"
    yield Row(case, own, "", None, f"{largest:.2f} GiB a process", "2 GiB", largest <= 2)
    shutil.rmtree(output)
