"""The distribution of a map's temperatures, to 0.01 K, for a map of any size."""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.thermal import count_bins
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import Window

_STEP = 0.01
# Values beyond ±500 count as ±500.
_REACH = 50_000


class Distribution(NamedTuple):
    """The values that occur, in ascending order, and the cells of each."""

    values: np.ndarray
    cells: np.ndarray

    @classmethod
    def pooled(cls, parts: "list[Distribution]") -> "Distribution":
        values, places = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        return cls(values, np.bincount(places, np.concatenate([p.cells for p in parts])))

    @property
    def total(self) -> int:
        return int(self.cells.sum())

    def limits(self, trim_percent: float) -> tuple[float, float]:
        """The lowest and highest values, with that share of the cells set aside at each end.

        Any share above 0 sets aside at least one cell, unless there are fewer than four.
        """
        if not self.total:
            return np.nan, np.nan
        aside = min(int(np.ceil(self.total * trim_percent / 100)), max(self.total // 2 - 1, 0))
        low, high = np.searchsorted(np.cumsum(self.cells), [aside + 1, self.total - aside])
        return float(self.values[low]), float(self.values[high])

    def mean_and_deviation(self, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
        """Of the values from `low` to `high`."""
        cells = self.cells * ((self.values >= low) & (self.values <= high))
        if not cells.any():
            return np.nan, np.nan
        mean = np.average(self.values, weights=cells)
        return float(mean), float(np.sqrt(np.average((self.values - mean) ** 2, weights=cells)))

    def histogram(self, edges: np.ndarray) -> np.ndarray:
        return np.histogram(self.values + _STEP / 10, edges, weights=self.cells)[0]


def distributions(layer: Layer, label: str = "count temperatures") -> list[Distribution]:
    """One for each band."""
    tasks = [(band, tile) for band in range(len(layer.bands)) for tile in layer.extent.tiles()]
    totals = np.zeros((len(layer.bands), 2 * _REACH + 1), np.int64)
    for index, (bins, cells) in each_result(label, _count_tile, layer, tasks):
        totals[tasks[index][0], bins] += cells
    return [Distribution((np.flatnonzero(own) - _REACH) / 100, own[own > 0]) for own in totals]


def _count_tile(layer: Layer, task: tuple[int, Window]) -> tuple[np.ndarray, np.ndarray]:
    counts = count_bins(layer.select([task[0]]).read(task[1]).ravel(), _STEP, _REACH)
    return np.flatnonzero(counts), counts[counts > 0]
