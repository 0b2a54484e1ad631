"""dask-jobqueue's classes, without what importing them does."""

from unittest.mock import patch

# On import it makes Ctrl-C exit with status 0, and it fails outside the main thread for trying.
with patch("signal.signal"):
    from dask_jobqueue.slurm import SLURMCluster, SLURMJob, SLURMRunner

__all__ = ["SLURMCluster", "SLURMJob", "SLURMRunner"]
