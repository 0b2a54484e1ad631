"""Scaling: more workers, SLURM against local, a megaregion's graphs, and 150 million cells."""

import json
import logging
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import dask
import rasterio
from distributed import Client, LocalCluster

from benchmarks.cases import AUSTIN_SIZE, WORK, Row, city, race, require
from uhiscale.bench.harness import Contender, command, measure
from uhiscale.bench.workloads import main_job
from uhiscale.cluster.base import Placement
from uhiscale.cluster.local import local_cluster
from uhiscale.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS
from uhiscale.lcz.features import Derivation, lcz_features
from uhiscale.lcz.legend import LCZ_BAND
from uhiscale.learn.classified import Classified
from uhiscale.learn.model_file import load_model
from uhiscale.raster.store import write_store
from uhiscale.raster.tasks import Supervision, map_tasks, supervision
from uhiscale.study.runner import plan_file

ONE, TWO = WORK / "one-worker", WORK / "two-workers"
MEGAREGION_SIZE = 31_623
EMPTY_TASKS = 5000


def same_map(first: Path, second: Path) -> str:
    maps = [(folder / "lcz.tif").read_bytes() for folder in (first, second)]
    return require(maps[0] == maps[1], "identical")


def stages(output: Path) -> dict[str, float]:
    return json.loads((output / "provenance.json").read_bytes())["steps"]["lcz"]["seconds"]


def megaregion(austin: Path) -> Path:
    """Austin's study over files of a billion cells, which are sparse: planning reads no cells."""
    folder = WORK / "megaregion"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(austin, folder, ignore=shutil.ignore_patterns("*.tif", "*.TIF"))
    for path in austin.rglob("*.[tT][iI][fF]"):
        with rasterio.open(path) as file:
            profile = {**file.profile, "width": MEGAREGION_SIZE, "height": MEGAREGION_SIZE}
        rasterio.open(folder / path.relative_to(austin), "w", sparse_ok=True, **profile).close()
    study = (TWO / "study.yaml").read_text().replace(str(austin), str(folder))
    (folder / "study.yaml").write_text(re.sub("(?m)^output: .*", "output: results", study))
    return folder / "study.yaml"


def plan_and_submit(study: Path) -> Callable[[], int]:
    """Until a scheduler with no workers holds every task of the map."""

    def work() -> int:
        with (
            dask.config.set(DASK_SETTINGS),
            LocalCluster(
                n_workers=0,
                processes=False,
                dashboard_address=HTTP_ADDRESS,
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            planned = plan_file(study)
            layers = {step.name: step.plan.layer for step in planned.steps[:-1] if step.plan.layer}
            features = lcz_features(layers, planned.area.grid, Derivation(), names_only=True).layer
            layer = Classified(features, load_model(TWO / "lcz/model.npz"), LCZ_BAND)
            held = threading.Event()

            def watch() -> None:
                if len(cluster.scheduler.tasks) > layer.extent.chunks:
                    held.set()
                    raise InterruptedError

            supervision.set(Supervision(client, 1000, watch=watch))
            with suppress(InterruptedError):
                write_store(layer, planned.output / "lcz.zarr", "")
            require(held.is_set(), "the graph reached the scheduler")
        return layer.extent.chunks

    return work


def driver_seconds_per_task() -> Callable[[], float]:
    def work() -> float:
        with local_cluster(Placement(workers=2), print) as cluster:
            supervision.set(Supervision(cluster.client))
            began = time.process_time()
            map_tasks("", max, 0, range(EMPTY_TASKS))
            return (time.process_time() - began) / EMPTY_TASKS

    return work


def through_slurm(mode: str) -> Row:
    site, output = WORK / "site.yaml", WORK / "slurm"
    jobs = 1 if mode == "node" else 2
    site.write_text(
        f"{{mode: {mode}, jobs: {jobs}, cores: {2 // jobs}, memory: 4GiB, interface: lo}}"
    )
    seconds: dict[Path, list[float]] = {output: [], WORK / "local": []}
    for _ in range(2):
        verbs = ["submit", "--site", str(site), "--wait"], ["run"]
        for folder, verb in zip(seconds, verbs, strict=True):
            command("-m", "uhiscale", *verb, TWO / "study.yaml", "-o", folder, fresh=folder)()
            seconds[folder].append(stages(folder)["total"])
    queued, local = map(min, seconds.values())
    result = f"{queued:.1f} s against {local:.1f} s, {same_map(*seconds)}"
    return Row(
        f"The step through SLURM, `{mode}`", None, "", None, result, "+10 %", queued <= 1.1 * local
    )


def rows() -> Iterator[Row]:
    austin = city(AUSTIN_SIZE)
    one, two = (partial(main_job, austin, out, "--workers", n) for n, out in ((1, ONE), (2, TWO)))
    both = race(
        "Austin's size, 2 workers, whole command",
        Contender("uhiscale", two, runs=2),
        Contender("1 worker", one, runs=2),
        lambda *_: same_map(ONE, TWO),
        target=1.8,
        cores=2,
    )
    yield both
    alone = measure(Contender("", partial(main_job, austin, WORK / "one-core"), runs=2), 1)
    ratio = alone.seconds / both.ours.seconds if both.ours else 0
    case = "The same, against 1 worker with its driver on one core"
    yield Row(case, both.ours, "1 core", alone, f"{ratio:.2f}×", "1.8×", ratio >= 1.8)
    gain = stages(ONE)["total"] / stages(TWO)["total"]
    result = f"{gain:.2f}×: {stages(TWO)['total']:.1f} s against {stages(ONE)['total']:.1f} s"
    yield Row("2 workers against 1, without start-up", None, "", None, result, "1.8×", gain >= 1.8)
    if "SLURM_CONF" in os.environ:
        yield from map(through_slurm, ("node", "allocation", "elastic"))

    planning = measure(Contender("", partial(plan_and_submit, megaregion(austin)), runs=1), 2)
    met = planning.seconds <= 10 and planning.largest_bytes <= 2**30
    case = "Plan a billion cells and build the map's graph"
    yield Row(case, planning, "", None, f"{planning.answer:,} tasks", "10 s, 1 GiB", met)
    cost = measure(Contender("", driver_seconds_per_task, runs=1), 2).answer
    yield Row("Driver and scheduler, each task", None, "", None, f"{1000 * cost:.2f} ms", "", True)

    large = measure(Contender("", partial(main_job, city(12_248), WORK / "large"), runs=1), 2)
    worker = large.largest_bytes / 2**30
    yield Row(
        "150 Mpx on two cores", large, "", None, f"{worker:.2f} GiB a worker", "2 GiB", worker <= 2
    )
