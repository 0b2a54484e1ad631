"""The likeliest class of each cell, from the probabilities in the window around it."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

# As whole numbers, running sums are exact, and so the same for any tile.
_UNITS = np.float32(1 << 24)


@kernel
def pool_votes(
    probabilities: np.ndarray, rows: int, columns: int, codes: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (2, row, column) with the winning code and its mean probability in percent.

    `probabilities` (row, column, class) reach so many rows and columns beyond it on every side.
    A cell with none casts no vote and gets no class.
    """
    down = np.zeros(probabilities.shape[1:], np.int64)
    totals = np.empty(len(codes), np.int64)
    for row in range(2 * rows):
        _add_row(probabilities[row], 1, down)
    for row in range(out.shape[1]):
        _add_row(probabilities[row + 2 * rows], 1, down)
        totals[:] = down[: 2 * columns].sum(axis=0)
        for column in range(out.shape[2]):
            entering, leaving, best, everything = down[column + 2 * columns], down[column], 0, 0
            for choice in range(len(totals)):
                total = totals[choice] + entering[choice]
                # The low bits name the class, so that one maximum finds the first winner.
                best, everything = max(best, total << 12 | 4095 - choice), everything + total
                totals[choice] = total - leaving[choice]
            if np.isnan(probabilities[row + rows, column + columns, 0]):
                out[0, row, column] = out[1, row, column] = np.nan
            else:
                out[0, row, column] = codes[4095 - (best & 4095)]
                out[1, row, column] = np.rint(100 * (best >> 12) / everything)
        _add_row(probabilities[row], -1, down)


@inner_kernel
def _add_row(probabilities: np.ndarray, sign: int, down: np.ndarray) -> None:
    values, totals = probabilities.flat, down.flat
    for index in range(down.size):
        totals[index] += sign * np.int32(values[index] * _UNITS if values[index] > 0 else 0)
