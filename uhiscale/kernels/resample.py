"""Resampling from positions given in source cells. Missing values are NaN and carry no weight."""

from typing import Any, NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

LATTICE_STEP = 16
# Overlaps and distances below this many cells are rounding.
_SLIVER = 1e-6


class Positions(NamedTuple):
    """For each target cell, its centre and the half sides of a box of its size, in the source."""

    x: np.ndarray
    y: np.ndarray
    half_width: np.ndarray
    half_height: np.ndarray


@kernel
def locate(lattice: np.ndarray, top: int, left: int, height: int, width: int) -> Positions:
    """Interpolate `lattice` (x or y, row, column), given at every 16th cell corner."""
    centres, halves = np.empty((2, height, width)), np.empty((2, height, width))
    for axis in range(2):
        for row in range(height):
            i, down = divmod(top + row, LATTICE_STEP)
            v = (down + 0.5) / LATTICE_STEP
            upper, lower = lattice[axis, i], lattice[axis, i + 1]
            for j in range(len(upper) - 1):
                west = upper[j] + v * (lower[j] - upper[j])
                east = upper[j + 1] + v * (lower[j + 1] - upper[j + 1])
                half = np.hypot(east - west, lower[j] - upper[j]) / (2 * LATTICE_STEP)
                start = j * LATTICE_STEP - left
                for column in range(max(start, 0), min(start + LATTICE_STEP, width)):
                    u = (column - start + 0.5) / LATTICE_STEP
                    centres[axis, row, column] = west + u * (east - west)
                    halves[axis, row, column] = half
    return Positions(centres[0], centres[1], halves[0], halves[1])


@inner_kernel
def _box(at: Positions, cell: Any, top: int, left: int) -> tuple[float, float, float, float]:
    return at.x[cell] - left, at.y[cell] - top, at.half_width[cell], at.half_height[cell]


@inner_kernel
def _value_at(source: np.ndarray, x: float, y: float) -> float:
    x, y = x + _SLIVER, y + _SLIVER
    inside = 0 <= x < source.shape[1] and 0 <= y < source.shape[0]
    return source[int(y), int(x)] if inside else np.nan


@inner_kernel
def _cells_under(centre: float, half: float, size: int) -> tuple[int, int]:
    if not np.isfinite(centre + half):
        return 0, 0
    first, end = np.floor(centre - half + _SLIVER), np.ceil(centre + half - _SLIVER)
    return int(min(max(first, 0), size)), int(min(max(end, 0), size))


@inner_kernel
def _overlap(cell: int, centre: float, half: float) -> float:
    return min(cell + 1 - centre, half) - max(cell - centre, -half)


@kernel
def nearest(source: np.ndarray, top: int, left: int, at: Positions) -> np.ndarray:
    """The cell under each centre. `source` starts at row `top` and column `left`."""
    result = np.empty(at.x.shape, np.float32)
    for cell in np.ndindex(result.shape):
        result[cell] = _value_at(source, at.x[cell] - left, at.y[cell] - top)
    return result


@kernel
def bilinear(source: np.ndarray, top: int, left: int, at: Positions) -> np.ndarray:
    """Interpolate the four nearest cells. A centre on a missing cell stays missing."""
    result = np.full(at.x.shape, np.nan, np.float32)
    for cell in np.ndindex(result.shape):
        x, y = at.x[cell] - left, at.y[cell] - top
        if not np.isnan(_value_at(source, x, y)):
            # A box of one cell overlaps its four neighbours by the bilinear weights.
            result[cell] = _mean_under(source, x, y, 0.5, 0.5)
    return result


@kernel
def average(source: np.ndarray, top: int, left: int, at: Positions) -> np.ndarray:
    """Mean of the cells under each box, weighted by area."""
    result = np.empty(at.x.shape, np.float32)
    for cell in np.ndindex(result.shape):
        result[cell] = _mean_under(source, *_box(at, cell, top, left))
    return result


@inner_kernel
def _mean_under(source: np.ndarray, x: float, y: float, half_x: float, half_y: float) -> float:
    total = area = 0.0
    first, end = _cells_under(x, half_x, source.shape[1])
    for row in range(*_cells_under(y, half_y, source.shape[0])):
        height = _overlap(row, y, half_y)
        for column in range(first, end):
            if not np.isnan(source[row, column]):
                weight = height * _overlap(column, x, half_x)
                total += weight * source[row, column]
                area += weight
    return total / area


@inner_kernel
def _areas_under(
    source: np.ndarray,
    box: tuple[float, float, float, float],
    codes: np.ndarray,
    areas: np.ndarray,
) -> int:
    """List the classes under a box with their areas, and return how many there are."""
    x, y, half_x, half_y = box
    found = 0
    first, end = _cells_under(x, half_x, source.shape[1])
    for row in range(*_cells_under(y, half_y, source.shape[0])):
        height = _overlap(row, y, half_y)
        for column in range(first, end):
            if np.isnan(source[row, column]):
                continue
            place, codes[found], areas[found] = 0, source[row, column], 0
            while codes[place] != source[row, column]:
                place += 1
            found += place == found
            areas[place] += height * _overlap(column, x, half_x)
    return found


@kernel
def majority(source: np.ndarray, top: int, left: int, at: Positions) -> np.ndarray:
    """The class with most area under each box, the lowest on a tie."""
    result = np.full(at.x.shape, np.nan, np.float32)
    codes, areas = np.empty(source.size + 1, np.float32), np.empty(source.size + 1)
    for cell in np.ndindex(result.shape):
        box = _box(at, cell, top, left)
        most = -1.0
        for place in range(_areas_under(source, box, codes, areas)):
            tied = abs(areas[place] - most) <= _SLIVER
            if codes[place] < result[cell] if tied else areas[place] > most:
                result[cell], most = codes[place], areas[place]
    return result


@kernel
def fractions(
    source: np.ndarray, top: int, left: int, at: Positions, classes: np.ndarray
) -> np.ndarray:
    """Each sorted class's share of the valid area under each box, as (class, row, column)."""
    result = np.zeros((len(classes), *at.x.shape), np.float32)
    codes, areas = np.empty(source.size + 1, np.float32), np.empty(source.size + 1)
    for cell in np.ndindex(at.x.shape):
        box = _box(at, cell, top, left)
        found = _areas_under(source, box, codes, areas)
        if not found:
            result[:, cell[0], cell[1]] = np.nan
        total = areas[:found].sum()
        for place in range(found):
            band = np.searchsorted(classes, codes[place])
            if band < len(classes) and classes[band] == codes[place]:
                result[band, cell[0], cell[1]] = areas[place] / total
    return result
