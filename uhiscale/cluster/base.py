"""What a study asks of a cluster, and what it gets."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from uhiscale.cluster import slurm

if TYPE_CHECKING:
    from distributed import Client

    from uhiscale.cluster.site import Site


@dataclass(frozen=True)
class Placement:
    """Where a study's work is to run. By default, on all that this process is allowed."""

    client: "Client | None" = None
    site: "Site | None" = None
    workers: int | None = None
    interface: str | None = None
    dashboard: bool = False


@dataclass(frozen=True)
class Cluster:
    client: "Client"
    # The tasks that can run at once, when it is at full size.
    cores: int
    # Called often with the number of unfinished tasks. Raises if there can be no workers.
    tend: Callable[[int], None] = lambda _: None
    has_workers: Callable[[], bool] = lambda: True
    is_only_queued: Callable[[], bool] = lambda: False


def job_name(state: Path, role: str) -> str:
    """The name by which an output folder's jobs are found again, whatever became of its driver."""
    return f"uhiscale-{role}-{hashlib.sha256(os.fsencode(state.resolve())).hexdigest()[:8]}"


def cancel_workers(state: Path, say: Callable[[str], None]) -> None:
    """Cancel a folder's worker jobs. That SLURM is out of reach must not fail the run."""
    try:
        slurm.cancel_named(job_name(state, "workers"))
    except slurm.SlurmError as error:
        say(f"warning: Worker jobs may be left. Run uhiscale cancel on {state.parent}. {error}")


def logs_of(state: Path) -> Path:
    return state / "logs"
