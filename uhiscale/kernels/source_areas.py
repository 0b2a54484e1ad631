"""Sums of a weight over a raster around many points.

The raster is held as runs of equal cells along its rows, and the weight as its running total on
a lattice that divides each cell. A run then costs one look-up, however long or short it is.
"""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@kernel
def equal_runs(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The run that holds each cell, and each run's end column and value."""
    holders = np.empty(cells.shape, np.int32)
    ends, values = np.empty(cells.size, np.int32), np.empty(cells.size, cells.dtype)
    count = 0
    for row in range(cells.shape[0]):
        line, own, first = cells[row], holders[row], count
        previous = line[0]
        for column in range(len(line)):
            count += line[column] != previous
            own[column], ends[np.uint32(count)], previous = count, column + 1, line[column]
        count += 1
        for run in range(first, count):
            values[np.uint32(run)] = line[np.uint32(ends[np.uint32(run)] - 1)]
    return holders, ends[:count], values[:count]


@inner_kernel
def weigh_runs(
    holders: np.ndarray,
    ends: np.ndarray,
    places: np.ndarray,
    values: np.ndarray | None,
    totals: np.ndarray,
    divisions: tuple[int, int],
    corners: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each run's weight to `weights[point, places[run]]`, and times any `values` to `sums`.

    `totals[i, j]` is the weight above and left of a lattice node, and `corners` the lattice row
    and column of `totals[0, 0]` for each point. The raster must hold all of the lattice.
    """
    height, width = totals.shape[0] - 1, totals.shape[1] - 1
    down, across = divisions
    for point in range(len(corners)):
        top, left, own = corners[point, 0], corners[point, 1], weights[point]
        west, east = np.uint32(left // across), np.uint32((left + width - 1) // across)
        weighted = 0.0
        for row in range(top // down, (top + height - 1) // down + 1):
            upper = totals[np.uint32(max(row * down - top, 0))]
            lower = totals[np.uint32(min((row + 1) * down - top, height))]
            run, last = (
                np.uint64(holders[np.uint32(row), west]),
                np.uint64(holders[np.uint32(row), east]),
            )
            before = 0
            while run < last:
                end = np.uint64(ends[run] * across - left)
                reached = lower[end] - upper[end]
                own[np.uint32(places[run])] += reached - before
                if values is not None:
                    weighted += (reached - before) * np.float64(values[run])
                run, before = run + np.uint64(1), reached
            rest = lower[np.uint32(width)] - upper[np.uint32(width)] - before
            own[np.uint32(places[last])] += rest
            if values is not None:
                weighted += rest * np.float64(values[last])
        sums[point] = weighted
