"""Random numbers that depend only on a seed and a position."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@inner_kernel
def uniform_at(seed: int, row: int, column: int) -> float:
    """A number in [0, 1), from SplitMix64's mixing function applied to each input in turn."""
    state = np.uint64(0)
    for part in (np.int64(seed), np.int64(row), np.int64(column)):
        state += np.uint64(part) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return float(state >> np.uint64(11)) / 2.0**53


@kernel
def uniform(seed: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A number in [0, 1) for each of the given rows crossed with each of the columns."""
    result = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            result[i, j] = uniform_at(seed, row, column)
    return result
