"""Holding out ground that a model has not seen."""

import numpy as np
import shapely

from uhiscale.learn.samples import Samples

FEWEST_GROUPS = 3


def overlap_groups(polygons: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A group for each polygon, shared by copies and others of its class that overlap it."""
    first, second = shapely.STRtree(polygons).query(polygons, "intersects")
    alike = (first < second) & (labels[first] == labels[second])
    first, second = first[alike], second[alike]
    # Shared sides become slivers when polygons are reprojected.
    overlapping = shapely.area(shapely.intersection(polygons[first], polygons[second])) > 0.01
    first, second = first[overlapping], second[overlapping]
    groups = np.arange(len(polygons))
    while np.any(groups[first] != groups[second]):
        lowest = np.minimum(groups[first], groups[second])
        np.minimum.at(groups, first, lowest)
        np.minimum.at(groups, second, lowest)
    return groups


def groups_by_class(groups: np.ndarray, labels: np.ndarray) -> dict[int, np.ndarray]:
    return {int(label): np.unique(groups[labels == label]) for label in np.unique(labels)}


def hold_out(groups: np.ndarray, labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Choose a share of each class's groups. A class with fewer than three is never held out."""
    random, held = np.random.default_rng(seed), []
    for own in groups_by_class(groups, labels).values():
        if len(own) >= FEWEST_GROUPS:
            count = min(max(round(share * len(own)), 1), len(own) - 1)
            held += random.choice(own, count, replace=False).tolist()
    return np.isin(groups, held)


def clear_of(samples: Samples, held: np.ndarray, halo: tuple[int, int]) -> np.ndarray:
    """The samples not held out whose neighbourhoods share no cell with a held-out one's."""
    points = samples.positions.T / (2 * np.array(halo) + 0.5)
    if not held.any() or not any(halo):
        return ~held
    from scipy.spatial import KDTree

    distances, _ = KDTree(points[held]).query(points, p=np.inf, distance_upper_bound=1)
    return np.asarray(np.isinf(distances))
