"""The classes of a cover, and the neighbours by which they join into patches."""

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.classes import (
    check_class_count,
    read_codes,
)
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import Window


def joins_corners(neighbours: int) -> bool:
    if neighbours not in (4, 8):
        raise UhiscaleError(f"Patches join by 4 or 8 neighbours, not {neighbours!r}.")
    return neighbours == 8


def read_classes(cover: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The codes in a window, and each cell's place among them, or -1."""
    codes, places = read_codes(cover, window)
    check_class_count(len(codes), cover)
    return codes, places
