"""Measures of patches, and the sums over patches that landscape metrics are made from."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.runs import Runs

# What is known of a patch: its cells, its like joins along and across the rows,
# the sums of its cells' rows and columns, and the place of its first cell.
CELLS, ALONG, ACROSS, ROWS, COLUMNS, FIRST_ROW, FIRST_COLUMN = range(7)

# The sums. Kernels fill as many of them as there is room for.
NUMBER, LARGEST, SQUARES, COHESION, MOMENTS = range(5)
SHAPE_MEASURES = ("AREA", "PERIM", "PARA", "SHAPE", "FRAC")
# Each of those has the sums of x, of x² and of x times the patch's cells.
SHAPE_SUMS = MOMENTS + 3 * len(SHAPE_MEASURES)

# Height and width, in metres.
Cell = tuple[float, float]


@inner_kernel
def least_perimeter(cells: float) -> float:
    """In cell sides, of the most compact shape of so many cells."""
    return 2 * np.ceil(2 * np.sqrt(cells))


@kernel
def least_perimeters(cells: np.ndarray) -> np.ndarray:
    flat, result = cells.ravel(), np.empty(cells.size)
    for index in range(len(flat)):
        result[index] = least_perimeter(np.float64(flat[index]))
    return result.reshape(cells.shape)


@inner_kernel
def shape_of(cells: float, along: float, across: float, cell: Cell) -> tuple[float, ...]:
    """AREA (ha), PERIM (m), PARA (m/ha), SHAPE and FRAC. Perimeters include holes."""
    area = cells * cell[0] * cell[1]
    perimeter = 2 * ((cells - along) * cell[0] + (cells - across) * cell[1])
    shape = (4 * cells - 2 * (along + across)) / least_perimeter(cells)
    fractal = 1.0 if cells == 1 or area == 1 else 2 * np.log(perimeter / 4) / np.log(area)
    return area / 1e4, perimeter, 1e4 * perimeter / area, shape, fractal


@inner_kernel
def add_patch(
    sums: np.ndarray, key: int, cells: float, along: float, across: float, cell: Cell
) -> None:
    """Add a patch to the row `key` of (key, sum)."""
    row = np.uintp(key)
    sums[row, NUMBER] += 1
    sums[row, LARGEST] = max(sums[row, LARGEST], cells)
    sums[row, SQUARES] += cells * cells
    if sums.shape[1] > COHESION:
        _add_shape(sums[row], cells, along, across, cell)


@inner_kernel
def _add_shape(sums: np.ndarray, cells: float, along: float, across: float, cell: Cell) -> None:
    sums[COHESION] += (4 * cells - 2 * (along + across)) * np.sqrt(cells)
    if len(sums) > MOMENTS:
        for index, value in enumerate(shape_of(cells, along, across, cell)):
            sums[MOMENTS + 3 * index] += value
            sums[MOMENTS + 3 * index + 1] += value * value
            sums[MOMENTS + 3 * index + 2] += value * cells


@inner_kernel
def add_patches(sums: np.ndarray, keys: np.ndarray, patches: np.ndarray, cell: Cell) -> None:
    """Those with a key of -1 are left out."""
    for index, key in enumerate(keys):
        if key >= 0:
            cells, along, across = (
                patches[index, CELLS],
                patches[index, ALONG],
                patches[index, ACROSS],
            )
            add_patch(sums, key, float(cells), float(along), float(across), cell)


@kernel
def shapes_of(patches: np.ndarray, cell: Cell) -> np.ndarray:
    """The `SHAPE_MEASURES`, as (measure, patch)."""
    shapes = np.empty((len(SHAPE_MEASURES), len(patches)))
    for index, patch in enumerate(patches):
        own = shape_of(float(patch[CELLS]), float(patch[ALONG]), float(patch[ACROSS]), cell)
        for measure, value in enumerate(own):
            shapes[measure, index] = value
    return shapes


@kernel
def measure_patches(
    runs: Runs, labels: np.ndarray, count: int, top: int, left: int
) -> tuple[np.ndarray, np.ndarray]:
    """The key of each patch and what is known of it, in a tile whose corner is given."""
    keys, patches = np.empty(count, np.int32), np.zeros((count, FIRST_COLUMN + 1), np.int64)
    for row in range(len(runs.row_starts) - 2, -1, -1):
        # Backwards, so that the first run of a patch is the last to be written.
        for run in range(runs.row_starts[row + 1] - 1, runs.row_starts[row] - 1, -1):
            place = np.uintp(run)
            patch, start = np.uint32(labels[place]), left + runs.starts[place]
            length = runs.ends[place] - runs.starts[place]
            patches[patch, CELLS] += length
            patches[patch, ALONG] += length - 1
            patches[patch, ROWS] += length * (top + row)
            patches[patch, COLUMNS] += length * (2 * start + length - 1) >> 1
            patches[patch, FIRST_ROW], patches[patch, FIRST_COLUMN] = top + row, start
            keys[patch] = runs.keys[place]
    for link in range(len(runs.uppers)):
        upper, lower = np.uint32(runs.uppers[link]), np.uint32(runs.lowers[link])
        shared = min(runs.ends[upper], runs.ends[lower]) - max(
            runs.starts[upper], runs.starts[lower]
        )
        patches[np.uint32(labels[lower]), ACROSS] += shared
    return keys, patches


@kernel
def distance_sums(runs: Runs, labels: np.ndarray, centres: np.ndarray, cell: Cell) -> np.ndarray:
    """For each patch, the summed metres from its cells to its centre, given as (row, column)."""
    sums = np.zeros(len(centres))
    for row in range(len(runs.row_starts) - 1):
        for run in range(runs.row_starts[row], runs.row_starts[row + 1]):
            patch, total = labels[run], 0.0
            down = ((row - centres[patch, 0]) * cell[0]) ** 2
            for column in range(runs.starts[run], runs.ends[run]):
                total += np.sqrt(down + ((column - centres[patch, 1]) * cell[1]) ** 2)
            sums[patch] += total
    return sums
