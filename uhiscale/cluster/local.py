"""A cluster on this machine."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from uhiscale.cluster.base import Cluster, Placement
from uhiscale.cluster.forking import load_libraries, warm_up, without_main_script
from uhiscale.cluster.network import dashboard_notice, web_settings
from uhiscale.cluster.resources import allowance
from uhiscale.cluster.settings import HTTP_ADDRESS, WORKER_OPTIONS


@contextmanager
def local_cluster(placement: Placement, say: Callable[[str], None]) -> Iterator[Cluster]:
    """One single-threaded worker for each core, on loopback, behind TLS with keys of its own."""
    warm_up()
    import dask
    from distributed import Client, LocalCluster, Security

    load_libraries()
    settings, web = web_settings(placement.dashboard)
    count = placement.workers or allowance().workers
    with (
        dask.config.set(settings),
        without_main_script(),
        tempfile.TemporaryDirectory(prefix="uhiscale-", ignore_cleanup_errors=True) as scratch,
        dask.config.set({"temporary-directory": scratch}),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls",
            security=Security.temporary(),
            dashboard_address=None,
            worker_dashboard_address=HTTP_ADDRESS,
            scheduler_kwargs=web,
            silence_logs=logging.CRITICAL,
            **WORKER_OPTIONS,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        if placement.dashboard:
            say(dashboard_notice(cluster.scheduler))
        yield Cluster(client, count)
