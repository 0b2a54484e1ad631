"""The cores and memory that this process is allowed."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

GIB = 1 << 30
LEAST_WORKER_MEMORY = GIB
# In MiB, for jobs that ask for no memory: SLURM's variables then hold a meaningless default.
STATED_MEMORY = "UHISCALE_MEMORY_MIB"


class Allowance(NamedTuple):
    cores: int
    memory: int

    @property
    def workers(self) -> int:
        """One for each core, as far as memory goes."""
        return max(min(self.cores, self.memory // LEAST_WORKER_MEMORY), 1)


def allowance(environment: Mapping[str, str] = os.environ, root: Path = Path("/")) -> Allowance:
    """The tightest of the machine, the affinity mask, every enclosing cgroup and SLURM's grant."""
    from dask.system import cpu_count

    cores, memory = [cpu_count()], [psutil.virtual_memory().total]
    # Dask reads only one of the cgroups, and none of SLURM's variables.
    for group in _cgroups(root):
        match _words(group / "cpu.max"):
            case [quota, period] if quota.isdigit():
                cores.append(math.ceil(int(quota) / int(period)))
        for name in ("memory.max", "memory.limit_in_bytes"):
            memory += [int(word) for word in _words(group / name) if word.isdigit()]

    on_node = granted_cores(environment)
    megabytes = (
        _granted("MEM_PER_NODE", environment) or _granted("MEM_PER_CPU", environment) * on_node
    )
    megabytes = int(environment.get(STATED_MEMORY, megabytes))
    return Allowance(
        min(filter(None, [*cores, on_node])), min(filter(None, [*memory, megabytes << 20]))
    )


def granted_cores(environment: Mapping[str, str] = os.environ) -> int:
    """The CPUs that SLURM gives this process on its node; 0 outside a job.

    A whole node may come with hyperthreads, so what was asked for each task counts first.
    """
    # A batch script has all its node's tasks to itself. One task of `srun` has only its own.
    tasks = 1 if "SLURM_STEP_ID" in environment else _granted("TASKS_PER_NODE", environment) or 1
    return _granted("CPUS_PER_TASK", environment) * tasks or _granted("CPUS_ON_NODE", environment)


def _granted(name: str, environment: Mapping[str, str]) -> int:
    """The first number of a variable, which may go on like 4(x2),3."""
    return int(re.split(r"\D", f"0{environment.get(f'SLURM_{name}', '')}")[0])


def _cgroups(root: Path) -> Iterator[Path]:
    for line in _words(root / "proc/self/cgroup"):
        controller, _, path = line.partition(":")[2].partition(":")
        if controller in ("", "memory"):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controller / part for part in (own, *own.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
