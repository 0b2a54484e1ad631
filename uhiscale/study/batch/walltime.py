"""Surviving a batch job's time limit."""

import math
import os
import signal
import time
from collections.abc import Callable

from uhiscale.cluster import slurm
from uhiscale.cluster.site import parse_duration
from uhiscale.errors import UhiscaleError
from uhiscale.study.status import Submission


class OutOfTimeError(UhiscaleError):
    """The job is near its limit, and has done work that the next one will keep."""


class Deadline:
    """Shortly before the job's limit, or on SIGUSR1 from a site that warns of preemption."""

    def __init__(self) -> None:
        if not (job := slurm.own_job()):
            raise UhiscaleError("--requeue works only inside a SLURM batch job.")
        self.job, self.moment = job.id, math.inf
        name, log = os.environ["SLURM_JOB_NAME"], slurm.log_of(job.id)
        self.submission = Submission(job=job.id, name=name, log=log, queued=time.time())
        if job.time_left[:1].isdigit():
            left = parse_duration(job.time_left).total_seconds()
            self.moment = time.monotonic() + left - min(max(left / 20, 10), 300)
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "moment", 0))

    def check(self, may_go_on: Callable[[], bool]) -> None:
        if time.monotonic() < self.moment:
            return
        if may_go_on():
            raise OutOfTimeError(
                f"Job {self.job} is near its time limit. It is requeued to resume."
            )
        raise UhiscaleError(
            f"Job {self.job} reached its time limit without finishing a single task, so it is not "
            "requeued. Raise the walltime, and submit it again."
        )

    def requeue(self) -> None:
        # SLURM answers by signalling this very process.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        slurm.requeue(self.job)
