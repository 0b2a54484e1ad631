"""Imported only by the process from which workers are forked."""

import gc
import logging
import os
import signal
from importlib import import_module

from uhiscale.cluster.environment import WORKER_ENVIRONMENT
from uhiscale.cluster.forking import load_libraries

# Ctrl-C reaches every process in the terminal; the driver alone acts on it.
signal.signal(signal.SIGINT, signal.SIG_IGN)
os.environ.update(WORKER_ENVIRONMENT)
# With a read-only home, matplotlib explains at length that it will use a temporary folder.
logging.getLogger("matplotlib").setLevel(logging.ERROR)
gc.disable()
for module in ("distributed", "uhiscale.study.steps"):
    import_module(module)
load_libraries()
# Otherwise each worker's collector would touch, and so copy, the pages that they share.
gc.freeze()
gc.enable()
