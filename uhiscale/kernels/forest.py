"""Decision forests, walked 64 cells at a time.

Similar cells take nearly the same path through a tree. So cells are sorted by the leaves they
reach in the first few trees and cut into blocks of 64. A block goes down the trees as a 64-bit
mask: each node compares all its cells at once, splits the mask, and passes on the halves that
are not empty. The order of the cells changes the speed and never the answer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.lanes import LANES, SIFTED, add_where, at_most, sift
from uhiscale.kernels.memory import aligned_empty
from uhiscale.kernels.trees import SLOT_BITS, SLOTS, Trees

_SORTING_TREES = 3
_SORTED_VALUES = 1 << 22
_TREES_BETWEEN_TALLIES = 16
_EVERY_CELL = -1

# Three queues share one pair of arrays, which leaves the inner loop enough registers.
_ROOM = 2 * SLOTS * LANES + 3 * LANES
_OPEN, _CHILDREN, _ARRIVED = 0, _ROOM, 2 * _ROOM


class _Scratch(NamedTuple):
    nodes: np.ndarray
    masks: np.ndarray
    missing: np.ndarray
    rows: np.ndarray


def average(trees: Trees, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Mean of the leaves that each cell of `values` (feature, cell) reaches, as (cell, output).

    Leaves are added in the order of the trees, in float64. Cells not `wanted` are NaN.
    """
    means = np.full((values.shape[1], trees.leaves.shape[1]), np.nan)
    scratch = _scratch(len(values))
    for cells, blocks in _sorted_blocks(trees, values, wanted, scratch):
        totals = np.zeros((len(cells), trees.leaves.shape[1]))
        _add_up_blocks(trees, blocks, scratch, totals)
        means[cells] = totals / len(trees.roots)
    return means


def shares(trees: Trees, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Like `average` for classes, in float32, and faster if every leaf holds one class."""
    classes = trees.leaves.shape[1]
    if len(trees.leaves) > classes:
        return average(trees, values, wanted).astype(np.float32)
    result = np.empty((values.shape[1], classes), np.float32)
    result[~wanted] = np.nan
    scratch, votes = _scratch(len(values)), aligned_empty((classes + 1, LANES), np.uint16)
    for cells, blocks in _sorted_blocks(trees, values, wanted, scratch):
        _share_blocks(trees, blocks, cells, scratch, votes, result)
    return result


def vote(trees: Trees, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The output with the largest mean for each cell, or -1 if it is not `wanted`.

    Counting stops once a cell is decided.
    """
    winners = np.full(values.shape[1], -1, np.int32)
    classes = trees.leaves.shape[1]
    mixed_leaves_are_rare = len(trees.leaves) - classes <= len(trees.splits) // 50
    if mixed_leaves_are_rare:
        scratch = _scratch(len(values))
        votes = aligned_empty((classes + 1, LANES), np.uint16)
        for cells, blocks in _sorted_blocks(trees, values, wanted, scratch):
            _vote_blocks(trees, blocks, cells, scratch, votes, winners)
    unsettled = wanted & (winners < 0)
    if unsettled.any():
        winners[unsettled] = average(trees, values, unsettled)[unsettled].argmax(axis=1)
    return winners


def _scratch(features: int) -> _Scratch:
    return _Scratch(
        aligned_empty((3 * _ROOM,), np.int32),
        aligned_empty((3 * _ROOM,), np.int64),
        np.zeros(features, np.int64),
        aligned_empty((SLOTS, LANES), np.int32),
    )


def _sorted_blocks(
    trees: Trees, values: np.ndarray, wanted: np.ndarray, scratch: _Scratch
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of the wanted cells, each with its values as (block, feature, lane)."""
    features, count = values.shape
    run = (min(_SORTED_VALUES // features, count) // LANES + 1) * LANES
    blocks = aligned_empty((run // LANES, features, LANES), np.float32)
    sorter = _with_numbered_leaves(trees)
    for start in range(0, count, run):
        cells = start + np.flatnonzero(wanted[start : start + run])
        if cells.size > 4 * LANES:
            keys = np.empty(min(run, count - start), np.int64)
            _sort_keys(sorter, values.reshape(-1), count, start, scratch, keys)
            cells = cells[np.argsort(keys[cells - start])]
        _gather(values, cells, blocks)
        yield cells, blocks


def _with_numbered_leaves(trees: Trees) -> Trees:
    """The first trees, with each leaf named by its place in its tree."""
    later_roots = trees.roots[_SORTING_TREES:]
    splits = trees.splits[: later_roots[later_roots >= 0].min(initial=len(trees.splits))].copy()
    for side, name in enumerate(("left", "right")):
        children = splits[name]
        numbered = ~((2 * np.arange(len(splits)) + side) << SLOT_BITS | ~children % SLOTS)
        splits[name] = np.where(children < 0, numbered, children)
    return Trees(splits, trees.roots[:_SORTING_TREES], trees.leaves)


@inner_kernel
def _walk(
    splits: np.ndarray,
    roots: np.ndarray,
    values: np.ndarray,
    stride: int,
    cells: int,
    scratch: _Scratch,
) -> int:
    """Take a mask of cells down some trees; return the end of the queue of leaves reached.

    It goes a level at a time, so that no branch depends on the data.
    """
    nodes, masks, missing, _ = scratch
    for tree in range(len(roots)):
        nodes[_CHILDREN + tree], masks[_CHILDREN + tree] = roots[tree], cells
    children, arrived = len(roots), _ARRIVED
    while children:
        for spare in range(SIFTED):
            masks[np.uintp(_CHILDREN + children + spare)] = 0
        opened = _OPEN
        for start in range(_CHILDREN, _CHILDREN + children, SIFTED):
            opened += sift(nodes, masks, start, False, opened)
            arrived += sift(nodes, masks, start, True, arrived)
        for index in range(opened):
            split, mask = splits[np.uint32(nodes[index])], masks[index]
            left = at_most(values, split["feature"] * stride, split["threshold"])
            left = mask & (left | missing[split["feature"]] & split["missing_left"])
            first, second = np.uintp(_CHILDREN + 2 * index), np.uintp(_CHILDREN + 2 * index + 1)
            nodes[first], nodes[second] = split["left"], split["right"]
            masks[first], masks[second] = left, mask ^ left
        children = 2 * opened
    return arrived


@inner_kernel
def _note_rows(arrived: int, trees: int, scratch: _Scratch) -> None:
    """Fill `scratch.rows` (slot, lane) with the leaves that the last walk reached."""
    for slot in range(trees):
        for lane in range(LANES):
            scratch.rows[slot, lane] = 0
    for index in range(_ARRIVED, arrived):
        leaf = ~scratch.nodes[index]
        add_where(scratch.rows, leaf % SLOTS * LANES, scratch.masks[index], leaf >> SLOT_BITS)


@inner_kernel
def _note_missing(block: np.ndarray, scratch: _Scratch) -> None:
    for feature in range(len(block)):
        scratch.missing[feature] = ~at_most(block, feature * LANES, np.inf)


@inner_kernel
def _sort_keys(
    sorter: Trees, values: np.ndarray, count: int, first: int, scratch: _Scratch, keys: np.ndarray
) -> None:
    for offset in range(0, len(keys), LANES):
        # The last block steps back rather than read past the end.
        start = min(first + offset, count - LANES)
        arrived = _walk(sorter.splits, sorter.roots, values[start:], count, _EVERY_CELL, scratch)
        _note_rows(arrived, len(sorter.roots), scratch)
        for lane in range(first + offset - start, LANES):
            key = 0
            for slot in range(len(sorter.roots)):
                key = key << 21 | scratch.rows[slot, lane]
            keys[start + lane - first] = key


@inner_kernel
def _gather(values: np.ndarray, cells: np.ndarray, blocks: np.ndarray) -> None:
    for feature in range(len(values)):
        plane = values[feature]
        for start in range(0, len(cells), LANES):
            lanes, chosen = blocks[start // LANES, feature], cells[start : start + LANES]
            for lane in range(len(chosen)):
                lanes[lane] = plane[np.uintp(chosen[lane])]


@inner_kernel
def _first_lanes(count: int) -> int:
    return _EVERY_CELL if count >= LANES else (1 << count) - 1


@inner_kernel
def _add_up_blocks(trees: Trees, blocks: np.ndarray, scratch: _Scratch, totals: np.ndarray) -> None:
    # Trees are the outer loop so that a large forest's nodes are met again while in the cache.
    for first in range(0, len(trees.roots), SLOTS):
        roots = trees.roots[first : first + SLOTS]
        for start in range(0, len(totals), LANES):
            block, sums = blocks[start // LANES], totals[start : start + LANES]
            _note_missing(block, scratch)
            arrived = _walk(trees.splits, roots, block, LANES, _first_lanes(len(sums)), scratch)
            _note_rows(arrived, len(roots), scratch)
            _add_leaves(trees.leaves, scratch.rows[: len(roots)], sums)


@inner_kernel
def _add_leaves(leaves: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    for lane in range(len(totals)):
        for output in range(totals.shape[1]):
            total = totals[lane, output]
            for slot in range(len(rows)):
                total += leaves[np.uint32(rows[slot, lane]), output]
            totals[lane, output] = total


@inner_kernel
def _share_blocks(
    trees: Trees,
    blocks: np.ndarray,
    cells: np.ndarray,
    scratch: _Scratch,
    votes: np.ndarray,
    result: np.ndarray,
) -> None:
    each = np.float32(1 / len(trees.roots))
    for start in range(0, len(cells), LANES):
        block, lanes = blocks[start // LANES], min(LANES, len(cells) - start)
        _note_missing(block, scratch)
        votes.fill(0)
        _count_votes(trees.splits, trees.roots, block, _first_lanes(lanes), scratch, votes)
        for lane in range(lanes):
            row = result[cells[start + lane]]
            for choice in range(len(row)):
                row[choice] = votes[choice, lane] * each


@kernel
def _vote_blocks(
    trees: Trees,
    blocks: np.ndarray,
    cells: np.ndarray,
    scratch: _Scratch,
    votes: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Count whole votes. A cell whose result depends on a mixed leaf is left at -1."""
    tree_count, mixed = len(trees.roots), len(votes) - 1
    first_tally = min(tree_count * 11 // 20 + 1, tree_count)
    standing = np.empty((3, LANES), np.uint16)
    for start in range(0, len(cells), LANES):
        block, lanes = blocks[start // LANES], min(LANES, len(cells) - start)
        _note_missing(block, scratch)
        votes.fill(0)
        undecided, counted, tally = _first_lanes(lanes), 0, first_tally
        while counted < tree_count and undecided:
            _count_votes(trees.splits, trees.roots[counted:tally], block, undecided, scratch, votes)
            undecided &= ~_rank(votes, tree_count - tally, standing)
            counted, tally = tally, min(tally + _TREES_BETWEEN_TALLIES, tree_count)
        for lane in range(lanes):
            if not votes[mixed, lane] or not undecided >> lane & 1:
                winners[cells[start + lane]] = standing[0, lane]


@inner_kernel
def _count_votes(
    splits: np.ndarray,
    roots: np.ndarray,
    block: np.ndarray,
    cells: int,
    scratch: _Scratch,
    votes: np.ndarray,
) -> None:
    mixed = len(votes) - 1
    for first in range(0, len(roots), SLOTS):
        arrived = _walk(splits, roots[first : first + SLOTS], block, LANES, cells, scratch)
        for index in range(_ARRIVED, arrived):
            choice = min(~scratch.nodes[index] >> SLOT_BITS, mixed)
            add_where(votes, choice * LANES, scratch.masks[index], 1)


@inner_kernel
def _rank(votes: np.ndarray, uncounted: int, standing: np.ndarray) -> int:
    """Fill in each lane's leader, its votes and the runner-up's; mask the unassailable leads."""
    leader, most, second = standing[0], standing[1], standing[2]
    for lane in range(LANES):
        leader[lane] = most[lane] = second[lane] = 0
    for choice in range(len(votes) - 1):
        counts = votes[choice]
        for lane in range(len(counts)):
            count, best, ahead = counts[lane], most[lane], leader[lane]
            leader[lane] = np.uint16(choice) if count > best else ahead
            second[lane] = max(second[lane], min(count, best))
            most[lane] = max(best, count)
    decided = 0
    for lane in range(LANES):
        decided |= int(most[lane] > second[lane] + votes[-1, lane] + uncounted) << lane
    return decided
