"""Numbering the classes of a raster."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_WIDEST_TABLE = 1 << 20


def number_codes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in ascending order, and each cell's place among them, or -1 for NaN."""
    cells = np.ascontiguousarray(values, np.float32).ravel()
    low, high = np.fmin.reduce(cells, initial=np.inf), np.fmax.reduce(cells, initial=-np.inf)
    if 0 <= high - low < _WIDEST_TABLE and low.is_integer() and abs(low) < 2**24:
        seen, places = np.zeros(int(high - low) + 2, np.int32), np.empty(len(cells), np.int32)
        if _offsets(cells, low, places):
            return _renumber(places, seen) + float(low), places.reshape(values.shape)
    codes = np.unique(cells[~np.isnan(cells)])
    places = np.where(np.isnan(cells), -1, np.searchsorted(codes, cells)).astype(np.int32)
    return codes.astype(float), places.reshape(values.shape)


def is_first_use() -> bool:
    """Whether `number_codes` has found nothing cached, and so other kernels will not either."""
    return bool(_offsets.stats.cache_misses)  # type: ignore[attr-defined]


@inner_kernel
def _offsets(cells: np.ndarray, low: np.float32, out: np.ndarray) -> bool:
    """Write each value's distance from the lowest, plus 1; 0 for NaN. Say if all were whole."""
    fractions = 0
    for index in range(len(cells)):
        offset = np.float32(-1) if np.isnan(cells[index]) else cells[index] - low
        out[index] = np.int32(offset) + 1
        fractions += np.float32(np.int32(offset)) != offset
    return fractions == 0


@kernel
def _renumber(places: np.ndarray, seen: np.ndarray) -> np.ndarray:
    for place in places:
        seen[np.uint32(place)] = 1
    present = np.flatnonzero(seen[1:])
    seen[0] = -1
    seen[present + 1] = np.arange(len(present))
    for index in range(len(places)):
        places[index] = seen[np.uint32(places[index])]
    return present


@kernel
def count_places(places: np.ndarray, codes: int) -> np.ndarray:
    # Neighbours are often alike. Counted in turn into four tables, they do not wait on each other.
    counts = np.zeros((4, codes + 1), np.int64)
    for index in range(len(places)):
        counts[index & 3, np.uint32(places[index] + 1)] += 1
    return counts.sum(axis=0)[1:]
