"""The main job at several numbers of workers: on one city, and on cities that grow with them."""

import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhiscale.bench.harness import command
from uhiscale.bench.workloads import main_job
from uhiscale.errors import UhiscaleError
from uhiscale.report.tables import write_csv
from uhiscale.synthetic.city import write_city


class Timing(NamedTuple):
    scaling: str
    workers: int
    cells: int
    # Of the whole command, and of the step once the cluster is up.
    command_s: float
    step_s: float


def measure_scaling(
    counts: Sequence[int], size: int, output: Path, interface: str | None
) -> Iterator[str]:
    """Write `scaling.csv` and `scaling.png`. `size` is the city's at the fewest workers."""
    table, picture = output / "scaling.csv", output / "scaling.png"
    if table.exists() or picture.exists():
        raise UhiscaleError(f"{output} holds earlier results. Move them, or name another with -o.")
    output.mkdir(parents=True, exist_ok=True)
    timings: list[Timing] = []
    # Beside the results, where every node can see it.
    with tempfile.TemporaryDirectory(dir=output.absolute()) as folder:

        def timed(scaling: str, workers: int, side: int) -> Timing:
            city, results = Path(folder, "city"), Path(folder, "results")
            write_city(city, side, in_full=False)
            options = ["--workers", workers, *(["--interface", interface] if interface else [])]
            began = time.perf_counter()
            command("-m", "uhiscale", "run", study, "-o", results, *options, fresh=results)()
            seconds = time.perf_counter() - began
            steps = json.loads((results / "provenance.json").read_bytes())["steps"]
            return Timing(scaling, workers, side**2, seconds, steps["lcz"]["seconds"]["total"])

        # A first run compiles the kernels, and leaves the study that the others repeat.
        write_city(Path(folder, "city"), size, in_full=False)
        main_job(Path(folder, "city"), Path(folder, "first"), "--workers", 1)()
        study = Path(folder, "first", "study.yaml")
        sides = [("strong", n, size) for n in counts]
        sides += [("weak", n, round(size * (n / counts[0]) ** 0.5)) for n in counts[1:]]
        for scaling, workers, side in sides:
            timings.append(own := timed(scaling, workers, side))
            yield f"{scaling}, {workers} workers, {own.cells:,} cells: {own.command_s:.1f} s"
    timings.insert(len(counts), timings[0]._replace(scaling="weak"))
    write_csv([dict(zip(Timing._fields, zip(*timings, strict=True), strict=True))], table)
    _plot(timings[: len(counts)], timings[len(counts) :], picture)
    seconds = [own.command_s for own in timings[: len(counts)]]
    shared, serial = np.polyfit(1 / np.array(counts), seconds, 1)
    yield f"Fitted to Amdahl's law: {serial:.1f} s + {shared:.1f} s / workers. See {picture}"


def _plot(strong: Sequence[Timing], weak: Sequence[Timing], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    counts = np.array([own.workers for own in strong])
    for axes, timings, ideal in ((left, strong, counts / counts[0]), (right, weak, counts**0)):
        axes.plot(counts, ideal, "--", color="grey", label="ideal")
        for field, label in (("command_s", "whole command"), ("step_s", "without start-up")):
            seconds = np.array([getattr(own, field) for own in timings])
            axes.plot(counts, seconds[0] / seconds, "o-", label=label)
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, list(map(str, counts)))
        axes.set(xlabel="Workers", ylim=(0, None))
    left.set(title=f"Strong: {strong[0].cells:,} synthetic cells", ylabel="Speed-up")
    right.set(title=f"Weak: {weak[0].cells // counts[0]:,} cells a worker", ylabel="Efficiency")
    left.legend()
    figure.savefig(path, dpi=120)
