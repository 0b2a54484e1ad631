"""What a run writes down about itself, for `status` to read from any machine."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeVar

import psutil
from pydantic import BaseModel, Field, ValidationError

from uhiscale.atomic import write_text
from uhiscale.cluster.slurm import own_job_id

STATE_FOLDER = ".uhiscale"
_WRITE_INTERVAL_S = 1
_SILENCE_OF_THE_DEAD_S = 300

Outcome = Literal["running", "finished", "failed", "stopped", "requeued"]
Own = TypeVar("Own", bound=BaseModel)


class Stage(BaseModel):
    name: str
    done: int
    total: int


class RunStatus(BaseModel):
    format: int = 1
    outcome: Outcome = "running"
    # Why it failed or stopped.
    cause: str = ""
    host: str = Field(default_factory=socket.gethostname)
    process: int = Field(default_factory=os.getpid)
    job: str | None = Field(default_factory=own_job_id)
    began: float = Field(default_factory=time.time)
    updated: float = 0
    has_worker_jobs: bool = False
    # The latest stage of each step; None before it starts.
    steps: dict[str, Stage | None] = {}
    finished_steps: list[str] = []

    @classmethod
    def of(cls, output: Path) -> Self | None:
        return read_record(cls, output / STATE_FOLDER / "status.json")

    @property
    def tasks_left(self) -> int:
        return sum(stage.total - stage.done for stage in self.steps.values() if stage)

    @property
    def is_alive(self) -> bool:
        if self.outcome != "running":
            return False
        if self.host != socket.gethostname():
            return time.time() - self.updated < _SILENCE_OF_THE_DEAD_S
        with suppress(psutil.Error):
            process = psutil.Process(self.process)
            return process.create_time() < self.began + 2 and process.status() != "zombie"
        return False

    def write(self, output: Path, *, at_once: bool = False) -> None:
        if at_once or time.time() - self.updated >= _WRITE_INTERVAL_S:
            self.updated = time.time()
            # On a full disk, the error that matters is the step's own.
            with suppress(OSError):
                write_text(output / STATE_FOLDER / "status.json", self.model_dump_json())


class Submission(BaseModel):
    """The batch job that was last queued for an output folder."""

    format: int = 1
    job: str
    name: str
    log: Path
    queued: float

    @classmethod
    def of(cls, output: Path) -> Self | None:
        return read_record(cls, output / STATE_FOLDER / "submission.json")

    def write(self, output: Path) -> None:
        write_text(output / STATE_FOLDER / "submission.json", self.model_dump_json())


def cancel_request(output: Path) -> Path:
    """While this file exists, a run on any machine stops."""
    return output / STATE_FOLDER / "cancel"


def read_record(kind: type[Own], path: Path) -> Own | None:
    try:
        return kind.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None
