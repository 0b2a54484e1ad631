"""Sums over the patches inside moving windows, each window a landscape of its own.

Every square window holds exactly one seam: a row that is a multiple of its height. From each seam
one sweep goes up and one down, joining a row of runs at a time. After each row a sweep notes how
the seam's runs are joined and what hangs on them, and sums the patches that do not reach the seam.
A window is two such notes put together, so its cost follows its side and not its area.
"""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.patches import LARGEST, Cell, add_patch
from uhiscale.kernels.runs import Runs, root_of
from uhiscale.kernels.window_counts import Placing

_CELLS, _ALONG, _ACROSS, _KEY = range(4)


class Index(NamedTuple):
    """Runs, with the means to find those inside a window at once."""

    runs: Runs
    # (column, row).
    run_at: np.ndarray
    # For each run, the first link of which it or a later run is the lower.
    first_links: np.ndarray


class _Nodes(NamedTuple):
    """A forest of runs. A root is the earliest of its patch, and holds the patch's counts."""

    parents: np.ndarray
    counts: np.ndarray
    # The last step at which a root was summed.
    seen: np.ndarray


class _Row(NamedTuple):
    """The part of a row that is in the window: its runs, their first node, and its columns."""

    first: int
    end: int
    node: int
    left: int
    right: int


@kernel
def index_runs(runs: Runs, width: int) -> Index:
    run_at = np.empty((width, len(runs.row_starts) - 1), np.int32)
    for row in range(run_at.shape[1]):
        for run in range(runs.row_starts[row], runs.row_starts[row + 1]):
            run_at[runs.starts[run] : runs.ends[run], row] = run
    first_links = np.zeros(len(runs.keys) + 1, np.int32)
    for lower in runs.lowers:
        first_links[lower + 1] += 1
    return Index(runs, run_at, np.cumsum(first_links).astype(np.int32))


def window_patches(
    index: Index,
    spans: np.ndarray,
    placing: Placing,
    grid_row: int,
    shape: tuple[int, int],
    diagonal: bool,
    cell: Cell,
) -> np.ndarray:
    """The sums of each window, as (window, key, sum). With one key in `shape`, all share it.

    `grid_row` is where row 0 of the runs lies on the whole grid, to which seams are anchored.
    """
    height, width = len(spans), int(spans[:, 1].max())
    out = np.zeros((placing.rows, placing.columns, *shape))
    room = (height + 1) * width
    nodes = _Nodes(
        np.empty(room, np.int32), np.empty((room, 4), np.int32), np.empty(room, np.int32)
    )
    # Two sweeps cost as much as two windows, so they pay only when windows overlap by more.
    if (spans == spans[0]).all() and 3 * placing.stride < height:
        joined, hanging = (
            np.empty((2, height, width), np.int32),
            np.empty((2, height, width, 3), np.int32),
        )
        notes = _Notes(joined, hanging, np.empty((2, height, *shape)))
        _by_seams(index, placing, grid_row, diagonal, cell, nodes, notes, np.empty(shape), out)
    else:
        _one_by_one(index, spans, placing, diagonal, cell, nodes, out)
    return out.reshape(-1, *shape)


class _Notes(NamedTuple):
    """For each direction and number of rows from the seam."""

    # The earliest run of the seam to which each is joined, and the counts that hang on it.
    joined: np.ndarray
    hanging: np.ndarray
    sums: np.ndarray


@inner_kernel
def _enter(index: Index, row: int, left: int, right: int, node: int, nodes: _Nodes) -> _Row:
    """Make a node of each run of a row, cut to the window."""
    first, end = index.run_at[left, row], index.run_at[right - 1, row] + 1
    for offset in range(end - first):
        run, own = np.uintp(first + offset), np.uintp(node + offset)
        cells = min(index.runs.ends[run], right) - max(index.runs.starts[run], left)
        nodes.parents[own], nodes.seen[own] = own, 0
        nodes.counts[own, _CELLS], nodes.counts[own, _ALONG] = cells, cells - 1
        nodes.counts[own, _ACROSS], nodes.counts[own, _KEY] = 0, index.runs.keys[run]
    return _Row(first, end, node, left, right)


@inner_kernel
def _unite(nodes: _Nodes, first: int, second: int, joins: int) -> None:
    first, second = root_of(nodes.parents, first), root_of(nodes.parents, second)
    kept, gone = np.uint32(min(first, second)), np.uint32(max(first, second))
    nodes.parents[gone] = kept
    is_new = np.int32(first != second)
    nodes.counts[kept, _CELLS] += is_new * nodes.counts[gone, _CELLS]
    nodes.counts[kept, _ALONG] += is_new * nodes.counts[gone, _ALONG]
    nodes.counts[kept, _ACROSS] += is_new * nodes.counts[gone, _ACROSS] + joins


@inner_kernel
def _join(index: Index, above: _Row, below: _Row, diagonal: bool, nodes: _Nodes) -> None:
    runs, left, right = index.runs, max(above.left, below.left), min(above.right, below.right)
    for link in range(index.first_links[below.first], index.first_links[below.end]):
        upper, lower = runs.uppers[np.uintp(link)], runs.lowers[np.uintp(link)]
        end = min(runs.ends[np.uint32(upper)], runs.ends[np.uint32(lower)], right)
        shared = end - max(runs.starts[np.uint32(upper)], runs.starts[np.uint32(lower)], left)
        if (above.first <= upper) & (upper < above.end) & (shared + diagonal > 0):
            _unite(
                nodes, upper - above.first + above.node, lower - below.first + below.node, shared
            )


@inner_kernel
def _sum_row(
    row: _Row, first_free: int, step: int, cell: Cell, nodes: _Nodes, sums: np.ndarray
) -> None:
    """Sum the patches of a row that this step has not met, and that are not on the seam."""
    for node in range(row.node, row.node + row.end - row.first):
        root = np.uint32(root_of(nodes.parents, node))
        key = nodes.counts[root, _KEY]
        if (root >= first_free) & (nodes.seen[root] != step) & (key >= 0):
            nodes.seen[root] = step
            cells, along = float(nodes.counts[root, _CELLS]), float(nodes.counts[root, _ALONG])
            add_patch(
                sums,
                min(key, len(sums) - 1),
                cells,
                along,
                float(nodes.counts[root, _ACROSS]),
                cell,
            )


@inner_kernel
def _one_by_one(
    index: Index,
    spans: np.ndarray,
    placing: Placing,
    diagonal: bool,
    cell: Cell,
    nodes: _Nodes,
    out: np.ndarray,
) -> None:
    for column in range(placing.columns):
        for row in range(placing.rows):
            top, left = placing.top + row * placing.stride, placing.left + column * placing.stride
            last = _enter(index, top, left + spans[0, 0], left + spans[0, 1], 0, nodes)
            for line in range(1, len(spans)):
                free = last.node + last.end - last.first
                now = _enter(
                    index, top + line, left + spans[line, 0], left + spans[line, 1], free, nodes
                )
                _join(index, last, now, diagonal, nodes)
                last = now
            every = _Row(0, last.node + last.end - last.first, 0, last.left, last.right)
            _sum_row(every, 0, 1, cell, nodes, out[row, column])


@inner_kernel
def _add_sums(sums: np.ndarray, more: np.ndarray) -> None:
    for key in range(len(sums)):
        largest = max(sums[key, LARGEST], more[key, LARGEST])
        for field in range(sums.shape[1]):
            sums[key, field] += more[key, field]
        sums[key, LARGEST] = largest


@inner_kernel
def _sweep(
    index: Index,
    seam: int,
    left: int,
    steps: int,
    way: int,
    diagonal: bool,
    cell: Cell,
    nodes: _Nodes,
    notes: _Notes,
    closed: np.ndarray,
) -> None:
    """`way` is 0 for up and 1 for down."""
    right = left + notes.joined.shape[2]
    last = _enter(index, seam, left, right, 0, nodes)
    on_seam = last.end - last.first
    # The seam's own cells are counted when the two sweeps are put together.
    for node in range(on_seam):
        nodes.counts[node, _CELLS] = nodes.counts[node, _ALONG] = 0
    closed.fill(0)
    for step in range(steps + 1):
        sums = notes.sums[way, step]
        sums.fill(0)
        if step:
            free = last.node + last.end - last.first
            now = _enter(index, seam + step if way else seam - step, left, right, free, nodes)
            _join(index, last if way else now, now if way else last, diagonal, nodes)
            _sum_row(now, on_seam, step, cell, nodes, sums)
            _sum_row(last, on_seam, step, cell, nodes, closed)
            _add_sums(sums, closed)
            last = now
        for node in range(on_seam):
            notes.joined[way, step, node] = root = root_of(nodes.parents, node)
            for count in range(3):
                notes.hanging[way, step, node, count] = nodes.counts[node, count] * (root == node)


@inner_kernel
def _by_seams(
    index: Index,
    placing: Placing,
    grid_row: int,
    diagonal: bool,
    cell: Cell,
    nodes: _Nodes,
    notes: _Notes,
    closed: np.ndarray,
    out: np.ndarray,
) -> None:
    _, height, width = notes.joined.shape
    last_top = placing.top + (placing.rows - 1) * placing.stride
    first_seam = placing.top + -(placing.top + grid_row) % height
    for seam in range(first_seam, last_top + height, height):
        # The windows that hold this seam.
        first = max(-((placing.top + height - 1 - seam) // placing.stride), 0)
        end = min((seam - placing.top) // placing.stride + 1, placing.rows)
        highest, lowest = (
            placing.top + first * placing.stride,
            placing.top + (end - 1) * placing.stride,
        )
        for column in range(placing.columns if first < end else 0):
            left = placing.left + column * placing.stride
            _sweep(index, seam, left, seam - highest, 0, diagonal, cell, nodes, notes, closed)
            _sweep(
                index,
                seam,
                left,
                lowest + height - 1 - seam,
                1,
                diagonal,
                cell,
                nodes,
                notes,
                closed,
            )
            for row in range(first, end):
                up = seam - placing.top - row * placing.stride
                down, sums = height - 1 - up, out[row, column]
                own = _enter(index, seam, left, left + width, 0, nodes)
                for node in range(own.end - own.first):
                    for count in range(3):
                        nodes.counts[node, count] += (
                            notes.hanging[0, up, node, count] + notes.hanging[1, down, node, count]
                        )
                    for other in (notes.joined[0, up, node], notes.joined[1, down, node]):
                        if other != node:
                            _unite(nodes, other, node, 0)
                _sum_row(own, 0, 1, cell, nodes, sums)
                _add_sums(sums, notes.sums[0, up])
                _add_sums(sums, notes.sums[1, down])
