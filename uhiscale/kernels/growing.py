"""Growing a decision tree on features that are cut into 255 bins of equal count.

A histogram of a node then replaces a sort. Gini impurity is the variance of a class's indicator,
so one criterion serves classes and quantities: each sample adds an amount to one output.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.noise import uniform_at
from uhiscale.kernels.trees import Trees, flatten_tree

_MISSING = 255
_MOST_RANKED = 20_000


class Binned(NamedTuple):
    # (feature, sample)
    bins: np.ndarray
    # (feature, bin): the largest value of each bin.
    tops: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Binned":
        """From float32 `values` (feature, sample). A feature of few values loses nothing."""
        bins = np.empty(values.shape, np.uint8)
        tops = np.full((len(values), _MISSING + 1), np.inf, np.float32)
        for feature, own in enumerate(values):
            ranked = np.sort(own[:: len(own) // _MOST_RANKED + 1])
            ranked = ranked[np.isfinite(ranked)]
            distinct = np.unique(ranked)
            places = np.arange(len(distinct) - 1)
            if len(distinct) > _MISSING:
                cuts = ranked[np.arange(1, _MISSING) * len(ranked) // _MISSING]
                places = np.unique(np.searchsorted(distinct[:-2], cuts))
            tops[feature, : len(places)] = distinct[places] / 2 + distinct[places + 1] / 2
            _bin(np.ascontiguousarray(own), tops[feature], bins[feature])
        return cls(bins, tops)


class Growth(NamedTuple):
    # 0 in regression.
    classes: int
    # The features that each split chooses among.
    tried: int
    # A node with fewer samples is a leaf.
    least_split: int
    # Extra trees try one cut of each feature, at random. Others try every cut.
    cuts_at_random: bool


class _Samples(NamedTuple):
    """Kept in an order in which each node's samples are a run."""

    numbers: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray


class _Scratch(NamedTuple):
    bins: np.ndarray
    features: np.ndarray
    # By bin, and by bin and output. They are zero between uses.
    weights: np.ndarray
    amounts: np.ndarray
    occupied: np.ndarray
    # By output.
    totals: np.ndarray
    left_totals: np.ndarray
    present: np.ndarray


def grow_tree(
    binned: Binned, targets: np.ndarray, weights: np.ndarray, growth: Growth, seed: int
) -> Trees:
    """Fit class numbers or quantities. A leaf votes for its heaviest class, or gives its mean."""
    drawn = np.flatnonzero(weights).astype(np.uint32)
    weights, own = weights[drawn].astype(float), targets[drawn]
    # Centred, so that a small variance is not lost beside a large mean.
    centre = 0.0 if growth.classes else float(own.mean())
    amounts = weights.copy() if growth.classes else weights * (own - centre)
    outputs = own.astype(np.uint32) if growth.classes else np.zeros_like(drawn)
    nodes = _grow(binned, _Samples(drawn, outputs, weights, amounts), growth, seed, centre)
    return flatten_tree(*nodes, growth.classes)


@inner_kernel
def _bin(values: np.ndarray, tops: np.ndarray, bins: np.ndarray) -> None:
    for index, value in enumerate(values):
        place = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            place += step * (tops[np.uintp(place + step - 1)] < value)
        bins[index] = _MISSING if np.isnan(value) else place


@kernel
def _grow(
    binned: Binned, samples: _Samples, growth: Growth, seed: int, centre: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count, outputs = len(samples.numbers), max(growth.classes, 1)
    scratch = _Scratch(
        np.empty(count, np.uint8),
        np.arange(len(binned.bins)),
        np.zeros(_MISSING + 1),
        np.zeros((_MISSING + 1, outputs)),
        np.zeros(4, np.uint64),
        np.empty(outputs),
        np.empty(outputs),
        np.empty(outputs, np.uint32),
    )
    room = 2 * count
    left, features = np.empty(room, np.int64), np.empty(room, np.int64)
    thresholds, missing_left = np.empty(room), np.empty(room, np.uint8)
    values, order = np.empty((room, outputs)), np.empty(count, np.uint32)
    spare, pending, made = np.empty(count), [(0, 0, count)], 1
    while pending:
        node, start, end = pending.pop()
        run = _Samples(
            samples.numbers[start:end],
            samples.outputs[start:end],
            samples.weights[start:end],
            samples.amounts[start:end],
        )
        weight, present = _add_up(run, scratch)
        feature, cut = -1, 0
        if end - start >= growth.least_split and _is_mixed(run, growth.classes, present):
            feature, cut = _best_split(binned, run, growth, scratch, weight, present, seed, node)
        if feature < 0:
            left[node], values[node] = -1, 0
            heaviest = np.argmax(scratch.totals)
            values[node, heaviest] = 1 if growth.classes else centre + scratch.totals[0] / weight
            continue
        low, has_missing = _partition(binned.bins[feature], cut, run, order, spare)
        left[node], features[node], thresholds[node] = made, feature, binned.tops[feature, cut]
        missing_left[node] = not has_missing and 2 * low > end - start
        pending.append((made + 1, start + low, end))
        pending.append((made, start, start + low))
        made += 2
    return left[:made], left[:made] + 1, features, thresholds, missing_left, values


@inner_kernel
def _add_up(run: _Samples, scratch: _Scratch) -> tuple[float, int]:
    """Fill in the totals and list the outputs that have any. Return the weight and how many."""
    scratch.totals.fill(0)
    weight, present = 0.0, 0
    for index in range(len(run.weights)):
        scratch.totals[run.outputs[index]] += run.amounts[index]
        weight += run.weights[index]
    for output, total in enumerate(scratch.totals):
        scratch.present[present] = output
        present += total != 0 or len(scratch.totals) == 1
    return weight, present


@inner_kernel
def _is_mixed(run: _Samples, classes: int, present: int) -> bool:
    if classes:
        return present > 1
    first = run.amounts[0] / run.weights[0]
    for index in range(1, len(run.weights)):
        if abs(run.amounts[index] / run.weights[index] - first) > 1e-12 * abs(first):
            return True
    return False


@inner_kernel
def _best_split(
    binned: Binned,
    run: _Samples,
    growth: Growth,
    scratch: _Scratch,
    weight: float,
    present: int,
    seed: int,
    node: int,
) -> tuple[int, int]:
    """A feature, or -1 if all are constant, and the last bin that goes left."""
    features, bins = scratch.features, scratch.bins[: len(run.numbers)]
    best, best_feature, best_cut, tried = -1.0, -1, 0, 0
    for place in range(len(features)):
        draw = uniform_at(seed, node, place) * (len(features) - place)
        other = place + int(draw)
        features[place], features[other] = features[other], features[place]
        column, lowest, highest = binned.bins[features[place]], np.uint8(_MISSING), np.uint8(0)
        for index, number in enumerate(run.numbers):
            bins[index] = column[number]
        for index in range(len(bins)):
            lowest, highest = min(lowest, bins[index]), max(highest, bins[index])
        if lowest == highest:
            continue
        if growth.cuts_at_random:
            cut = int(lowest) + int((draw - int(draw)) * (highest - lowest))
            gain = _gain_at(cut, bins, run, scratch, weight, present)
        else:
            gain, cut = _best_cut(bins, run, scratch, weight, present)
        if gain > best:
            best, best_feature, best_cut = gain, features[place], cut
        tried += 1
        if tried == growth.tried:
            break
    return best_feature, best_cut


@inner_kernel
def _gain(scratch: _Scratch, left_weight: float, weight: float, present: int) -> float:
    """Higher for a split that leaves less variance."""
    left = right = 0.0
    for output in scratch.present[:present]:
        left += scratch.left_totals[output] ** 2
        right += (scratch.totals[output] - scratch.left_totals[output]) ** 2
    return left / left_weight + right / (weight - left_weight)


@inner_kernel
def _gain_at(
    cut: int, bins: np.ndarray, run: _Samples, scratch: _Scratch, weight: float, present: int
) -> float:
    scratch.left_totals.fill(0)
    left_weight = 0.0
    for index in range(len(bins)):
        is_left = np.float64(bins[index] <= cut)
        left_weight += is_left * run.weights[index]
        scratch.left_totals[run.outputs[index]] += is_left * run.amounts[index]
    return _gain(scratch, left_weight, weight, present)


@inner_kernel
def _best_cut(
    bins: np.ndarray, run: _Samples, scratch: _Scratch, weight: float, present: int
) -> tuple[float, int]:
    weights, amounts, occupied = scratch.weights, scratch.amounts, scratch.occupied
    for index, own in enumerate(bins):
        weights[own] += run.weights[index]
        amounts[own, run.outputs[index]] += run.amounts[index]
        occupied[own >> 6] |= np.uint64(1) << np.uint64(own & 63)
    scratch.left_totals.fill(0)
    best, best_cut, left_weight, before = -1.0, 0, 0.0, -1
    for word in range(len(occupied)):
        while occupied[word]:
            own = 64 * word + trailing_zeros(np.int64(occupied[word]))
            occupied[word] &= occupied[word] - np.uint64(1)
            gain = _gain(scratch, left_weight, weight, present) if before >= 0 else -1.0
            if gain > best:
                best, best_cut = gain, (before + own - 1) // 2
            left_weight, weights[own], before = left_weight + weights[own], 0, own
            for output in scratch.present[:present]:
                scratch.left_totals[output] += amounts[own, output]
                amounts[own, output] = 0
    return best, best_cut


@kernel
def _partition(
    column: np.ndarray, cut: int, run: _Samples, order: np.ndarray, spare: np.ndarray
) -> tuple[int, bool]:
    """Put first the samples up to the bin `cut`. Return how many, and whether any is missing."""
    count, low, has_missing = len(run.numbers), 0, False
    for index, number in enumerate(run.numbers):
        order[low] = order[count - 1 - index + low] = index
        low += column[number] <= cut
        has_missing |= column[number] == _MISSING
    _reorder(run.numbers, order, spare)
    _reorder(run.outputs, order, spare)
    _reorder(run.weights, order, spare)
    _reorder(run.amounts, order, spare)
    return low, has_missing


@inner_kernel
def _reorder(values: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    for index in range(len(values)):
        spare[index] = values[order[index]]
    for index in range(len(values)):
        values[index] = spare[index]
