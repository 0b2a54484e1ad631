"""A forest as flat arrays, and how trees are put into that form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import kernel

SPLIT = np.dtype(
    [
        ("threshold", "<f4"),
        ("feature", "<u2"),
        ("missing_left", "<i2"),  # -1 or 0, so that it widens to a mask
        ("left", "<i4"),
        ("right", "<i4"),
    ]
)
SLOT_BITS = 5
SLOTS = 1 << SLOT_BITS
MOST_TREES = np.iinfo(np.uint16).max
MOST_FEATURES = np.iinfo(np.uint16).max
MOST_LEAVES = 1 << (31 - SLOT_BITS)


class Trees(NamedTuple):
    """Each tree's splits are contiguous, and a child comes after its parent.

    A root or child is the index of a split or, for a leaf, `~(row * SLOTS + tree % SLOTS)`.
    The slot tells trees apart while several are walked together.
    """

    splits: np.ndarray
    roots: np.ndarray
    # (row, output). In a classifier the first rows are the identity: the leaves of one class.
    leaves: np.ndarray


@kernel
def flatten_tree(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    classes: int,
) -> Trees:
    """One tree, from arrays by node. A leaf has a negative child; `classes` is 0 in regression."""
    references = np.empty(len(left), np.int32)
    leaves = np.zeros((classes + len(left) // 2 + 1, value.shape[1]))
    for row in range(classes):
        leaves[row, row] = 1
    split_count, rows = 0, classes
    for node in range(len(left)):
        if left[node] >= 0:
            references[node] = split_count
            split_count += 1
            continue
        row = rows
        for output in range(value.shape[1]):
            leaves[rows, output] = value[node, output]
            if output < classes and value[node, output] == 1:
                row = output
        references[node] = ~(row << SLOT_BITS)
        rows += row == rows

    splits = np.empty(split_count, SPLIT)
    for node in range(len(left)):
        if left[node] >= 0:
            split = splits[references[node]]
            # Rounded down, so that float32 values pass exactly when they pass in float64.
            limit = np.float32(threshold[node])
            if limit > threshold[node]:
                limit = np.nextafter(limit, np.float32(-np.inf))
            split["threshold"], split["feature"] = limit, feature[node]
            split["missing_left"] = -1 if missing_left[node] else 0
            split["left"], split["right"] = references[left[node]], references[right[node]]
    return Trees(splits, references[:1].copy(), leaves[:rows].copy())


def join_trees(parts: Sequence[Trees], classes: int) -> Trees:
    """One forest from single trees, in order."""
    splits = np.empty(sum(len(part.splits) for part in parts), SPLIT)
    roots = np.empty(len(parts), np.int32)
    first_split = added_rows = 0
    for tree, part in enumerate(parts):
        roots[tree] = _place(part, splits, first_split, added_rows, classes, tree % SLOTS)
        first_split += len(part.splits)
        added_rows += len(part.leaves) - classes
    leaves = [parts[0].leaves[:classes], *(part.leaves[classes:] for part in parts)]
    return Trees(splits, roots, np.concatenate(leaves))


def is_sound(trees: Trees, features: int) -> bool:
    """Whether every walk ends inside the arrays. The kernels check no bounds."""
    splits, roots, leaves = trees
    if [(a.dtype, a.ndim) for a in trees] != [(SPLIT, 1), (np.int32, 1), (np.float64, 2)]:
        return False
    children = np.stack([splits["left"], splits["right"]])
    references = np.concatenate([children.ravel(), roots])
    starts = np.append(roots[roots >= 0], len(splits))
    tree_ends = starts[np.searchsorted(starts[:-1], np.arange(len(splits)), side="right")]
    return bool(
        0 < len(roots) <= MOST_TREES
        and np.all(np.diff(starts) > 0)
        and np.all(~references >> SLOT_BITS < len(leaves))
        and np.all((children < 0) | ((children > np.arange(len(splits))) & (children < tree_ends)))
        and np.all(splits["feature"] < features)
    )


@kernel
def _place(
    tree: Trees, splits: np.ndarray, first_split: int, added_rows: int, classes: int, slot: int
) -> int:
    """Copy a tree's splits into a forest's, and return its root."""

    def moved(reference: int) -> int:
        row = ~reference >> SLOT_BITS
        leaf = ~((row + added_rows * (row >= classes)) << SLOT_BITS | slot)
        return reference + first_split if reference >= 0 else leaf

    for index in range(len(tree.splits)):
        splits[first_split + index] = tree.splits[index]
        split = splits[first_split + index]
        split["left"], split["right"] = moved(split["left"]), moved(split["right"])
    return moved(tree.roots[0])
