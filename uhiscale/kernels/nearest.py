"""The distance from patches to the nearest other patch of their key, centre to centre.

Runs are sorted along a Z-curve into a binary tree of boxes. A branch that holds only the asking
patch is never entered, so a vast patch costs no more than a small one.
"""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.patches import Cell

_LEAF = 8
_TOP, _BOTTOM, _LEFT, _RIGHT, _LOW_KEY, _HIGH_KEY, _LOW_PATCH, _HIGH_PATCH = range(8)


class Segments(NamedTuple):
    """Runs with their first and last columns. Keys are small numbers; patches are unique."""

    rows: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    keys: np.ndarray
    patches: np.ndarray

    def where(self, chosen: np.ndarray) -> "Segments":
        return Segments(*(array[chosen] for array in self))


def shorten(
    squared: np.ndarray,
    owners: np.ndarray,
    asking: Segments,
    targets: Segments,
    cell: Cell,
    least: float,
) -> None:
    """Lower each asking run's `squared[owner]` to any nearer target's. None is below `least`."""
    if len(targets.rows):
        targets = targets.where(np.argsort(_curve(targets)))
        # Along the curve, each search meets the boxes that the last left in the cache.
        order = np.argsort(_curve(asking))
        _search(squared, owners[order], asking.where(order), targets, _boxes(targets), cell, least)


@kernel
def _curve(runs: Segments) -> np.ndarray:
    places = runs.keys.astype(np.int64) << 32
    top, left = runs.rows.min(), runs.firsts.min()
    for index in range(len(places)):
        middle = (runs.firsts[index] + runs.lasts[index]) // 2
        places[index] |= _spread(runs.rows[index] - top) << 1 | _spread(middle - left)
    return places


@inner_kernel
def _spread(number: int) -> int:
    """The low 16 bits, with a zero after each."""
    number &= 0xFFFF
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        number = (number | number << shift) & mask
    return number


@kernel
def _boxes(runs: Segments) -> np.ndarray:
    """The bounds of each node of a heap whose last half are the leaves."""
    leaves = 1
    while leaves * _LEAF < len(runs.rows):
        leaves *= 2
    boxes = np.empty((2 * leaves, 8), np.int64)
    boxes[:, ::2], boxes[:, 1::2] = 1 << 62, -1
    for index in range(len(runs.rows)):
        row, key, patch = runs.rows[index], runs.keys[index], runs.patches[index]
        lows, highs = (row, runs.firsts[index], key, patch), (row, runs.lasts[index], key, patch)
        box = leaves + index // _LEAF
        for side in range(4):
            boxes[box, 2 * side] = min(boxes[box, 2 * side], lows[side])
            boxes[box, 2 * side + 1] = max(boxes[box, 2 * side + 1], highs[side])
    for node in range(leaves - 1, 0, -1):
        for low in range(0, 8, 2):
            boxes[node, low] = min(boxes[2 * node, low], boxes[2 * node + 1, low])
            boxes[node, low + 1] = max(boxes[2 * node, low + 1], boxes[2 * node + 1, low + 1])
    return boxes


@inner_kernel
def _gap(row: int, first: int, last: int, box: tuple[int, int, int, int], cell: Cell) -> float:
    down, across = max(box[0] - row, row - box[1], 0), max(box[2] - last, first - box[3], 0)
    return (down * cell[0]) ** 2 + (across * cell[1]) ** 2


@kernel
def _search(
    squared: np.ndarray,
    owners: np.ndarray,
    asking: Segments,
    targets: Segments,
    boxes: np.ndarray,
    cell: Cell,
    least: float,
) -> None:
    leaves, nodes, gaps = len(boxes) // 2, np.empty(128, np.int64), np.empty(128)
    for run, owner in enumerate(owners):
        row, first, last = asking.rows[run], asking.firsts[run], asking.lasts[run]
        key, patch, best = asking.keys[run], asking.patches[run], squared[owner]
        nodes[0], gaps[0], depth = 1, 0, 1
        while depth and best > least:
            depth -= 1
            node = nodes[depth]
            if gaps[depth] >= best:
                continue
            if node >= leaves:
                start = (node - leaves) * _LEAF
                for other in range(start, min(start + _LEAF, len(targets.rows))):
                    own = (
                        targets.rows[other],
                        targets.rows[other],
                        targets.firsts[other],
                        targets.lasts[other],
                    )
                    counts = (targets.keys[other] == key) & (targets.patches[other] != patch)
                    best = min(best, _gap(row, first, last, own, cell) if counts else np.inf)
                continue
            before = depth
            for child in (2 * node, 2 * node + 1):
                has_key = (boxes[child, _LOW_KEY] <= key) & (key <= boxes[child, _HIGH_KEY])
                has_other = (boxes[child, _LOW_PATCH] != patch) | (
                    boxes[child, _HIGH_PATCH] != patch
                )
                box = (
                    boxes[child, _TOP],
                    boxes[child, _BOTTOM],
                    boxes[child, _LEFT],
                    boxes[child, _RIGHT],
                )
                nodes[depth], gaps[depth] = child, _gap(row, first, last, box, cell)
                depth += has_key & has_other & (gaps[depth] < best)
            # The nearer child goes on top.
            if depth - before == 2 and gaps[before] < gaps[before + 1]:
                nodes[before], nodes[before + 1] = nodes[before + 1], nodes[before]
                gaps[before], gaps[before + 1] = gaps[before + 1], gaps[before]
        squared[owner] = best
