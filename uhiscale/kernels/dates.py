"""Each cell's values on several dates, as a level of its own plus an offset for each date."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_RUN = 256


@kernel
def level_and_spread(
    values: np.ndarray,
    dates: np.ndarray,
    offsets: np.ndarray,
    level: np.ndarray,
    spread: np.ndarray,
) -> None:
    """Fill in the mean and deviation of the rows `dates` of (band, cell), less their offsets.

    NaN is left out. The deviation is the sample's, and NaN for a cell that is seen once.
    """
    counts = np.empty(_RUN, np.float32)
    for start in range(0, len(level), _RUN):
        means, squares = level[start : start + _RUN], spread[start : start + _RUN]
        counts[:], means[:], squares[:] = 0, 0, 0
        for date in dates:
            _add(values[date, start : start + _RUN], offsets[date], means, counts)
        for cell in range(len(means)):
            means[cell] /= counts[cell]
        for date in dates:
            _add_squares(values[date, start : start + _RUN], offsets[date], means, squares)
        for cell in range(len(means)):
            others = counts[cell] - np.float32(1)
            squares[cell] = np.sqrt(squares[cell] / others) if others > 0 else np.float32(np.nan)


@inner_kernel
def _add(run: np.ndarray, offset: float, totals: np.ndarray, counts: np.ndarray) -> None:
    for cell in range(len(run)):
        totals[cell] += np.float32(0) if np.isnan(run[cell]) else run[cell] - offset
        counts[cell] += np.float32(0) if np.isnan(run[cell]) else np.float32(1)


@inner_kernel
def _add_squares(run: np.ndarray, offset: float, means: np.ndarray, squares: np.ndarray) -> None:
    for cell in range(len(run)):
        departure = run[cell] - offset - means[cell]
        squares[cell] += np.float32(0) if np.isnan(departure) else departure * departure
