"""Running the unfinished steps of a study on a cluster, each as soon as its inputs are there."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from uhiscale.cluster.base import Cluster
from uhiscale.errors import UhiscaleError
from uhiscale.raster.tasks import Supervision, supervision
from uhiscale.study.output import OutputFolder
from uhiscale.study.planning import PlannedStep
from uhiscale.study.progress import Reporter
from uhiscale.study.status import RunStatus, Stage

_TICK_S = 0.1


class _AbandonedError(Exception):
    """Another step has failed, or the run was interrupted."""


@dataclass
class Execution:
    """Each step waits for Dask in a thread, while the calling thread looks after the run."""

    folder: OutputFolder
    cluster: Cluster
    reporter: Reporter
    status: RunStatus
    # Called often. It raises to end the run.
    oversee: Callable[[], None]
    _stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, steps: Sequence[PlannedStep]) -> None:
        """The first failure stops every step. Finished tiles are kept for the next run."""
        # Time in the queue is no part of any step's. The cluster is asked for all it may need.
        layers = [step.plan.layer for step in steps if step.plan.work]
        while not self.cluster.has_workers():
            self._tick(sum(layer.extent.chunks if layer else 1 for layer in layers))
            time.sleep(_TICK_S)
        futures: dict[str, Future[None]] = {}
        with ThreadPoolExecutor(len(steps), "step") as threads:
            try:
                for step in steps:
                    inputs = [futures[name] for name in step.inputs]
                    futures[step.name] = threads.submit(self._when_ready, step, inputs)
                waiting = set(futures.values())
                while waiting:
                    self._tick(self.status.tasks_left)
                    done, waiting = wait(waiting, _TICK_S, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                self._stopping.set()

    def _tick(self, tasks: int) -> None:
        self.oversee()
        self.cluster.tend(tasks)
        self.status.write(self.folder.path)

    def _watch(self) -> None:
        if self._stopping.is_set():
            raise _AbandonedError

    def _when_ready(self, step: PlannedStep, inputs: list[Future[None]]) -> None:
        for future in inputs:
            future.result()
        self._watch()
        if step.plan.work and step.name not in self.status.finished_steps:
            self._run_step(step)
            self.status.finished_steps.append(step.name)

    def _run_step(self, step: PlannedStep) -> None:
        from distributed import KilledWorker

        began, starts, seconds = time.monotonic(), dict[str, float](), dict[str, float]()

        def progress(stage: str, done: int, total: int) -> None:
            now = time.monotonic()
            seconds[stage] = round(now - starts.setdefault(stage, now), 3)
            self.status.steps[step.name] = Stage(name=stage, done=done, total=total)
            self.reporter.advance(step.name, stage, done, total)

        if (results := self.folder.begin(step)) and step.plan.work:
            client, cores = self.cluster.client, self.cluster.cores
            peaks = {0}
            supervision.set(
                Supervision(client, cores, progress, results.scratch, self._watch, peaks.add)
            )
            try:
                step.plan.work(results)
            except KilledWorker as error:
                raise UhiscaleError(
                    f"Workers kept dying on one task of the step {step.name!r}. Give each more "
                    "memory (or use fewer, with --workers), or give their jobs a longer walltime."
                ) from error
            seconds = {"total": round(time.monotonic() - began, 3), **seconds}
            self.folder.finish(step, results, seconds, max(peaks))
        self.folder.publish(step)
