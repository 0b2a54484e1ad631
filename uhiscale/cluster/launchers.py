"""The two ways to start workers under SLURM: as jobs, or as a step of the driver's own job."""

import asyncio
import itertools
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uhiscale.cluster import slurm
from uhiscale.cluster.jobqueue import SLURMCluster, SLURMJob
from uhiscale.cluster.resources import granted_cores
from uhiscale.cluster.scripts import NODE_MODULE, srun
from uhiscale.cluster.slurm import Job
from uhiscale.errors import UhiscaleError


class WorkerJob(SLURMJob):  # type: ignore[misc]
    """Queued by `submit`. It keeps the refusal that `SLURMCluster` would only log."""

    def __init__(
        self, scheduler: str, name: str, submit: Callable[[str], str], **options: Any
    ) -> None:
        super().__init__(scheduler, name, **options)
        self.submit = submit
        self.refusal: UhiscaleError | None = None

    async def _submit_job(self, _file: str) -> str:
        try:
            return await asyncio.to_thread(self.submit, self.name)
        except UhiscaleError as error:
            self.refusal = error
            return "0"

    async def _close_job(self, *_: object) -> None:
        """`BatchJobs` cancels, in one call and without holding up the scheduler's loop."""


class BatchJobs:
    """Worker jobs of a `SLURMCluster`, all of one name."""

    def __init__(self, cluster: SLURMCluster, name: str, logs: Path) -> None:
        self.cluster, self.name, self.logs = cluster, name, logs

    def launch(self) -> str:
        before = set(self.cluster.worker_spec)
        self.cluster.scale(jobs=len(before) + 1)
        self.cluster.sync(self._settled)
        [tag] = set(self.cluster.worker_spec) - before
        if refusal := self.cluster.workers[tag].refusal:
            self.cluster.sync(self.cluster.scale_down, [tag])
            raise refusal
        return str(tag)

    async def _settled(self) -> None:
        await self.cluster

    def stop(self, tag: str) -> None:
        slurm.cancel([self.cluster.workers[tag].job_id])
        self.cluster.sync(self.cluster.scale_down, [tag])

    def jobs(self) -> dict[str, Job]:
        known = {job.id: job for job in slurm.jobs_named(self.name)}
        return {
            tag: known.get(own.job_id, Job(own.job_id, "FAILED", "no longer in the queue"))
            for tag, own in self.cluster.workers.items()
        }

    def log(self, tag: str) -> Path:
        return self.logs / f"workers-{self.cluster.workers[tag].job_id}.log"


class JobSteps:
    """Workers on the nodes of the job that this process runs in."""

    def __init__(self, nodes: int, access: Path, logs: Path) -> None:
        self.nodes, self.access, self.logs = nodes, access, logs
        self.numbers = itertools.count()
        self.steps: dict[str, subprocess.Popen[bytes]] = {}

    def launch(self) -> str:
        tag = f"{slurm.own_job_id()}.{next(self.numbers)}"
        cores = granted_cores() if "SLURM_CPUS_PER_TASK" in os.environ else None
        command = [
            *srun(self.nodes, cores),
            str(self.log(tag)),
            sys.executable,
            "-m",
            NODE_MODULE,
            str(self.access),
            tag,
        ]
        self.logs.mkdir(exist_ok=True)
        with self.log(tag).open("ab") as log:
            self.steps[tag] = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        return tag

    def stop(self, tag: str) -> None:
        step = self.steps.pop(tag)
        step.terminate()
        step.wait()

    def jobs(self) -> dict[str, Job]:
        states = {None: "RUNNING", 0: "COMPLETED"}
        return {tag: Job(tag, states.get(own.poll(), "FAILED")) for tag, own in self.steps.items()}

    def log(self, tag: str) -> Path:
        return self.logs / f"workers-{tag}.log"
