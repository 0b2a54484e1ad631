"""Running the unfinished steps of a study on a cluster, each as soon as its inputs are there."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from uhiscale.errors import UhiscaleError
from uhiscale.raster.tasks import Supervision, supervision
from uhiscale.study.output import OutputFolder
from uhiscale.study.planning import PlannedStep
from uhiscale.study.progress import Reporter

if TYPE_CHECKING:
    from distributed import Client


class _AbandonedError(Exception):
    """Another step has failed, or the run was interrupted."""


def execute(
    steps: Sequence[PlannedStep],
    pending: Sequence[str],
    folder: OutputFolder,
    client: "Client",
    reporter: Reporter,
) -> None:
    """The first failure stops every step. Finished tiles are kept for the next run."""
    stopping = threading.Event()
    futures: dict[str, Future[None]] = {}

    def watch() -> None:
        if stopping.is_set():
            raise _AbandonedError

    def when_ready(step: PlannedStep, inputs: list[Future[None]]) -> None:
        for future in inputs:
            future.result()
        watch()
        if step.name in pending:
            _run_step(step, folder, Supervision(client, watch=watch), reporter)

    with ThreadPoolExecutor(len(steps), "step") as threads:
        try:
            for step in steps:
                inputs = [futures[name] for name in step.inputs]
                futures[step.name] = threads.submit(when_ready, step, inputs)
            for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stopping.set()


def _run_step(
    step: PlannedStep, folder: OutputFolder, base: Supervision, reporter: Reporter
) -> None:
    from distributed import KilledWorker

    began, stages, seconds = time.monotonic(), dict[str, float](), dict[str, float]()

    def progress(stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        seconds[stage] = round(now - stages.setdefault(stage, now), 3)
        reporter.advance(step.name, stage, done, total)

    if (results := folder.begin(step)) and step.plan.work:
        supervision.set(Supervision(base.client, progress, results.scratch, base.watch))
        try:
            step.plan.work(results)
        except KilledWorker as error:
            raise UhiscaleError(
                f"Workers kept dying on one task of the step {step.name!r}, most likely for lack "
                "of memory. Give each more memory, or use fewer with --workers."
            ) from error
        folder.finish(step, results, {"total": round(time.monotonic() - began, 3), **seconds})
    folder.publish(step)
