"""The seconds that a stage takes on one core.

They are measured within a task. From outside, they would count the wait behind other steps' tasks.
"""

import time
from collections.abc import Callable
from operator import methodcaller

import numpy as np

from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_resumable
from uhiscale.raster.windows import Window

_Work = Callable[[Layer], object]


def seconds_of(label: str, work: _Work, layer: Layer) -> float:
    [(seconds,)] = map_resumable(label, _timed, (work, layer), [None])
    return float(seconds)


def seconds_to_read(label: str, layer: Layer, side: int) -> float:
    """For the whole layer, in proportion to a square of `side` cells at its middle."""
    window = _middle(layer, side)
    seconds = seconds_of(label, methodcaller("read", window), layer)
    return seconds * layer.extent.cells / window.cells


def _timed(job: tuple[_Work, Layer], _: None) -> tuple[np.ndarray]:
    work, layer = job
    # Loading kernels and networks is no part of a stage.
    layer.read(_middle(layer, 8))
    began = time.perf_counter()
    work(layer)
    return (np.array(time.perf_counter() - began),)


def _middle(layer: Layer, side: int) -> Window:
    top, left = ((own - side) // 2 for own in layer.extent.shape)
    return Window(top, left, side, side) & layer.extent
