"""Counting the sides that cells of two classes share."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_EMPTY = -1


@kernel
def zone_keys(classes: np.ndarray, zones: np.ndarray, class_count: int) -> np.ndarray:
    """`zone * class_count + class`, or -1 where either is."""
    keys = np.empty(classes.shape, np.int32)
    for row in range(len(keys)):
        for column in range(classes.shape[1]):
            own, zone = classes[row, column], zones[row, column]
            keys[row, column] = -1 if (own < 0) | (zone < 0) else zone * class_count + own
    return keys


@kernel
def count_contacts(
    keys: np.ndarray, classes: np.ndarray, key_count: int, class_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys of two classes that meet in one zone, and their sides (along, across) the rows.

    The table is indexed directly when every pair fits in it, and hashed when they would not.
    """
    bits = int(np.log2(min(key_count * class_count, 3 * keys.size) + 1)) + 1
    pairs, counts = np.full(1 << bits, _EMPTY, np.int64), np.zeros((2, 1 << bits), np.int32)
    found = np.empty(keys.shape[1] + 1, np.int64)
    for row in range(len(keys)):
        count = _unlike(
            keys[row], keys[row, 1:], classes[row], classes[row, 1:], class_count, found
        )
        _count(found[:count], bits, pairs, counts[0])
        if row:
            count = _unlike(
                keys[row - 1], keys[row], classes[row - 1], classes[row], class_count, found
            )
            _count(found[:count], bits, pairs, counts[1])
    used = np.flatnonzero(pairs != _EMPTY)
    first = pairs[used] // class_count
    return first, first - first % class_count + pairs[used] % class_count, counts.T[used]


@inner_kernel
def _unlike(
    keys: np.ndarray,
    next_keys: np.ndarray,
    classes: np.ndarray,
    next_classes: np.ndarray,
    class_count: int,
    found: np.ndarray,
) -> int:
    """Mark every neighbour at once, then gather the few that are edges."""
    for index in range(len(next_keys)):
        key, other = keys[index], next_keys[index]
        in_one_zone = np.int32(key - other) == np.int32(classes[index] - next_classes[index])
        is_edge = ((key | other) >= 0) & (key != other) & in_one_zone
        found[index] = np.int64(key) * class_count + next_classes[index] if is_edge else _EMPTY
    count = np.uintp(0)
    for index in range(len(next_keys)):
        found[count] = pair = found[index]
        count += np.uintp(pair != _EMPTY)
    return int(count)


@inner_kernel
def _count(found: np.ndarray, bits: int, pairs: np.ndarray, counts: np.ndarray) -> None:
    last = len(pairs) - 1
    for pair in found:
        slot = np.uintp(pair + (pair >> bits) * 0x9E3779B1 & last)
        while pairs[slot] != pair:
            if pairs[slot] == _EMPTY:
                pairs[slot] = pair
            else:
                slot = np.uintp(np.int64(slot) + 0x3C6EF373 & last)
        counts[slot] += 1
