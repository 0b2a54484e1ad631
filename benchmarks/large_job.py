"""The main job at ten times Austin's area, against itself at Austin's."""

from collections.abc import Iterator
from functools import partial

from benchmarks.cases import AUSTIN_SIZE, WORK, Row, city
from benchmarks.main_job import CORES
from uhiscale.bench.harness import Contender, measure
from uhiscale.bench.workloads import main_job


def rows() -> Iterator[Row]:
    usual, large = (
        measure(Contender("uhiscale", partial(main_job, city(size), WORK / "large"), runs), CORES)
        for size, runs in ((AUSTIN_SIZE, 2), (round(AUSTIN_SIZE * 10**0.5), 1))
    )
    time, memory = large.seconds / usual.seconds, large.total_bytes / usual.total_bytes
    worker = large.largest_bytes / 2**30
    yield Row(
        "Scenes to LCZ GeoTIFF, 85 Mpx",
        large,
        "itself at 8.5 Mpx",
        usual,
        f"{time:.1f}× the time, {memory:.2f}× the memory, {worker:.2f} GiB a worker",
        "11×, 1.25×, 2 GiB",
        time <= 11 and memory <= 1.25 and worker <= 2,
    )
