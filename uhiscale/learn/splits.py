"""Holding out ground that a model has not seen."""

import numpy as np
import shapely

from uhiscale.kernels.runs import components
from uhiscale.learn.samples import Samples

FEWEST_GROUPS = 3


def overlap_groups(polygons: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A group for each polygon, shared by copies and others of its class that overlap it."""
    pairs = overlapping_pairs(polygons)
    first, second = pairs[:, labels[pairs[0]] == labels[pairs[1]]]
    groups = components(len(polygons), first.copy(), second.copy())[0]
    # Named by their first polygons, so that joining two leaves the others' lots as they were.
    return np.unique(groups, return_index=True)[1][groups]


def overlapping_pairs(polygons: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """As (2, pair), for polygons in cell coordinates: with `others`, or else with each other."""
    among = polygons if others is None else others
    pairs = shapely.STRtree(among).query(polygons, "intersects")
    if others is None:
        pairs = pairs[:, pairs[0] < pairs[1]]
    # Shared sides become slivers when polygons are reprojected.
    shared = shapely.area(shapely.intersection(polygons[pairs[0]], among[pairs[1]]))
    return np.asarray(pairs[:, shared > 0.01])


def groups_by_class(groups: np.ndarray, labels: np.ndarray) -> dict[int, np.ndarray]:
    return {int(label): np.unique(groups[labels == label]) for label in np.unique(labels)}


def hold_out(groups: np.ndarray, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Choose a share of each class's groups. A class with fewer than three is never held out."""
    # Each group has its own lot, so that losing one does not change the draw of the others.
    lots, held = np.random.default_rng(seed).random(groups.max(initial=0) + 1), []
    for own in groups_by_class(groups, labels).values():
        if len(own) >= FEWEST_GROUPS:
            count = min(max(round(share * len(own)), 1), len(own) - 1)
            held += own[np.argsort(lots[own])[:count]].tolist()
    return np.isin(groups, held)


def split_as_in_paper(
    labels: np.ndarray, share: float, seed: int, *, copies_first: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The Austin study's split by sample: the numbers of those that train and those that test.

    Its patches of rare classes were copied first, so a patch can be on both sides.
    """
    random, sides = np.random.default_rng(seed), []
    classes, counts = np.unique(labels, return_counts=True)
    for label, count in zip(classes, counts, strict=True):
        own = random.permutation(np.flatnonzero(labels == label))
        if copies_first and count < counts.max():
            own = random.permutation(np.resize(own, counts.max()))
        sides.append(np.split(own, [max(round((1 - share) * len(own)), 1)]))
    training, test = (np.sort(np.concatenate(own)) for own in zip(*sides, strict=True))
    return training, test


def clear_of(samples: Samples, held: np.ndarray, halo: tuple[float, float]) -> np.ndarray:
    """The samples not held out whose neighbourhoods share no cell with a held-out one's."""
    points = samples.positions.T / (2 * np.array(halo) + 0.5)
    if not held.any() or not any(halo):
        return ~held
    from scipy.spatial import KDTree

    distances, _ = KDTree(points[held]).query(points, p=np.inf, distance_upper_bound=1)
    return np.asarray(np.isinf(distances))
