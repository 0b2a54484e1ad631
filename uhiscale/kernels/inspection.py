"""What a regression tree says of the samples that it was, and was not, grown on."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.trees import SLOT_BITS, Trees


@kernel
def add_impurity_falls(
    trees: Trees,
    tree: int,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    falls: np.ndarray,
) -> None:
    """Add to each feature's entry the squared error that its splits remove from weighted `rows`."""
    root = trees.roots[tree]
    if root < 0:
        return
    later = trees.roots[trees.roots > root]
    # (split, side, weight or weighted target)
    sums = np.zeros(((later.min() if len(later) else len(trees.splits)) - root, 2, 2))
    for sample in np.flatnonzero(weights):
        node = root
        while node >= 0:
            split = trees.splits[node]
            is_left = _goes_left(split, rows[sample, split["feature"]])
            sums[node - root, int(is_left), 0] += weights[sample]
            sums[node - root, int(is_left), 1] += weights[sample] * targets[sample]
            node = split["left"] if is_left else split["right"]
    for index in range(len(sums)):
        first, second = sums[index, 0], sums[index, 1]
        gap = first[1] / first[0] - second[1] / second[0]
        falls[trees.splits[root + index]["feature"]] += gap**2 / (1 / first[0] + 1 / second[0])


@kernel
def predict_with_swaps(
    trees: Trees,
    tree: int,
    rows: np.ndarray,
    samples: np.ndarray,
    partners: np.ndarray,
    swapped: np.ndarray,
) -> np.ndarray:
    """One tree's answers as (group, sample).

    Where `swapped` (group, feature) is true, a sample takes that feature from its partner.
    """
    answers = np.empty((len(swapped), len(samples)))
    for index in range(len(samples)):
        for group in range(len(swapped)):
            node = trees.roots[tree]
            while node >= 0:
                split = trees.splits[node]
                row = partners[index] if swapped[group, split["feature"]] else samples[index]
                is_left = _goes_left(split, rows[row, split["feature"]])
                node = split["left"] if is_left else split["right"]
            answers[group, index] = trees.leaves[~node >> SLOT_BITS, 0]
    return answers


@inner_kernel
def _goes_left(split: np.void, value: float) -> bool:
    return bool(split["missing_left"] if np.isnan(value) else value <= split["threshold"])
