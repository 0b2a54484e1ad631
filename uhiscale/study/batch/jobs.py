"""Finding out what has become of a run, following it, and cancelling it."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from uhiscale.cluster import slurm
from uhiscale.cluster.base import job_name, logs_of
from uhiscale.cluster.slurm import Job
from uhiscale.errors import UhiscaleError
from uhiscale.study.status import STATE_FOLDER, RunStatus, Submission, cancel_request

_CANCEL_PATIENCE_S = 90
_LONGEST_POLL_S = 30
_CAUSES = {
    "TIMEOUT": "It ran out of time.",
    "OUT_OF_MEMORY": "It ran out of memory. Raise `memory` in the site profile.",
    "NODE_FAIL": "Its node failed.",
}


@dataclass(frozen=True)
class Inspection:
    output: Path
    # Each only if it concerns the latest attempt.
    run: RunStatus | None
    submission: Submission | None
    driver: Job | None
    workers: list[Job]

    @property
    def is_active(self) -> bool:
        if self.submission:
            return bool(self.driver and not self.driver.has_ended)
        return bool(self.run and self.run.is_alive)

    @property
    def has_finished(self) -> bool:
        return bool(self.run and self.run.outcome == "finished")

    @property
    def headline(self) -> str:
        if self.has_finished:
            return f"Finished. The report is {self.output / 'report.html'}"
        if self.is_active:
            queued = [job for job in (self.driver, *self.workers) if job and job.state == "PENDING"]
            is_working = any(job.state == "RUNNING" for job in self.workers)
            return "Waiting in the queue." if queued and not is_working else "Running."
        if self.run and self.run.outcome == "failed":
            return f"Failed: {self.run.cause}"
        state = self.driver.state if self.driver else ""
        is_stopped = self.run and self.run.outcome == "stopped" and state in ("", "FAILED")
        if is_stopped or state == "CANCELLED" or cancel_request(self.output).exists():
            return "Cancelled. Run or submit it again to resume."
        if not (self.run or state in _CAUSES):
            return "Failed: Its job ended before the study began."
        return f"Failed: {_CAUSES.get(state, 'It was killed.')} Run or submit it again to resume."

    def lines(self) -> Iterator[str]:
        yield self.headline
        if self.submission:
            yield f"Driver {self.driver or f'job {self.submission.job}: no longer in the queue'}"
        yield from (f"Worker {job}" for job in self.workers if not job.has_ended)
        for name, stage in self.run.steps.items() if self.run else ():
            if self.run and name in self.run.finished_steps:
                yield f"{name}: done"
            else:
                yield f"{name}: {f'{stage.name}: {stage.done}/{stage.total}' if stage else 'to do'}"
        # A failure that the run recorded already quotes the log that explains it.
        if (
            self.submission
            and self.headline.startswith("Failed")
            and not (self.run and self.run.cause)
        ):
            yield slurm.log_excerpt(self.submission.log)
        elif self.submission:
            yield f"Log: {self.submission.log}"


def outputs_in(folder: Path) -> list[Path]:
    """The folder itself if it has been run into, and those of an array's studies in it."""
    folder = folder.absolute()
    found = [folder] * (folder / STATE_FOLDER).is_dir()
    found += sorted(state.parent for state in folder.glob(f"*/{STATE_FOLDER}"))
    if not found:
        raise UhiscaleError(f"No study has been run or submitted into {folder}.")
    return found


def inspect(output: Path, queue: Callable[[str], list[Job]] = slurm.jobs_named) -> Inspection:
    submission, driver = Submission.of(output), None
    # Results may have been copied to a machine with no SLURM.
    if submission and shutil.which("squeue"):
        driver = next((job for job in queue(submission.name) if job.id == submission.job), None)
    # Read after the queue, so that a job seen to have ended has had its last word.
    run = RunStatus.of(output)
    if run and submission and run.job != submission.job:
        if run.began > submission.queued and (driver is None or driver.has_ended):
            submission = driver = None
        else:
            run = None
    has_workers = run and run.has_worker_jobs and run.outcome != "finished"
    workers = queue(job_name(output / STATE_FOLDER, "workers")) if has_workers else []
    return Inspection(output, run, submission, driver, workers)


def inspect_all(outputs: Sequence[Path]) -> list[Inspection]:
    """An array's studies share one question to SLURM."""
    queue = cache(slurm.jobs_named)
    return [inspect(output, queue) for output in outputs]


def follow(outputs: Sequence[Path], say: Callable[[str], None]) -> list[Inspection]:
    """Report each change until no study is waiting or running."""
    shown, began = dict[Path, str](), time.monotonic()
    while True:
        found = inspect_all(outputs)
        if not any(own.is_active for own in found):
            return found
        for own in found:
            text = " | ".join(line for line in own.lines() if not line.startswith("Log"))
            if shown.get(own.output) != text:
                say(f"{own.output.name}: {text}")
                shown[own.output] = text
        time.sleep(min(0.5 + (time.monotonic() - began) / 20, _LONGEST_POLL_S))


def cancel(outputs: Sequence[Path]) -> int:
    """Stop the runs and all their jobs, wait until they are gone, and say how many there were."""
    deadline, stopped = time.monotonic() + _CANCEL_PATIENCE_S, len(outputs := _still_there(outputs))
    while outputs:
        if time.monotonic() > deadline:
            raise UhiscaleError(f"The run in {outputs[0]} has been told to stop, but has not yet.")
        time.sleep(0.5)
        outputs = _still_there(outputs)
    return stopped


def _still_there(outputs: Sequence[Path]) -> list[Path]:
    """Tell what is left of some runs to stop, and list them."""
    jobs, active = [], []
    for own in inspect_all(outputs):
        # By name as well, for jobs whose ID was lost with a driver or a `submit` that was killed.
        state = own.output / STATE_FOLDER
        roles = ("study", "workers") if logs_of(state).exists() else ()
        named = [job for role in roles for job in slurm.jobs_named(job_name(state, role))]
        live = [job.id for job in (own.driver, *named) if job and not job.has_ended]
        if live or own.is_active:
            cancel_request(own.output).touch()
            jobs += live
            active.append(own.output)
    slurm.cancel(jobs)
    return active
