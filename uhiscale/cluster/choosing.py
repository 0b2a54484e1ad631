"""From where a study is asked to run to a cluster there."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from uhiscale.cluster.access import remove_stale_access
from uhiscale.cluster.base import Cluster, Placement, cancel_workers
from uhiscale.cluster.local import local_cluster
from uhiscale.cluster.resources import allowance


@contextmanager
def open_cluster(
    placement: Placement, state: Path, say: Callable[[str], None]
) -> Iterator[Cluster]:
    """`state` is a folder for keys and logs that all nodes can see."""
    if remove_stale_access(state):
        cancel_workers(state, say)
    with _cleaning_up_on_signals(), _chosen(placement, state, say) as cluster:
        yield cluster


def _chosen(
    placement: Placement, state: Path, say: Callable[[str], None]
) -> AbstractContextManager[Cluster]:
    if client := placement.client:
        return nullcontext(Cluster(client, max(sum(client.nthreads().values()), 1)))
    nodes = int(os.environ.get("SLURM_JOB_NUM_NODES", 1))
    fits_here = nodes == 1 or (placement.workers and placement.workers <= allowance().workers)
    # At many sites, `salloc` leaves the shell on the login node.
    is_off_the_nodes = "SLURM_JOB_ID" in os.environ and "SLURMD_NODENAME" not in os.environ
    if fits_here and not (placement.site or is_off_the_nodes):
        return local_cluster(placement, say)
    from uhiscale.cluster import remote

    if placement.site:
        return remote.job_cluster(placement.site, placement, state, say)
    return remote.allocation_cluster(nodes, placement, state, say)


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Left alone, these would end Python on the spot and leave jobs in the queue."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
