"""The single-pass permutation test."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def permutation_importance(
    score: Callable[[np.ndarray], ArrayLike],
    values: np.ndarray,
    groups: Sequence[Sequence[int]],
    seed: int,
) -> np.ndarray:
    """How far each score falls when each group of features is shuffled, as (group, score).

    `values` are (feature, ..., sample). A group's features move together, as do a patch's cells.
    """
    whole, shuffled = np.atleast_1d(score(values)), values.copy()
    # One order for all groups, so that chance favours none of them.
    order, losses = np.random.default_rng(seed).permutation(values.shape[-1]), []
    for group in map(list, groups):
        shuffled[group] = values[group][..., order]
        losses.append(whole - score(shuffled))
        shuffled[group] = values[group]
    return np.array(losses).reshape(len(groups), len(whole))
