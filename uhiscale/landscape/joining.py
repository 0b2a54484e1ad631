"""Joining the pieces of patches across the borders of tiles."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.patches import ACROSS, ALONG, FIRST_COLUMN, FIRST_ROW
from uhiscale.kernels.runs import components
from uhiscale.landscape.pieces import Summary, Survey, zone_and_class
from uhiscale.raster.windows import Window


class Joined(NamedTuple):
    """The patches that pieces make, and the unlike sides that lie on borders."""

    keys: np.ndarray
    patches: np.ndarray
    # For each tile, the patch of each of its pieces.
    owners: list[np.ndarray]
    pairs: np.ndarray
    sides: np.ndarray


def join_pieces(survey: Survey, tiles: Sequence[Window], summaries: Sequence[Summary]) -> Joined:
    keys = np.concatenate([own.piece_keys for own in summaries])
    pieces = np.concatenate([own.pieces for own in summaries])
    offsets = np.cumsum([0, *(len(own.pieces) for own in summaries)])
    links, pairs, sides = (
        [np.empty((0, 2), np.int64)],
        [np.empty((0, 2), np.int64)],
        [np.empty((0, 2), np.int32)],
    )
    for way, before, after in _seams(tiles, summaries, offsets):
        facing = _valid(before, after)
        alike = np.equal(*keys[facing].T)
        np.add.at(pieces[:, way], facing[alike, 0], 1)
        unlike = keys[facing[~alike & np.equal(*zone_and_class(keys[facing].T)[0])]]
        unlike, counts = np.unique(unlike, axis=0, return_counts=True)
        pairs.append(unlike)
        sides.append(np.outer(counts, [way == ALONG, way == ACROSS]).astype(np.int32))
        corners = [_valid(before[1:], after[:-1]), _valid(before[:-1], after[1:])] * survey.diagonal
        links += [own[np.equal(*keys[own].T)] for own in (facing, *corners)]

    owners, count = components(len(keys), *np.concatenate(links).T.copy())
    patches, own_keys = np.zeros((count, pieces.shape[1]), np.int64), np.empty(count, np.int64)
    np.add.at(patches, owners, pieces)
    # Written from the last piece in reading order to the first, which is the one that stays.
    order = np.argsort(-survey.ids(pieces))
    patches[owners[order], FIRST_ROW : FIRST_COLUMN + 1] = pieces[
        order, FIRST_ROW : FIRST_COLUMN + 1
    ]
    own_keys[owners] = keys
    by_tile = np.split(owners, offsets[1:-1])
    return Joined(own_keys, patches, by_tile, np.concatenate(pairs), np.concatenate(sides))


def _valid(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.column_stack([before, after])[(before >= 0) & (after >= 0)]


def _seams(
    tiles: Sequence[Window], summaries: Sequence[Summary], offsets: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The pieces on both sides of each seam, over its whole length so that corners meet."""
    numbers = np.arange(len(tiles)).reshape(len({tile.top for tile in tiles}), -1)

    def line(tiles: np.ndarray, side: str) -> np.ndarray:
        own = [getattr(summaries[tile], side) for tile in tiles]
        return np.concatenate(
            [np.where(o < 0, -1, o + offsets[t]) for o, t in zip(own, tiles, strict=True)]
        )

    for upper, lower in pairwise(numbers):
        yield ACROSS, line(upper, "bottom"), line(lower, "top")
    for western, eastern in pairwise(numbers.T):
        yield ALONG, line(western, "right"), line(eastern, "left")
