"""Fitting the smooth part of a model of a quantity on a map.

Weather and soil warm whole districts at once. Ordinary least squares would credit that to
whatever covers those districts, and a scenario would inherit the mistake. So the errors are taken
to be shared within nested blocks, and the fit rests mostly on how neighbouring cells differ.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from uhiscale.learn.estimator import Scaling

# A map holds few independent wide windows, so their slopes are drawn harder towards 0.
_PENALTY, _PENALTY_PER_KM2 = 1e-4, 1e-2
# The small blocks are at least this many cells across, and hold about this many samples.
_LEAST_SIDE, _SAMPLES_A_BLOCK, _LARGE_IN_SMALL = 8, 5, 4


class Layout(NamedTuple):
    # (small or large, sample)
    blocks: np.ndarray
    # The features of the trend, each with the side of its window in metres, or 0.
    features: Mapping[int, float]

    @classmethod
    def of(cls, positions: np.ndarray, cells: float, features: Mapping[int, float]) -> "Layout":
        """For samples at (row or column, sample), which were drawn from so many cells."""
        side = max(_LEAST_SIDE, round(math.sqrt(_SAMPLES_A_BLOCK * cells / positions.shape[1])))
        nested = (positions.astype(np.int64) // own for own in (side, _LARGE_IN_SMALL * side))
        return cls(np.array([rows << 32 | columns for rows, columns in nested]), features)

    def where(self, chosen: np.ndarray | slice) -> "Layout":
        return self._replace(blocks=self.blocks[:, chosen])

    def local_part(self, errors: np.ndarray) -> np.ndarray:
        """Errors less what their large block shares."""
        return np.asarray(errors - _Sharing.of(self.blocks[1], errors).shared(errors))


class _Sharing(NamedTuple):
    places: np.ndarray
    counts: np.ndarray
    # For each block, the share of its mean error's variance that is chance.
    chance: np.ndarray

    @classmethod
    def of(cls, blocks: np.ndarray, errors: np.ndarray) -> "_Sharing":
        _, places, counts = np.unique(blocks, return_inverse=True, return_counts=True)
        squares = ((errors - (np.bincount(places, errors) / counts)[places]) ** 2).sum()
        within = squares / max(len(errors) - len(counts), 1) or errors.var() or 1
        return cls(places, counts, within / (within + counts * max(errors.var() - within, 0)))

    def shared(self, values: np.ndarray, power: float = 1) -> np.ndarray:
        """Taking it away with a power of ½ leaves independent errors."""
        means = np.bincount(self.places, values) / self.counts
        return np.asarray(((1 - self.chance**power) * means)[self.places])


def fit_trend(
    values: np.ndarray,
    targets: np.ndarray,
    layout: Layout | None,
    weights: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """A constant and terms for `add_trend`. With no layout, by ordinary least squares."""
    scaling, used = Scaling.fit(values), list(layout.features if layout else range(len(values)))
    rows = np.vstack([scaling(values)[used], targets - targets.mean()])
    centres = np.zeros(len(rows))
    if weights is not None and np.ptp(weights):
        centres = np.average(rows, 1, weights)
        rows = (rows - centres[:, np.newaxis]) * np.sqrt(weights / weights.mean())
    # This penalty only keeps shares that add up to 1 solvable.
    solved = _ridge(rows, np.full(len(used), 1e-9))
    if layout:
        rows = np.vstack([rows, rows[-1] - solved @ rows[:-1]])
        for blocks in layout.blocks:
            sharing = _Sharing.of(blocks, rows[-1])
            rows -= [sharing.shared(row, 0.5) for row in rows]
        km2 = np.square(list(layout.features.values())) / 1e6
        solved = _ridge(rows[:-1], _PENALTY + _PENALTY_PER_KM2 * km2)
    slopes = np.zeros(len(values))
    # In float32, which hides how the machine's BLAS rounded.
    slopes[used] = solved.astype(np.float32)
    base = targets.mean() + centres[-1] - (slopes[used] * centres[:-1]).sum()
    return float(base), np.column_stack([scaling.centre, slopes / scaling.spread])


def _ridge(rows: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """For the last row, from the others."""
    products = rows[:-1] @ rows.T / rows.shape[1]
    return np.linalg.solve(products[:, :-1] + np.diag(penalties), products[:, -1])
