"""Job scripts. Every path and name in them is quoted; only the profile's prologue is code."""

import math
import os
import re
import shlex
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from uhiscale.cluster.environment import WORKER_ENVIRONMENT
from uhiscale.cluster.resources import GIB, STATED_MEMORY
from uhiscale.cluster.site import Site

NODE_MODULE = "uhiscale.cluster.node"
_DRIVER_MEMORY = 4 * GIB


def worker_script(site: Site, name: str, access: Path, tag: str) -> str:
    """A job that starts workers on its nodes, for a driver elsewhere."""
    nodes = site.jobs if site.way == "allocation" else 1
    log = '"$SLURM_SUBMIT_DIR/workers-$SLURM_JOB_ID.log"'
    launcher = [shlex.join(srun(nodes, site.cores)), log] if site.way == "allocation" else []
    start = f'"$python" -m {NODE_MODULE} {shlex.join([str(access), tag])}'
    options = [
        f"--job-name={name}",
        "--output=workers-%j.log",
        "--open-mode=append",
        "--no-requeue",
    ]
    return _script(site, [*options, *_request(site, nodes)], [" ".join(["exec", *launcher, start])])


def driver_script(
    site: Site, name: str, runs: Sequence[tuple[Path, Path]], options: Sequence[str]
) -> str:
    """A job that runs a study into its output folder, or an array of them."""
    if site.way == "elastic":
        small = {"cores": 1, "memory": min(site.memory, _DRIVER_MEMORY), "gpus": None}
        small |= {"exclusive": False, "walltime": site.driver_walltime or site.walltime}  # type: ignore[dict-item]
        request = _request(site.model_copy(update=small), 1)
    else:
        request = _request(site, site.jobs)
    request += ["--requeue", "--open-mode=append"]
    studies, outputs = (shlex.join(map(str, paths)) for paths in zip(*runs, strict=True))
    if len(runs) == 1:
        request, body = ["--output=%j.log", *request], []
        arguments = f"{studies} -o {outputs}"
    else:
        # Elastic drivers could otherwise fill the cluster, and wait for workers that cannot start.
        at_once = site.array_limit or int(site.way == "elastic")
        limit = f"%{at_once}" if at_once else ""
        request = ["--output=%A_%a.log", f"--array=0-{len(runs) - 1}{limit}", *request]
        body = [f"studies=({studies})", f"outputs=({outputs})"]
        arguments = '"${studies[SLURM_ARRAY_TASK_ID]}" -o "${outputs[SLURM_ARRAY_TASK_ID]}"'
    body.append(f'exec "$python" -m uhiscale run {arguments} {shlex.join(["--requeue", *options])}')
    return _script(site, [f"--job-name={name}", *request], body)


def srun(nodes: int, cores: int | None) -> list[str]:
    """Starts one task on each node, with all that the job has there. A log and a command follow."""
    share = f"--cpus-per-task={cores}" if cores else "--whole"
    placing = [f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", share]
    # When one node fails the whole step ends, so that the driver sees it and starts another.
    ending = ["--overlap", "--kill-on-bad-exit=1", "--wait=0"]
    # As srun kills a step it may drop the failed task's last words, so each writes the log itself.
    logged = ["sh", "-c", 'exec "$@" >>"$0" 2>&1']
    return ["srun", *placing, *ending, "--cpu-bind=none", "--mpi=none", "--export=ALL", *logged]


def clock(duration: timedelta) -> str:
    hours, minutes = divmod(math.ceil(duration.total_seconds() / 60), 60)
    return f"{hours:02}:{minutes:02}:00"


def _request(site: Site, nodes: int) -> list[str]:
    megabytes = site.memory >> 20
    options = {
        "partition": site.partition,
        "account": site.account,
        "qos": site.qos,
        "time": clock(site.walltime),
        "nodes": nodes,
        "ntasks": nodes,
        "cpus-per-task": site.cores,
        "mem": site.memory_request == "node" and f"{megabytes}M",
        "mem-per-cpu": site.memory_request == "cpu" and f"{megabytes // site.cores}M",
        "gres": site.gpus not in (None, "0") and f"gpu:{str(site.gpus).removeprefix('gpu:')}",
    }
    given = [f"--{name}={value}" for name, value in options.items() if value]
    return [*given, *["--exclusive"] * site.exclusive, *site.options()]


def _script(site: Site, options: Sequence[str], body: Sequence[str]) -> str:
    # `module` is a function that only a login shell has.
    lines = ["#!/bin/bash -l" if site.modules else "#!/bin/bash"]
    lines += [*(f"#SBATCH {option}" for option in options), "", "set -e"]
    lines.append("""trap 'echo "Error: This line of the job script failed: $BASH_COMMAND"' ERR""")
    if site.prologue or site.python or site.scratch:
        lines.append(f"cd {shlex.quote(os.getcwd())}")
    if site.modules:
        lines.append(f"module load {shlex.join(' '.join(site.modules).split())}")
    lines += site.prologue
    lines.append("export " + " ".join(map("=".join, WORKER_ENVIRONMENT.items())))
    if site.memory_request == "none":
        lines.append(f"export {STATED_MEMORY}={site.memory >> 20}")
    if site.scratch:
        lines += [f"export TMPDIR={_with_variables(site.scratch)}", 'mkdir -p "$TMPDIR"']
    python = _with_variables(site.python) if site.python else shlex.quote(sys.executable)
    lines += [
        f"python={python}",
        "\"$python\" -c 'import uhiscale' || {",
        '    echo "Error: On $HOSTNAME, the Python $python is missing or lacks uhiscale." \\',
        '        "Set python, modules or prologue in the site profile."',
        "    exit 1",
        "}",
    ]
    return "\n".join([*lines, *body, ""])


def _with_variables(text: str) -> str:
    """Quoted so that the shell expands $NAME, ${NAME} and a leading ~, and nothing else."""
    parts = re.split(r"(\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\})", re.sub("^~(?=/|$)", "$HOME", text))
    return "".join(f'"{p}"' if index % 2 else shlex.quote(p) for index, p in enumerate(parts) if p)
