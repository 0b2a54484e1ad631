"""Work on each cell's series of values through time. Missing values are NaN."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_RUN = 256


@kernel
def median(values: np.ndarray) -> np.ndarray:
    """Median over the first axis of (date, cell), leaving out NaN."""
    dates, cells = values.shape
    result = np.empty(cells, np.float32)
    ordered, counts = np.empty((dates, _RUN), np.float32), np.empty(_RUN, np.int32)
    for start in range(0, cells, _RUN):
        counts[:] = 0
        for date in range(dates):
            run = values[date, start : start + _RUN]
            for cell in range(len(run)):
                ordered[date, cell] = np.float32(np.inf) if np.isnan(run[cell]) else run[cell]
                counts[cell] += not np.isnan(run[cell])
            # Insertion sort with no branches, which orders many cells side by side.
            for later in range(date, 0, -1):
                _order(ordered[later - 1], ordered[later])
        for cell in range(min(_RUN, cells - start)):
            low, high = ordered[(counts[cell] - 1) // 2, cell], ordered[counts[cell] // 2, cell]
            result[start + cell] = (low + high) / 2 if counts[cell] else np.nan
    return result


@inner_kernel
def _order(lower: np.ndarray, upper: np.ndarray) -> None:
    for cell in range(len(lower)):
        first, second = lower[cell], upper[cell]
        lower[cell] = first if first < second else second
        upper[cell] = second if first < second else first


@kernel
def fill_series(values: np.ndarray, members: np.ndarray, offsets: np.ndarray) -> None:
    """Fill gaps in the rows `members` of (layer, cell), in place, from the other members.

    A gap becomes its row's offset plus the mean of the valid values less their own offsets.
    """
    totals, counts = np.empty(_RUN, np.float32), np.empty(_RUN, np.float32)
    for start in range(0, values.shape[1], _RUN):
        totals[:], counts[:] = 0, 0
        for member in members:
            run, offset = values[member, start : start + _RUN], offsets[member]
            for cell in range(len(run)):
                totals[cell] += np.float32(0) if np.isnan(run[cell]) else run[cell] - offset
                counts[cell] += np.float32(0) if np.isnan(run[cell]) else np.float32(1)
        for member in members:
            run, offset = values[member, start : start + _RUN], offsets[member]
            for cell in range(len(run)):
                guess = totals[cell] / counts[cell] + offset
                run[cell] = guess if np.isnan(run[cell]) else run[cell]
