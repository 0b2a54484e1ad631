"""A cluster on this machine."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from uhiscale.cluster.forking import warm_up, without_main_script
from uhiscale.cluster.resources import allowance
from uhiscale.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def local_cluster(workers: int | None = None) -> Iterator["Client"]:
    """One single-threaded worker for each core, on loopback, behind TLS with keys of its own."""
    warm_up()
    import dask
    from distributed import Client, LocalCluster, Security

    allowed = allowance()
    count = workers or allowed.workers
    with (
        dask.config.set(DASK_SETTINGS),
        without_main_script(),
        tempfile.TemporaryDirectory(prefix="uhiscale-", ignore_cleanup_errors=True) as scratch,
        dask.config.set({"temporary-directory": scratch}),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=allowed.memory // count,
            host="127.0.0.1",
            protocol="tls",
            security=Security.temporary(),
            dashboard_address=None,
            worker_dashboard_address=HTTP_ADDRESS,
            scheduler_kwargs={"dashboard": False, "dashboard_address": HTTP_ADDRESS},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
