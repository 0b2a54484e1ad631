"""Workers are forked from one process that has already imported everything.

However many there are, the libraries are then read once, and while the driver is still planning.
"""

import multiprocessing.forkserver
import sys
import tempfile
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def warm_up(*, fits_ensembles: bool = False) -> None:
    """Start that process, without waiting. Only ensembles need scikit-learn, a slow import."""
    multiprocessing.set_forkserver_preload(
        ["uhiscale.cluster.preload", *["sklearn.ensemble"] * fits_ensembles]
    )
    # After a kill, Python's own cleaner would fill the end of the log with talk of semaphores.
    sys.warnoptions.append("ignore:resource_tracker")
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        sys.warnoptions.pop()


def load_libraries() -> None:
    """Do now what the first store and the first kernel would keep the workers waiting for."""
    import numpy as np
    import zarr  # noqa: F401

    from uhiscale.kernels.codes import number_codes

    number_codes(np.zeros(1))


@contextmanager
def starting_workers(settings: dict[str, Any]) -> Iterator[None]:
    """While this lasts, workers start with Dask's `settings` and a private temporary folder."""
    import dask

    with (
        tempfile.TemporaryDirectory(prefix="uhiscale-", ignore_cleanup_errors=True) as scratch,
        dask.config.set({**settings, "temporary-directory": scratch}),
        _without_main_script(),
    ):
        yield


@contextmanager
def _without_main_script() -> Iterator[None]:
    """Keep new workers from running the user's script, which may have no `__main__` guard."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script
