"""Square blocks of ground, so that neighbouring cells are held out together."""

from typing import NamedTuple

import numpy as np

BLOCK_M = 2000.0
_FEWEST_BLOCKS = 50


class Blocks(NamedTuple):
    # Each sample's, counted from 0.
    numbers: np.ndarray
    side_m: float

    def folds(self, count: int, seed: int, rare: np.ndarray | None = None) -> np.ndarray:
        """Each sample's fold. Every fold gets a like share of the samples that are `rare`."""
        random, sizes = np.random.default_rng(seed), np.bincount(self.numbers, rare)
        ranked = np.lexsort([random.random(len(sizes)), -sizes])
        rounds = random.permuted(np.tile(np.arange(count), (len(sizes) // count + 1, 1)), axis=1)
        folds = np.empty(len(sizes), int)
        folds[ranked] = rounds.ravel()[: len(sizes)]
        return np.asarray(folds[self.numbers])


def spatial_blocks(
    positions: np.ndarray, cell: tuple[float, float], side_m: float | None = None
) -> Blocks:
    """The blocks, anchored to the grid, of cells at `positions` (row or column, sample).

    Without a side they are 2 km across, or as much less as gives 50 blocks with samples.
    """
    side = side_m or max(BLOCK_M, 4 * max(cell))
    while True:
        rows, columns = ((positions.T + 0.5) * cell // side).astype(np.int64).T
        found, numbers = np.unique(rows << 32 | columns, return_inverse=True)
        if side_m or len(found) >= _FEWEST_BLOCKS or side <= min(cell):
            return Blocks(numbers, side)
        side *= 0.8
