"""The automaton's rule in NumPy and SciPy, as a careful user would write it.

Each class's cells are gathered once. A year filters each class's mask, takes the best claims of
each transition by partition, and settles rival claims by deferred acceptance, all on arrays.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

DIAMOND = (np.add.outer(abs(np.arange(-2, 3)), abs(np.arange(-2, 3))) <= 2).astype(np.uint8)


def shifted(mask: np.ndarray) -> np.ndarray:
    """Shifted sums, which are many times faster than `ndimage.convolve`."""
    padded = np.pad(mask.view(np.uint8), 2)
    three = padded[:, 1:-3] + padded[:, 2:-2] + padded[:, 3:-1]
    total = three[1:-3] + three[2:-2]
    for part in (three[3:-1], padded[2:-2, :-4], padded[2:-2, 4:], padded[:-4, 2:-2]):
        total += part
    return np.asarray(total + padded[4:, 2:-2])


def convolved(mask: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.convolve(mask.view(np.uint8), DIAMOND, mode="constant"))


def simulate(
    cover: np.ndarray,
    suitability: np.ndarray,
    flows: np.ndarray,
    years: int,
    floor: float,
    neighbours: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """`cover` holds classes from 0, and `flows` the cells to go from each to each."""
    cover, classes = cover.copy(), range(len(flows))
    free = [np.flatnonzero(cover == own) for own in classes]
    for year in range(years):
        quotas = flows * (year + 1) // years - flows * year // years
        scores = {}
        for target in np.flatnonzero(quotas.any(axis=0)):
            weight = np.float32((1 - floor) / 12) * neighbours(cover == target)
            weight += np.float32(floor)
            weight *= suitability[target]
            scores[target] = weight.ravel()
        for source in np.flatnonzero(quotas.any(axis=1)):
            targets, cells = np.flatnonzero(quotas[source]), free[source]
            owner = _settle([scores[own][cells] for own in targets], quotas[source, targets])
            taken = owner >= 0
            cover.ravel()[cells[taken]] = targets[owner[taken]]
            free[source] = cells[~taken]
    return cover


def _settle(scores: list[np.ndarray], quotas: np.ndarray) -> np.ndarray:
    """For each cell, the claimant that gets it, or -1."""
    depth, wishes = quotas.sum(), []
    for own in scores:
        top = np.argpartition(own, -depth)[-depth:]
        wishes.append(top[np.argsort(-own[top])])
    owner, best = np.full(len(scores[0]), -1, np.int8), np.full(len(scores[0]), -1, np.float32)
    asked, lacking = np.zeros_like(quotas), quotas.copy()
    while lacking.any():
        for claimant in np.flatnonzero(lacking):
            cells = wishes[claimant][asked[claimant] : asked[claimant] + lacking[claimant]]
            asked[claimant] += len(cells)
            won = cells[scores[claimant][cells] > best[cells]]
            lacking += np.bincount(owner[won] + 1, minlength=len(quotas) + 1)[1:]
            lacking[claimant] -= len(won)
            owner[won], best[won] = claimant, scores[claimant][won]
    return owner
