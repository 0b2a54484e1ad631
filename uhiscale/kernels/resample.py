"""Resampling from positions given in source cells. Missing values are NaN and carry no weight."""

from typing import Any, NamedTuple

import numpy as np

from uhiscale.kernels.codes import number_codes
from uhiscale.kernels.compile import inlined_kernel, inner_kernel, kernel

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


@inlined_kernel
def _box(at: Positions, cell: Any, top: int, left: int) -> tuple[float, float, float, float]:
    return at.x[cell] - left, at.y[cell] - top, at.half_width[cell], at.half_height[cell]


@inner_kernel
def _value_at(source: np.ndarray, x: float, y: float) -> float:
    x, y = x + _SLIVER, y + _SLIVER
    inside = 0 <= x < source.shape[1] and 0 <= y < source.shape[0]
    return source[int(y), int(x)] if inside else np.nan


@inlined_kernel
def _cells_under(centre: float, half: float, size: int) -> tuple[int, int]:
    """Each is overlapped by more than a sliver."""
    if not abs(centre) + half < 1e15:
        return 0, 0
    first, end = int(np.floor(centre - half + _SLIVER)), int(np.ceil(centre + half - _SLIVER))
    return max(first, 0), min(end, size)


@inlined_kernel
def _overlap(cell: int, centre: float, half: float) -> float:
    # Python's `min` and `max` would spend time on NaN.
    high, low = cell + 1 - centre, cell - centre
    return (high if high < half else half) - (low if low > -half else -half)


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


@inlined_kernel
def _mean_under(source: np.ndarray, x: float, y: float, half_x: float, half_y: float) -> float:
    total = area = 0.0
    top, bottom = _cells_under(y, half_y, source.shape[0])
    for column in range(*_cells_under(x, half_x, source.shape[1])):
        width, down, known = _overlap(column, x, half_x), 0.0, 0.0
        for row in range(top, bottom):
            value = source[np.uintp(row), np.uintp(column)]
            if not np.isnan(value):
                height = _overlap(row, y, half_y) if row == top or row == bottom - 1 else 1.0
                down += height * value
                known += height
        total, area = total + width * down, area + width * known
    return total / area


@inlined_kernel
def _areas_under(
    places: np.ndarray,
    box: tuple[float, float, float, float],
    listed: np.ndarray,
    areas: np.ndarray,
) -> int:
    """Add up `areas` by class, list the classes under a box, and return how many there are.

    Classes are counted from 1, and 0 is missing. The caller clears the areas of those listed.
    """
    x, y, half_x, half_y = box
    found, areas[0] = 0, 1
    first, end = _cells_under(x, half_x, places.shape[1])
    for row in range(*_cells_under(y, half_y, places.shape[0])):
        height = _overlap(row, y, half_y)
        for column in range(first, end):
            own = np.uint32(places[np.uintp(row), np.uintp(column)] + 1)
            # A candidate is always written, and kept by counting it.
            listed[np.uintp(found)] = own
            found += areas[own] == 0
            areas[own] += height * _overlap(column, x, half_x)
    return found


def majority(source: np.ndarray, top: int, left: int, at: Positions) -> np.ndarray:
    """The class with most area under each box, the lowest on a tie."""
    codes, places = number_codes(source)
    return _majority(places, top, left, at, np.append(np.nan, codes))


@kernel
def _majority(
    places: np.ndarray, top: int, left: int, at: Positions, codes: np.ndarray
) -> np.ndarray:
    result = np.empty(at.x.shape, np.float32)
    listed, areas = np.empty(len(codes), np.uint32), np.zeros(len(codes))
    for cell in np.ndindex(result.shape):
        most, winner = -1.0, np.uint32(0)
        for index in range(_areas_under(places, _box(at, cell, top, left), listed, areas)):
            own = listed[index]
            area, areas[own] = areas[own], 0
            wins = (area - most > _SLIVER) | ((area - most >= -_SLIVER) & (own < winner))
            most, winner = area if wins else most, own if wins else winner
        result[cell] = codes[winner]
    return result


def fractions(
    source: np.ndarray, top: int, left: int, at: Positions, classes: np.ndarray
) -> np.ndarray:
    """Each sorted class's share of the valid area under each box, as (class, row, column)."""
    codes, places = number_codes(source)
    bands = np.where(np.isin(codes, classes), np.searchsorted(classes, codes), -1)
    return _fractions(places, top, left, at, np.append(-1, bands), len(classes))


@kernel
def _fractions(
    places: np.ndarray, top: int, left: int, at: Positions, bands: np.ndarray, count: int
) -> np.ndarray:
    result = np.zeros((count, *at.x.shape), np.float32)
    listed, areas = np.empty(len(bands), np.uint32), np.zeros(len(bands))
    for cell in np.ndindex(at.x.shape):
        found, total = _areas_under(places, _box(at, cell, top, left), listed, areas), 0.0
        if not found:
            result[:, cell[0], cell[1]] = np.nan
        for index in range(found):
            total += areas[listed[index]]
        for index in range(found):
            own = listed[index]
            if bands[own] >= 0:
                result[bands[own], cell[0], cell[1]] = areas[own] / total
            areas[own] = 0
    return result
