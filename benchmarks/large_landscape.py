"""Landscape metrics of Houston mirrored to 400 million cells."""

import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import rasterio

from benchmarks.cases import WORK, Row
from benchmarks.landscape import HOUSTON
from uhiscale.bench.harness import Contender, command, measure


def rows() -> Iterator[Row]:
    path, side = WORK / "houston-400M.tif", 20_000
    if not path.exists():
        with rasterio.open(HOUSTON) as file:
            cells, profile = file.read(1), {**file.profile, "width": side, "height": side}
        with rasterio.open(path, "w", **profile) as file:
            file.write(np.pad(cells, [(0, side - n) for n in cells.shape], "symmetric"), 1)
    output = WORK / "metrics"
    for case, options in (
        ("Whole landscape, every metric and the patch table", []),
        ("Moving SHDI, ED and NP, 33 × 33", ["--window", 990, "--metrics", "SHDI,ED,NP"]),
    ):
        arguments = ["-m", "uhiscale", "metrics", path, *options, "-o", output]
        own = measure(Contender(case, partial(command, *arguments, fresh=output), runs=1), 2)
        largest = own.largest_bytes / 2**30
        yield Row(
            f"{case}, 400 Mpx, 2 cores",
            own,
            "",
            None,
            f"{largest:.2f} GiB a process",
            "2 GiB",
            largest <= 2,
        )
    shutil.rmtree(output)
