"""SLURM's commands."""

import getpass
import logging
import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from uhiscale.errors import UhiscaleError

# For a controller that is too busy to answer, as shared ones often are for a while.
_PATIENCE_S = 300
_BUSY = re.compile("timed out|unable to contact|try again|zero bytes|temporarily", re.IGNORECASE)
_FIRST_LINES, _LAST_LINES, _LOG_BYTES = 5, 15, 8000
_ENDED = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL"),
    *("BOOT_FAIL", "DEADLINE", "PREEMPTED", "REVOKED"),
)
# A site may set these for its users. They hold wherever the script is silent.
_DEFAULTS = ("account", "partition", "qos", "reservation", "constraint")
_CONFIGURATION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


class Job(NamedTuple):
    id: str
    state: str
    reason: str = ""
    time_left: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    def __str__(self) -> str:
        has_reason = self.reason not in ("", "None") and self.state in ("PENDING", "FAILED")
        why = f" ({self.reason})" if has_reason else ""
        return f"job {self.id}: {self.state.lower().replace('pending', 'waiting')}{why}"


class SlurmError(UhiscaleError):
    """A command of SLURM's is missing, or has refused."""


def submit(script: str, logs: Path) -> str:
    """Queue a script whose log goes to the folder `logs`, and return the job's ID."""
    if "\\" in str(logs):
        raise UhiscaleError(f"SLURM cannot write a log under {logs}, for the backslash in it.")
    logs.mkdir(parents=True, exist_ok=True)
    # SLURM reads a % anywhere in the log's path as a field, the working folder's part included.
    pattern = re.findall("#SBATCH --output=(.*)", script)[0]
    log = f"--output={str(logs).replace('%', '%%')}/{pattern}"
    reply = _sbatch(script, ["--parsable", log], logs).stdout
    return reply.strip().splitlines()[-1].partition(";")[0]


def verdict(script: str) -> str:
    """What SLURM would do with a script. Raises if it would refuse it."""
    reply = _sbatch(script, ["--test-only"], None).stderr.strip()
    start = re.search(r"to start at (\S+)", reply)
    return f"accepted, to start at about {start[1]}" if start else f"accepted: {reply}"


def jobs_named(name: str) -> list[Job]:
    """The user's jobs of a name, those that ended lately included."""
    return _squeue(f"--name={name}", f"--user={getpass.getuser()}")


def own_job() -> Job | None:
    """The job that this process runs in."""
    job_id = own_job_id()
    return next(iter(_squeue(f"--jobs={job_id}")), None) if job_id else None


def log_of(job_id: str) -> Path:
    found = re.search(r"(?m)^\s*StdOut=(.*)$", _call(["scontrol", "show", "job", job_id]).stdout)
    return Path(found[1] if found else os.devnull)


def own_job_id() -> str | None:
    # The plain ID of an array's last element stands for the whole array.
    if "SLURM_ARRAY_TASK_ID" in os.environ:
        return "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ)
    return os.environ.get("SLURM_JOB_ID")


def cancel(job_ids: Sequence[str]) -> None:
    if job_ids:
        _call(["scancel", "--quiet", *job_ids])


def cancel_named(name: str) -> None:
    _call(["scancel", "--quiet", f"--name={name}", f"--user={getpass.getuser()}"])


def requeue(job_id: str) -> None:
    _call(["scontrol", "requeue", job_id])


def log_excerpt(path: Path) -> str:
    """The last lines of a log, to follow a message.

    Its first lines come too: once one node has failed, the others fill the end as they are killed.
    """
    if not path.is_file():
        return f"It left no log at {path}. Can the nodes write there?"
    with path.open("rb") as file:
        start = file.read(_LOG_BYTES)
        file.seek(max(path.stat().st_size - _LOG_BYTES, len(start)))
        lines = (start + file.read()).decode(errors="replace").splitlines()
    if len(lines) > _FIRST_LINES + _LAST_LINES:
        lines[_FIRST_LINES:-_LAST_LINES] = ["..."]
    return "\n    ".join([f"From {path}:", *lines]) if lines else f"{path} is empty."


def _squeue(*filters: str) -> list[Job]:
    options = ["--noheader", "--array", "--all", "--states=all", "--format=%i|%T|%r|%L"]
    lines = _call(["squeue", *options, *filters]).stdout.splitlines()
    return [Job(*line.split("|")) for line in lines if line.count("|") == 3]


def _sbatch(
    script: str, options: list[str], folder: Path | None
) -> subprocess.CompletedProcess[str]:
    kept = [f"SBATCH_{name.upper()}" for name in _DEFAULTS if f"#SBATCH --{name}=" not in script]
    return _call(["sbatch", *options], script, folder, kept)


def _call(
    command: list[str], text: str = "", folder: Path | None = None, kept: Sequence[str] = ()
) -> subprocess.CompletedProcess[str]:
    # Such variables override a script's options, filter the queue, or describe an enclosing job.
    foreign = ("SBATCH_", "SLURM_", "SRUN_", "SQUEUE_", "SCANCEL_")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(foreign) or name in (*kept, *_CONFIGURATION)
    }
    deadline, pause = time.monotonic() + _PATIENCE_S, 1
    while True:
        try:
            ended = subprocess.run(
                command,
                input=text,
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                timeout=_PATIENCE_S,
                # Out of reach of Ctrl-C, which must not cut short the cancelling that it causes.
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise SlurmError(f"There is no {command[0]} here. Run this on a login node.") from error
        except subprocess.TimeoutExpired as error:
            raise SlurmError(f"{command[0]} gave no answer in {_PATIENCE_S} s.") from error
        if not ended.returncode:
            return ended
        reply = " ".join((ended.stderr or ended.stdout).split())
        if not _BUSY.search(reply) or time.monotonic() > deadline:
            raise SlurmError(f"{command[0]} refused: {reply}")
        logging.getLogger(__name__).warning("SLURM is busy; trying again. %s", reply)
        time.sleep(pause)
        pause = min(2 * pause, 30)
