"""The cellular automaton's claims on cells, and which of them are granted.

Classes are numbered from 0. A *change* is one integer: the cell's number in reading order, then
its old class, then its new one. A *claim* is a change with a key, whose upper half is its score
and whose lower half is a shuffle of its position. So no two rival claims tie.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.contiguity import CHANGED, CLASS_MASK, LIMITS, REACH, above_limit, score_lanes
from uhiscale.kernels.lanes import LANES
from uhiscale.kernels.noise import uniform_at

CLASS_BITS = 6
CELL_SHIFT = 2 * CLASS_BITS
# The place or the state of a missing cell.
NONE = 255
MOST_CLASSES = 63
_NEIGHBOURS = 12
NEVER = np.uint64(2**64 - 1)
_HALF = np.uint64(32)


class Tile(NamedTuple):
    # With a margin of `REACH`, and then as wide as whole vectors are.
    state: np.ndarray
    # (target, row, column)
    suitability: np.ndarray
    # The number of its first cell, and the grid's width.
    first: int
    stride: int


class Contest(NamedTuple):
    # The class of each plane of suitability.
    targets: np.ndarray
    # (source, target class): the lowest key worth reporting.
    cuts: np.ndarray
    # The weight of a cell with no neighbour of the class.
    floor: float
    seed: int


def in_lanes(width: int) -> int:
    return -(-width // LANES) * LANES


@kernel
def class_places(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each cell's place among `codes`, or NONE."""
    places = np.full(values.shape, NONE, np.uint8)
    for row in range(len(values)):
        line, out = values[row], places[row]
        for place in range(len(codes)):
            code = np.float32(codes[place])
            for column in range(len(line)):
                out[column] = np.uint8(place) if line[column] == code else out[column]
    return places


@inner_kernel
def tidy_suitability(plane: np.ndarray, is_free: np.ndarray) -> tuple[np.int32, np.int32]:
    """Make missing values 0. Count the free cells with a value, and with an impossible one."""
    known = wrong = np.int32(0)
    for cell in range(len(plane)):
        value, counts = plane[cell], is_free[cell]
        known = np.int32(known + (counts & (value == value)))
        wrong = np.int32(wrong + (counts & ((value < 0) | (value == np.inf))))
        plane[cell] = value if value > 0 else np.float32(0)
    return known, wrong


@inner_kernel
def disturb(plane: np.ndarray, top: int, left: int, seed: int, strength: float) -> None:
    """Divide by exponential noise. At strength 1, the top cells are a draw in proportion."""
    for row in range(plane.shape[0]):
        for column in range(plane.shape[1]):
            if plane[row, column] > 0:
                wait = -np.log1p(-uniform_at(seed, top + row, left + column))
                plane[row, column] *= np.float32(max(wait, 1e-12)) ** np.float32(-strength)


@inner_kernel
def replay(
    changes: np.ndarray, first: int, stride: int, plane: np.ndarray, marks: np.ndarray
) -> None:
    """Write sorted changes into a plane inside the grid: each as the mark of its new class."""
    for row in range(plane.shape[0]):
        start = first + row * stride
        low, high = 0, len(changes)
        while low < high:
            middle = (low + high) // 2
            is_before = changes[middle] >> CELL_SHIFT < start
            low, high = (middle + 1, high) if is_before else (low, middle)
        while low < len(changes) and (changes[low] >> CELL_SHIFT) - start < plane.shape[1]:
            new = marks[changes[low] & CLASS_MASK]
            plane[row, np.uintp((changes[low] >> CELL_SHIFT) - start)] = new
            low += 1


@inner_kernel
def _weights(floor: float) -> tuple[np.float32, np.float32]:
    """Without neighbours, and for each."""
    return np.float32(floor), np.float32((1 - floor) / _NEIGHBOURS)


@inner_kernel
def _salt(seed: int, target: int) -> int:
    return int(uniform_at(seed, target, -1) * 2**26) << CLASS_BITS | target


@inner_kernel
def _key(score: np.float32, cell: int | np.intp, salt: int) -> np.uint64:
    # MurmurHash3's finaliser maps 32 bits one to one.
    mixed = np.uint32(cell + salt)
    mixed = np.uint32(np.uint32(mixed ^ mixed >> 16) * np.uint32(0x85EBCA6B))
    mixed = np.uint32(np.uint32(mixed ^ mixed >> 13) * np.uint32(0xC2B2AE35))
    return np.uint64(np.float32(score).view(np.uint32)) << _HALF | np.uint64(mixed ^ mixed >> 16)


@kernel
def find_claims(
    tile: Tile, contest: Contest, ceilings: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """The keys and changes of the claims from their cut up to below their ceiling."""
    _, height, width = tile.suitability.shape
    lowest = (contest.cuts >> _HALF).astype(np.uint32).view(np.float32)
    keys, changes = np.empty(room + width, np.uint64), np.empty(room + width, np.int64)
    scores, found = np.empty(LANES, np.float32), 0
    for plane, target in enumerate(contest.targets):
        limits = np.full(LIMITS, np.inf, np.float32)
        for source in np.flatnonzero(contest.cuts[:, target] < ceilings[:, target]):
            # The largest weight may round to a little over 1.
            below = np.nextafter(np.float32(lowest[source, target] * (1 - 1e-6)), np.float32(-1))
            limits[source % LIMITS] = min(limits[source % LIMITS], below)
        search, row = _Search(plane, limits, ceilings, scores), 0
        while row < height and limits.min() < np.inf:
            if found + width > len(keys):
                keys, changes = np.concatenate((keys, keys)), np.concatenate((changes, changes))
            row, found = _scan(tile, contest, search, row, keys, changes, found)
    return keys[:found], changes[:found]


class _Search(NamedTuple):
    plane: int
    # By source: a score must exceed it.
    limits: np.ndarray
    ceilings: np.ndarray
    scores: np.ndarray


@inner_kernel
def _scan(
    tile: Tile,
    contest: Contest,
    search: _Search,
    row: int,
    keys: np.ndarray,
    changes: np.ndarray,
    found: int,
) -> tuple[int, int]:
    """Go on from a row while there is room. Returns the next row and the claims so far."""
    (_, height, width), wide = tile.suitability.shape, tile.state.shape[1]
    target, (_, limits, ceilings, scores) = contest.targets[search.plane], search
    weights, salt = _weights(contest.floor), _salt(contest.seed, target)
    while row < height and found + width <= len(keys):
        suitability, states = tile.suitability[search.plane, row], tile.state[row + REACH, REACH:]
        for start in range(0, width, LANES):
            # No weight is above 1, so neighbours are counted only where it could matter.
            if above_limit(suitability[start:], states, start, limits):
                place = (row + REACH) * wide + REACH + start, wide, target
                score_lanes(tile.state, place, suitability[start:], weights, scores)
                passed = above_limit(scores, states, start, limits)
                while passed:
                    lane = np.uintp(trailing_zeros(passed))
                    passed &= passed - 1
                    cell = tile.first + row * tile.stride + start + np.intp(lane)
                    own, key = states[np.uintp(start) + lane], _key(scores[lane], cell, salt)
                    keys[np.uintp(found)] = key
                    changes[np.uintp(found)] = (
                        cell << CELL_SHIFT | np.intp(own) << CLASS_BITS | target
                    )
                    found += (contest.cuts[own, target] <= key) & (key < ceilings[own, target])
        row += 1
    return row, found


@kernel
def sample_claims(
    tile: Tile, contest: Contest, wanted: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every `wanted` (source, target class) claim on one cell in `step`."""
    planes, height, width = tile.suitability.shape
    room, (floor, slope) = (height * width // step + 1) * planes, _weights(contest.floor)
    keys, changes, found = np.empty(room, np.uint64), np.empty(room, np.int64), 0
    counts, salts = np.zeros(CHANGED, np.uint8), [_salt(contest.seed, t) for t in contest.targets]
    for index in range(tile.first % step, height * width, step):
        row, column = divmod(index, width)
        source = np.intp(tile.state[row + REACH, column + REACH])
        if source < CHANGED:
            counts[:], cell = 0, tile.first + row * tile.stride + column
            for down in range(2 * REACH + 1):
                for across in range(abs(down - REACH), 2 * REACH + 1 - abs(down - REACH)):
                    counts[tile.state[row + down, column + across] & CLASS_MASK] += 1
            for plane, target in enumerate(contest.targets):
                score = tile.suitability[plane, row, column] * (
                    floor + slope * np.float32(counts[target])
                )
                keys[found] = _key(score, cell, salts[plane])
                changes[found] = cell << CELL_SHIFT | source << CLASS_BITS | target
                found += wanted[source, target]
    return keys[:found], changes[:found]


class Grants(NamedTuple):
    changes: np.ndarray
    # (source, target): what each quota still lacks; the key of its last claim, and that of the
    # claim about an eighth of the quota before the last.
    lacking: np.ndarray
    last: np.ndarray
    late: np.ndarray


@kernel
def grant(keys: np.ndarray, changes: np.ndarray, rising: np.ndarray, quotas: np.ndarray) -> Grants:
    """Going down the claims, grant each whose cell is still free and whose quota is not used up.

    `rising` orders them by key.
    """
    granted, count, bits = np.empty(min(quotas.sum(), len(changes)), np.int64), 0, 4
    lacking, marks = quotas.copy(), quotas // 8 + 40
    last, late = np.zeros(quotas.shape, np.intp), np.full(quotas.shape, -1)
    while 1 << bits < 4 * len(granted):
        bits += 1
    taken = np.full(1 << bits, -1, np.int64)
    for place, change in enumerate(changes[rising][::-1]):
        source, target = change >> CLASS_BITS & CLASS_MASK, change & CLASS_MASK
        if lacking[source, target]:
            cell = change >> CELL_SHIFT
            slot = np.intp(np.uint64(cell) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
            while taken[slot] >= 0 and taken[slot] != cell:
                slot = (slot + 1) & (len(taken) - 1)
            if taken[slot] < 0:
                taken[slot], granted[count], last[source, target] = cell, change, place
                if lacking[source, target] == marks[source, target]:
                    late[source, target] = place
                lacking[source, target] -= 1
                count += 1
                if count == len(granted):
                    break
    ends = np.full((2, *quotas.shape), NEVER)
    for source, target in np.argwhere(lacking < quotas):
        ends[0, source, target] = keys[rising[-1 - last[source, target]]]
        if late[source, target] >= 0:
            ends[1, source, target] = keys[rising[-1 - late[source, target]]]
    return Grants(granted[:count], lacking, ends[0], ends[1])
