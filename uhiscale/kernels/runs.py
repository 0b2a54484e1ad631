"""A raster of keys as runs along its rows, and the patches that they form. Key -1 is missing."""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


class Runs(NamedTuple):
    """Runs tile every row, in reading order. Links join two runs of one key that touch."""

    # Each row's first run, and then the number of runs.
    row_starts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    keys: np.ndarray
    # Links are in the order of their lower runs.
    uppers: np.ndarray
    lowers: np.ndarray


@kernel
def find_runs(keys: np.ndarray, diagonal: bool) -> Runs:
    height, width = keys.shape
    row_starts, starts = np.empty(height + 1, np.int32), np.empty(keys.size + 1, np.int32)
    count = 0
    for row in range(height):
        cells = keys[row]
        row_starts[row], starts[count] = count, 0
        count += 1
        for column in range(1, width):
            starts[np.uintp(count)] = column
            count += cells[column] != cells[column - 1]
    row_starts[height], starts[count] = count, 0
    ends, own = np.empty(count, np.int32), np.empty(count + 1, np.int32)
    for row in range(height):
        for run in range(row_starts[row], row_starts[row + 1]):
            ends[run], own[run] = starts[run + 1] or width, keys[row, starts[run]]
    uppers, lowers = np.empty(2 * count + 3, np.int32), np.empty(2 * count + 3, np.int32)
    links = _link(row_starts, ends, own, width, diagonal, uppers, lowers)
    return Runs(row_starts, starts[:count], ends, own[:count], uppers[:links], lowers[:links])


@inner_kernel
def _link(
    row_starts: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    width: int,
    diagonal: bool,
    uppers: np.ndarray,
    lowers: np.ndarray,
) -> int:
    """Walk each two rows side by side. A candidate is always written, and kept by counting it."""
    count, one = np.uintp(0), np.uintp(1)
    for row in range(1, len(row_starts) - 1):
        upper, lower = np.uintp(row_starts[row - 1]), np.uintp(row_starts[row])
        while lower < np.uintp(row_starts[row + 1]):
            above, below = keys[upper], keys[lower]
            uppers[count], lowers[count] = upper, lower
            count += np.uintp((above == below) & (below >= 0))
            at_corner = diagonal & (ends[upper] == ends[lower]) & (ends[lower] < width)
            uppers[count], lowers[count] = upper + one, lower
            count += np.uintp(at_corner & (keys[upper + one] == below) & (below >= 0))
            uppers[count], lowers[count] = upper, lower + one
            count += np.uintp(at_corner & (keys[lower + one] == above) & (above >= 0))
            upper, lower = (
                upper + np.uintp(ends[upper] <= ends[lower]),
                lower + np.uintp(ends[lower] <= ends[upper]),
            )
    return int(count)


@inner_kernel
def root_of(parents: np.ndarray, node: int) -> int:
    """The root of a node's tree. The path to it is halved on the way."""
    here = np.uint32(node)
    while parents[here] != here:
        parents[here] = parents[np.uint32(parents[here])]
        here = np.uint32(parents[here])
    return int(here)


@kernel
def components(count: int, firsts: np.ndarray, seconds: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the groups that pairs of nodes form, in the order of their first nodes."""
    parents = np.arange(count, dtype=np.int32)
    for link in range(len(firsts)):
        first, second = root_of(parents, firsts[link]), root_of(parents, seconds[link])
        parents[np.uint32(max(first, second))] = min(first, second)
    groups = 0
    for node in range(count):
        is_root = parents[node] == node
        # A parent comes before its child, and so already holds their group's number.
        parents[node] = groups if is_root else parents[np.uint32(parents[node])]
        groups += is_root
    return parents, groups
