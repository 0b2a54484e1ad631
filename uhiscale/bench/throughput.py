"""What this machine does in a second."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from uhiscale.bench import workloads
from uhiscale.bench.harness import Contender, measure
from uhiscale.cluster.resources import allowance
from uhiscale.synthetic.city import write_city


def measure_throughput(size: int, workers: int | None) -> Iterator[tuple[str, float]]:
    """Each workload's name, and its millions of cells a second on a synthetic city."""
    workers = workers or allowance().workers
    with tempfile.TemporaryDirectory(prefix="uhiscale-bench-") as folder:
        city = Path(folder, "city")
        write_city(city, size, in_full=False)
        job = partial(workloads.main_job, city, Path(folder, "out"), "--workers", workers)
        for name, prepare, cores in (
            (
                "read, calibrate and mask 27 bands, one core",
                partial(workloads.read_scenes, city),
                1,
            ),
            (
                "focal mean, std and max, 33 × 33, one core",
                partial(workloads.focal_statistics, city),
                1,
            ),
            ("predict with 100 trees, one core", partial(workloads.forest_prediction, city), 1),
            (f"scenes to LCZ map, the whole command, --workers {workers}", job, workers),
        ):
            yield name, size**2 / 1e6 / measure(Contender(name, prepare, runs=2), cores).seconds
