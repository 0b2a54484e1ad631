"""The workers of one node. Usage: python -m uhiscale.cluster.node ACCESS_FOLDER TAG"""

import asyncio
import logging
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any, Self

from uhiscale.cluster.access import SCHEDULER_FILE, read_invitation, security_of
from uhiscale.cluster.forking import starting_workers, warm_up
from uhiscale.cluster.network import check_interface
from uhiscale.cluster.resources import allowance
from uhiscale.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, WORKER_OPTIONS
from uhiscale.errors import UhiscaleError

_CONNECT_TIMEOUT_S = 30


class NodeWorkers:
    """What `SLURMRunner` takes for one worker: a process for each core, restarted if it dies."""

    def __init__(
        self, name: int, tag: str, count: int, scheduler_file: Path, **options: Any
    ) -> None:
        from distributed import Nanny

        self.nannies = [
            Nanny(name=f"{tag}/{name}/{number}", scheduler_file=str(scheduler_file), **options)
            for number in range(count)
        ]

    async def __aenter__(self) -> Self:
        await asyncio.gather(*(nanny.start() for nanny in self.nannies))
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(nanny.close() for nanny in self.nannies))

    async def finished(self) -> None:
        await asyncio.gather(*(nanny.finished() for nanny in self.nannies))


def serve(folder: Path, tag: str) -> None:
    """Work for the scheduler until it closes or is lost."""
    invitation = read_invitation(folder)
    warm_up()

    from uhiscale.cluster.jobqueue import SLURMRunner

    check_interface(invitation["interface"])
    _check_reachable(invitation["address"])
    wanted = invitation["workers"]
    rank, nodes = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
    count = len(range(rank, wanted, nodes)) if wanted else allowance().workers
    print(f"{socket.gethostname()}: {count} workers for {invitation['address']}", flush=True)
    # The runner ends by interrupting its own process, and reads braces in a path as fields.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    scheduler_file = str(folder / SCHEDULER_FILE).replace("{", "{{").replace("}", "}}")
    logging.getLogger("distributed").setLevel(logging.WARNING)
    with starting_workers(DASK_SETTINGS):
        SLURMRunner(
            scheduler=False,
            client=False,
            scheduler_file=scheduler_file,
            worker_class="uhiscale.cluster.node.NodeWorkers",
            worker_options={
                "tag": tag,
                "count": count,
                "nthreads": 1,
                **WORKER_OPTIONS,
                "interface": invitation["interface"],
                "protocol": "tls",
                "security": security_of(folder),
                "dashboard": False,
                "dashboard_address": HTTP_ADDRESS,
                "death_timeout": invitation["start_timeout"],
                "silence_logs": logging.WARNING,
            },
        )


def _check_reachable(address: str) -> None:
    from distributed.comm.addressing import get_address_host_port

    try:
        socket.create_connection(get_address_host_port(address), _CONNECT_TIMEOUT_S).close()
    except OSError as error:
        raise UhiscaleError(
            f"{socket.gethostname()} cannot connect to the scheduler at {address} ({error}). "
            "Set `interface` to a network that the nodes share with the driver, or use `submit`."
        ) from error


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), sys.argv[2])
    except UhiscaleError as error:
        sys.exit(f"Error: {error}")
