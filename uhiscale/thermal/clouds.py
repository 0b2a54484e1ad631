"""How much of a map of temperature is missing through cloud."""

from collections.abc import Mapping, Sequence

import numpy as np

from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import Window

MUCH_CLOUD = 0.2
# For each band of a map, a layer for each of its scenes that is 1 where that is masked.
Masks = Mapping[int, Sequence[Layer]]


def clouded_shares(temperature: Layer, clear: Sequence[int], masks: Masks) -> dict[int, float]:
    """The bands that lack `MUCH_CLOUD` or more of the ground under their scenes, with that share.

    `clear` are the cells of each band that have a value. Fill and permanent holes are no cloud.
    """
    extent = temperature.extent
    gappy = [
        n for n, own in masks.items() if own and 0 < clear[n] <= (1 - MUCH_CLOUD) * extent.cells
    ]
    if not gappy:
        return {}
    tasks = [(band, tile) for band in gappy for tile in extent.tiles()]
    counts = map_tasks("count clouded cells", _count_tile, (temperature, masks), tasks)
    clouded = np.bincount([band for band, _ in tasks], counts)
    shares = {band: float(clouded[band] / (clouded[band] + clear[band])) for band in gappy}
    return {band: share for band, share in shares.items() if share >= MUCH_CLOUD}


def _count_tile(job: tuple[Layer, Masks], task: tuple[int, Window]) -> int:
    (temperature, masks), (band, tile) = job, task
    unexplained = np.isnan(temperature.select([band]).read(tile)[0])
    missing = unexplained.sum()
    for masked in masks[band]:
        if unexplained.any():
            unexplained &= masked.read(tile)[0] != 1
    return int(missing - unexplained.sum())
