"""Dask's settings, as every uhiscale cluster has them."""

from typing import Any

# TLS does not cover Dask's HTTP ports, which cannot be turned off. They get nothing to serve.
HTTP_ADDRESS = "127.0.0.1:0"

# Workers get no memory limit. A task's arrays are not Dask's to spill, so a worker that paused for
# them would never resume; and its size counts the pages that it shares with the others.
WORKER_OPTIONS: dict[str, Any] = {"memory_limit": 0}

DASK_SETTINGS: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.nanny.pre-spawn-environ": {},
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "100 GB",
    # Its only effect here would be to drop copies of the model that the next task needs.
    "distributed.scheduler.active-memory-manager.start": False,
}
