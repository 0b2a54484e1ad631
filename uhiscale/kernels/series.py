"""Work on each cell's series of values through time. Missing values are NaN."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_RUN = 256
_SHARES = {"min": 0.0, "median": 0.5, "max": 1.0}


def summarise(values: np.ndarray, statistics: Sequence[str]) -> list[np.ndarray]:
    """A plane for each of "count", "mean", "min", "max", "median" or "p90" of (date, ...)."""
    series, planes = np.ascontiguousarray(values).reshape(len(values), -1), {}
    shares = {name: _SHARES.get(name) for name in statistics if name not in ("count", "mean")}
    if shares:
        wanted = [float(name[1:]) / 100 if own is None else own for name, own in shares.items()]
        ranked = _quantiles(series, np.array(wanted), _sorting_network(len(series)))
        planes = dict(zip([*shares, "count"], ranked, strict=True))
    if not planes.keys() >= set(statistics):
        planes["mean"], planes["count"] = _mean_and_count(series)
    return [planes[name].reshape(values.shape[1:]) for name in statistics]


@cache
def _sorting_network(length: int) -> np.ndarray:
    """The pairs of Batcher's odd-even merge sort, which needs no branches."""
    powers = [1 << bit for bit in range((length - 1).bit_length())]
    pairs = [
        (lower, lower + gap)
        for merged in powers
        for gap in reversed(powers[: merged.bit_length()])
        for start in range(gap % merged, length - gap, 2 * gap)
        for lower in range(start, min(start + gap, length - gap))
        if lower // (2 * merged) == (lower + gap) // (2 * merged)
    ]
    return np.array(pairs, np.int32).reshape(-1, 2)


@kernel
def _quantiles(values: np.ndarray, shares: np.ndarray, network: np.ndarray) -> np.ndarray:
    """A row for each share, interpolated linearly between ranks, and a last row of counts."""
    dates, cells = values.shape
    result = np.empty((len(shares) + 1, cells), np.float32)
    ordered, counts = np.empty((dates, _RUN), np.float32), np.empty(_RUN, np.int32)
    for start in range(0, cells, _RUN):
        counts[:] = 0
        for date in range(dates):
            _load(values[date, start : start + _RUN], ordered[date], counts)
        if not counts.any():
            result[:-1, start : start + _RUN], result[-1, start : start + _RUN] = np.nan, 0
            continue
        _sort(ordered, network)
        for row, share in enumerate(shares):
            _interpolate(ordered, counts, share, result[row, start : start + _RUN])
        for cell in range(min(_RUN, cells - start)):
            result[-1, start + cell] = counts[cell]
    return result


@inner_kernel
def _load(run: np.ndarray, out: np.ndarray, counts: np.ndarray) -> None:
    for cell in range(len(run)):
        out[cell] = np.float32(np.inf) if np.isnan(run[cell]) else run[cell]
        counts[cell] += not np.isnan(run[cell])


@inner_kernel
def _sort(ordered: np.ndarray, network: np.ndarray) -> None:
    """Orders many cells side by side."""
    for pair in range(len(network)):
        _order(ordered[network[pair, 0]], ordered[network[pair, 1]])


@inner_kernel
def _interpolate(ordered: np.ndarray, counts: np.ndarray, share: float, out: np.ndarray) -> None:
    for cell in range(len(out)):
        last = max(counts[cell] - 1, 0)
        rank = int(share * last)
        low, high = np.float64(ordered[rank, cell]), np.float64(ordered[min(rank + 1, last), cell])
        # With no values, infinity less infinity gives the NaN that is wanted.
        out[cell] = low + (high - low) * (share * last - rank)


@kernel
def _mean_and_count(values: np.ndarray) -> np.ndarray:
    result = np.empty((2, values.shape[1]), np.float32)
    totals, counts = np.empty(_RUN), np.empty(_RUN, np.int32)
    for start in range(0, values.shape[1], _RUN):
        totals[:], counts[:] = 0, 0
        for date in range(len(values)):
            run = values[date, start : start + _RUN]
            for cell in range(len(run)):
                totals[cell] += np.float32(0) if np.isnan(run[cell]) else run[cell]
                counts[cell] += not np.isnan(run[cell])
        means, views = result[0, start : start + _RUN], result[1, start : start + _RUN]
        for cell in range(len(means)):
            means[cell], views[cell] = totals[cell] / counts[cell], counts[cell]
    return result


@inner_kernel
def _order(lower: np.ndarray, upper: np.ndarray) -> None:
    for cell in range(len(lower)):
        first, second = lower[cell], upper[cell]
        lower[cell] = first if first < second else second
        upper[cell] = second if first < second else first
