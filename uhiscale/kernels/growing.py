"""Growing a decision tree on features that are cut into 255 bins of equal count.

A histogram of a node then replaces a sort. Gini impurity is the variance of a class's indicator,
so one criterion serves classes and quantities: each sample adds an amount to one output.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uhiscale.kernels.compile import inlined_kernel, inner_kernel, kernel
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
    """Each node's samples are a run. A split sorts them into the other half of the arrays."""

    numbers: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray


class _Scratch(NamedTuple):
    bins: np.ndarray
    features: np.ndarray
    # For each sample, the place of its output among those that the node has.
    places: np.ndarray
    # For each bin, its amount in each place and then its weight. They are zero between uses.
    sums: np.ndarray
    occupied: np.ndarray
    # By place.
    totals: np.ndarray
    left_totals: np.ndarray
    present: np.ndarray
    # By output.
    place_of: np.ndarray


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
    samples = _Samples(*(np.concatenate([own, own]) for own in (drawn, outputs, weights, amounts)))
    return flatten_tree(*_grow(binned, samples, growth, seed, centre), growth.classes)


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
    count, outputs = len(samples.numbers) // 2, max(growth.classes, 1)
    scratch = _Scratch(
        np.empty(count, np.uint8),
        np.arange(len(binned.bins)),
        np.zeros(count, np.uint32),
        np.zeros((_MISSING + 1) * (1 + outputs)),
        np.zeros(4, np.uint64),
        np.empty(outputs),
        np.empty(outputs),
        np.empty(outputs, np.uint32),
        np.empty(outputs, np.uint32),
    )
    room = 2 * count
    left, features = np.empty(room, np.int64), np.empty(room, np.int64)
    thresholds, missing_left = np.empty(room), np.empty(room, np.uint8)
    values, pending, made = np.empty((room, outputs)), [(0, 0, count)], 1
    while pending:
        node, start, size = pending.pop()
        run = _run_of(samples, start, size)
        weight, present = _add_up(run, scratch)
        feature, cut = -1, 0
        if size >= growth.least_split and _is_mixed(run, growth.classes, present):
            feature, cut = _best_split(binned, run, growth, scratch, weight, present, seed, node)
        if feature < 0:
            left[node], values[node] = -1, 0
            heaviest = scratch.present[np.argmax(scratch.totals[:present])]
            values[node, heaviest] = 1 if growth.classes else centre + scratch.totals[0] / weight
            continue
        start = (start + count) % room
        low, has_missing = _partition(binned.bins[feature], cut, run, _run_of(samples, start, size))
        left[node], features[node], thresholds[node] = made, feature, binned.tops[feature, cut]
        missing_left[node] = not has_missing and 2 * low > size
        pending.append((made + 1, start + low, size - low))
        pending.append((made, start, low))
        made += 2
    return left[:made], left[:made] + 1, features, thresholds, missing_left, values


@kernel
def _run_of(samples: _Samples, start: int, size: int) -> _Samples:
    run = slice(start, start + size)
    return _Samples(
        samples.numbers[run], samples.outputs[run], samples.weights[run], samples.amounts[run]
    )


@inner_kernel
def _add_up(run: _Samples, scratch: _Scratch) -> tuple[float, int]:
    """Fill in the totals and list the outputs that have any. Return the weight and how many."""
    scratch.totals.fill(0)
    weight, present = 0.0, 0
    for index in range(len(run.weights)):
        scratch.totals[run.outputs[index]] += run.amounts[index]
        weight += run.weights[index]
    for output, total in enumerate(scratch.totals):
        scratch.present[present], scratch.totals[present] = output, total
        scratch.place_of[output] = present
        present += total != 0 or len(scratch.totals) == 1
    for index in range(len(run.weights)):
        scratch.places[index] = scratch.place_of[run.outputs[index]]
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
    features = scratch.features
    best, best_feature, best_cut, tried = -1.0, -1, 0, 0
    for place in range(len(features)):
        draw = uniform_at(seed, node, place) * (len(features) - place)
        other = place + int(draw)
        features[place], features[other] = features[other], features[place]
        column = binned.bins[features[place]]
        if growth.cuts_at_random:
            gain, cut = _cut_at(draw - int(draw), column, run, scratch, weight, present)
        elif present == 1:
            gain, cut = _best_cut(column, run, scratch, weight, 1)
        elif present == 2:
            gain, cut = _best_cut(column, run, scratch, weight, 2)
        else:
            gain, cut = _best_cut(column, run, scratch, weight, present)
        if gain > best:
            best, best_feature, best_cut = gain, features[place], cut
        tried += gain >= 0
        if tried == growth.tried:
            break
    return best_feature, best_cut


@inlined_kernel
def _gain(scratch: _Scratch, left_weight: float, weight: float, present: int) -> float:
    """Higher for a split that leaves less variance. NaN if nothing goes left."""
    left = right = 0.0
    for place in range(np.uintp(present)):
        left += scratch.left_totals[place] ** 2
        right += (scratch.totals[place] - scratch.left_totals[place]) ** 2
    return left / left_weight + right / (weight - left_weight)


@inner_kernel
def _cut_at(
    share: float, column: np.ndarray, run: _Samples, scratch: _Scratch, weight: float, present: int
) -> tuple[float, int]:
    """The gain, or -1 if the feature is constant, and the bin so far through the run's range."""
    bins, lowest, highest = scratch.bins[: len(run.numbers)], np.uint8(_MISSING), np.uint8(0)
    for index in range(len(bins)):
        bins[index] = column[run.numbers[index]]
    for index in range(len(bins)):
        lowest, highest = min(lowest, bins[index]), max(highest, bins[index])
    if lowest == highest:
        return -1.0, 0
    cut, left_weight, only = int(lowest) + int(share * (highest - lowest)), 0.0, 0.0
    scratch.left_totals[:present].fill(0)
    for index in range(len(bins)):
        is_left = np.float64(bins[index] <= cut)
        left_weight += is_left * run.weights[index]
        # A lone total stays in a register.
        if present == 1:
            only += is_left * run.amounts[index]
        else:
            scratch.left_totals[scratch.places[index]] += is_left * run.amounts[index]
    scratch.left_totals[0] += only
    return _gain(scratch, left_weight, weight, present), cut


@inlined_kernel
def _best_cut(
    column: np.ndarray, run: _Samples, scratch: _Scratch, weight: float, present: int
) -> tuple[float, int]:
    """The highest gain, or -1 if the feature is constant, and its bin."""
    sums, occupied, outputs = scratch.sums, scratch.occupied, np.uintp(present)
    stride = outputs + np.uintp(1)
    for index in range(len(run.numbers)):
        own = column[run.numbers[index]]
        sums[own * stride + scratch.places[index]] += run.amounts[index]
        sums[own * stride + outputs] += run.weights[index]
        occupied[own >> 6] |= np.uint64(1) << np.uint64(own & 63)
    for place in range(outputs):
        scratch.left_totals[place] = 0
    best, best_cut, left_weight, before = -1.0, 0, 0.0, -1
    for word in range(4):
        bits, occupied[word] = occupied[word], 0
        while bits:
            last = 64 * word + trailing_zeros(np.int64(bits))
            bits &= bits - np.uint64(1)
            gain, first = _gain(scratch, left_weight, weight, present), np.uintp(last) * stride
            best_cut = (before + last - 1) >> 1 if gain > best else best_cut
            best = gain if gain > best else best
            for place in range(outputs):
                scratch.left_totals[place] += sums[first + place]
                sums[first + place] = 0
            left_weight, sums[first + outputs], before = (
                left_weight + sums[first + outputs],
                0,
                last,
            )
    return best, best_cut


@inner_kernel
def _partition(column: np.ndarray, cut: int, run: _Samples, moved: _Samples) -> tuple[int, bool]:
    """Put first the samples up to the bin `cut`. Return how many, and whether any is missing."""
    count, low, has_missing = len(run.numbers), 0, False
    for index in range(count):
        own = column[run.numbers[index]]
        to = np.uintp(low + (own > cut) * (count - 1 - index))
        moved.numbers[to], moved.outputs[to] = run.numbers[index], run.outputs[index]
        moved.weights[to], moved.amounts[to] = run.weights[index], run.amounts[index]
        low += own <= cut
        has_missing |= own == _MISSING
    return low, has_missing
