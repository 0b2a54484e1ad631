"""Exact areas of polygons and lengths of lines in each cell. Coordinates are in cells."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

# Areas below this share of a cell are rounding.
_SLIVER = 1e-9


@kernel
def polygon_totals(
    points: np.ndarray,
    ring_starts: np.ndarray,
    polygon_starts: np.ndarray,
    weights: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """Sum over polygons of `weights` (polygon, plane) times the share of each cell covered.

    Rings are closed; a polygon's first ring is its outside and the rest are holes.
    """
    totals = np.zeros((weights.shape[1], *shape))
    for polygon in range(len(weights)):
        first_ring, end_ring = polygon_starts[polygon], polygon_starts[polygon + 1]
        outside = points[ring_starts[first_ring] : ring_starts[first_ring + 1]]
        left, right = _span(outside[:, 0], shape[1])
        top, bottom = _span(outside[:, 1], shape[0])
        if left >= right or top >= bottom:
            continue
        # Each edge marks how coverage changes along its rows; a running sum recovers it.
        changes = np.zeros((bottom - top, right - left + 2))
        for ring in range(first_ring, end_ring):
            corners = points[ring_starts[ring] : ring_starts[ring + 1]]
            sign = _winding(corners) * (1 if ring == first_ring else -1)
            for index in range(len(corners) - 1):
                x0, y0 = corners[index, 0] - left, corners[index, 1] - top
                x1, y1 = corners[index + 1, 0] - left, corners[index + 1, 1] - top
                _mark_edge(x0, y0, x1, y1, sign, changes)
        for row in range(bottom - top):
            covered = 0.0
            for column in range(right - left):
                covered += changes[row, column]
                if covered > _SLIVER:
                    for plane in range(len(totals)):
                        totals[plane, top + row, left + column] += covered * weights[polygon, plane]
    return totals


@inner_kernel
def _span(coordinates: np.ndarray, size: int) -> tuple[int, int]:
    low, high = np.inf, -np.inf
    for coordinate in coordinates:
        low, high = min(low, coordinate), max(high, coordinate)
    return int(max(np.floor(low), 0)), int(min(np.ceil(high), size))


@inner_kernel
def _winding(corners: np.ndarray) -> float:
    """The sign that makes a ring's inside count as positive."""
    area = 0.0
    for index in range(len(corners) - 1):
        middle = corners[index, 0] + corners[index + 1, 0] - 2 * corners[0, 0]
        area -= middle * (corners[index + 1, 1] - corners[index, 1])
    return np.sign(area)


@inner_kernel
def _mark_edge(
    x0: float, y0: float, x1: float, y1: float, sign: float, changes: np.ndarray
) -> None:
    if y0 == y1:
        return
    if y0 > y1:
        x0, y0, x1, y1, sign = x1, y1, x0, y0, -sign
    slope, width = (x1 - x0) / (y1 - y0), changes.shape[1] - 2
    for row in range(int(max(np.floor(y0), 0)), int(min(np.ceil(y1), len(changes)))):
        enters, leaves = max(y0, row), min(y1, row + 1)
        xa, xb = x0 + (enters - y0) * slope, x0 + (leaves - y0) * slope
        x, east, rise = min(xa, xb), max(xa, xb), sign * (leaves - enters)
        run = east - x
        while x < width:
            # All that lies west of the window is one piece, on its first column's west side.
            column = max(int(np.floor(x)), 0)
            end = min(east, 0.0 if x < 0 else column + 1.0)
            piece = rise * (end - x) / run if run else rise
            middle = max((x + end) / 2 - column, 0)
            changes[row, column] += piece * (1 - middle)
            changes[row, column + 1] += piece * middle
            if end >= east:
                break
            x = end


@kernel
def line_lengths(
    points: np.ndarray,
    line_starts: np.ndarray,
    cell_size: tuple[float, float],
    shape: tuple[int, int],
) -> np.ndarray:
    """Length of line in each cell, in the unit of `cell_size` (height, width)."""
    lengths = np.zeros(shape)
    for line in range(len(line_starts) - 1):
        for index in range(line_starts[line], line_starts[line + 1] - 1):
            x, y = points[index]
            dx, dy = points[index + 1, 0] - x, points[index + 1, 1] - y
            length = np.hypot(dy * cell_size[0], dx * cell_size[1])
            cuts = np.concatenate((_crossings(x, dx, shape[1]), _crossings(y, dy, shape[0])))
            cuts.sort()
            start = 0.0
            for end in cuts:
                middle = (start + end) / 2
                row, column = np.floor(y + middle * dy), np.floor(x + middle * dx)
                if 0 <= row < shape[0] and 0 <= column < shape[1]:
                    lengths[int(row), int(column)] += (end - start) * length
                start = end
    return lengths


@kernel
def _crossings(start: float, change: float, size: int) -> np.ndarray:
    """Shares of a segment at which it crosses a cell side in the window, and then its end."""
    first = max(np.floor(min(start, start + change)) + 1, 0)
    end = min(np.ceil(max(start, start + change)), size + 1)
    shares = np.ones(max(int(end - first), 0) + 1)
    for index in range(len(shares) - 1):
        shares[index] = (first + index - start) / change
    return shares
