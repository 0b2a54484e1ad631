"""A cluster on this machine."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from uhiscale.cluster.base import Cluster, Placement
from uhiscale.cluster.environment import WORKER_ENVIRONMENT
from uhiscale.cluster.forking import load_libraries, starting_workers, warm_up
from uhiscale.cluster.network import dashboard_notice, web_settings
from uhiscale.cluster.resources import allowance
from uhiscale.cluster.settings import WORKER_OPTIONS


@contextmanager
def local_cluster(placement: Placement, say: Callable[[str], None]) -> Iterator[Cluster]:
    """One single-threaded worker for each core, on loopback, behind TLS with keys of its own."""
    warm_up()
    from distributed import Client, LocalCluster, Security

    load_libraries()
    settings, web = web_settings(placement.dashboard)
    count = placement.workers or allowance().workers
    with (
        starting_workers(settings),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls",
            security=Security.temporary(),
            dashboard_address=None,
            scheduler_kwargs=web,
            silence_logs=logging.CRITICAL,
            # For a fork server that the user's program had started without our preload.
            env=WORKER_ENVIRONMENT,
            **WORKER_OPTIONS,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        if placement.dashboard:
            say(dashboard_notice(cluster.scheduler))
        yield Cluster(client, count)
