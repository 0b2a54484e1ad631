"""Filling a clouded date from the other dates of the same cell."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.series import fill_series
from uhiscale.raster.layer import Band

_ROUNDS = 10
_MOST_FITTED = 10_000


class GapFiller(NamedTuple):
    """Models a value as its cell's level plus its date's offset.

    Left as gaps, clouds would teach a forest where the training polygons happen to lie.
    """

    # The number of each band's series, or -1.
    series: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, bands: Sequence[Band], values: np.ndarray) -> "GapFiller":
        """Learn the offsets from `values` (band, cell)."""
        members = defaultdict(list)
        for index, band in enumerate(bands):
            members[band.series].append(index)
        series, offsets = np.full(len(bands), -1), np.zeros(len(bands), np.float32)
        values = values[:, :: values.shape[1] // _MOST_FITTED + 1]
        for number, (name, own) in enumerate(members.items()):
            if name and len(own) > 1:
                series[own], offsets[own] = number, _date_offsets(values[own])
        return cls(series, offsets)

    def fill(self, values: np.ndarray) -> None:
        """Fill the gaps of contiguous float32 `values` (band, cell) in place."""
        for number in np.unique(self.series[self.series >= 0]):
            fill_series(values, np.flatnonzero(self.series == number), self.offsets)


def _date_offsets(values: np.ndarray) -> np.ndarray:
    # A cell seen once says nothing of how dates differ.
    values = values[:, np.sum(~np.isnan(values), axis=0) > 1].astype(float)
    seen, known = ~np.isnan(values), np.nan_to_num(values)
    views, cells = seen.sum(axis=0), np.maximum(seen.sum(axis=1), 1)
    by_cell, by_date, offsets = known.sum(axis=0), known.sum(axis=1), np.zeros(len(values))
    # Summed without BLAS, whose rounding depends on the CPU and its threads.
    for _ in range(_ROUNDS):
        levels = (by_cell - (offsets[:, np.newaxis] * seen).sum(axis=0)) / views
        offsets = (by_date - (seen * levels).sum(axis=1)) / cells
    return offsets
