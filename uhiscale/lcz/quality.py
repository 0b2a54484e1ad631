"""What is wrong with training areas."""

import math
from typing import Any

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import NAMES, SYMBOLS
from uhiscale.learn.estimator import Scaling
from uhiscale.learn.samples import Samples
from uhiscale.learn.splits import FEWEST_GROUPS, groups_by_class, overlap_groups, overlapping_pairs
from uhiscale.sources.training import TrainingAreas

# WUDAPT's advice, and the LCZ Generator's limits.
_ADVISED_POLYGONS, _SMALLEST_KM2, _THINNEST = 5, 0.04, 3
# A polygon is odd if its own class is so many times farther from it than another class is.
_ODD = 2
FAULTS = {
    "few": f"Its class has fewer than {_ADVISED_POLYGONS} separate polygons.",
    "small": f"It covers less than {_SMALLEST_KM2} km².",
    "thin": f"Its perimeter squared is more than {_THINNEST} times that of a circle as large.",
    "overlapping": "It overlaps another polygon.",
    "odd": "Its values are much nearer to another class's than to its own.",
    "empty": "No cell came from it.",
}


def describe_areas(areas: TrainingAreas) -> str:
    counts = zip(*np.unique(areas.labels, return_counts=True), strict=True)
    by_class = ", ".join(f"{SYMBOLS[code]} ({count})" for code, count in counts)
    return f"{len(areas.labels)} training polygons, classed by {areas.origin}: LCZ {by_class}."


def check_areas(areas: TrainingAreas) -> list[str]:
    """Refuse areas that cannot train a classifier, and warn of what is not used or scored."""
    groups = overlap_groups(areas.polygons, areas.labels)
    return areas.warnings + check_classes(groups, areas.labels, "")


def check_classes(groups: np.ndarray, labels: np.ndarray, which: str) -> list[str]:
    counts = {code: len(own) for code, own in groups_by_class(groups, labels).items()}
    if len(counts) < 2:
        found = f"only LCZ {SYMBOLS[next(iter(counts))]}" if counts else "none"
        raise UhiscaleError(
            f"Training needs polygons{which} of two classes or more; found {found}."
        )
    return [
        f"LCZ {SYMBOLS[code]} ({NAMES[code]}) has {count} separate polygon{'s' * (count > 1)}. "
        f"It is mapped but not scored, which takes {FEWEST_GROUPS}."
        for code, count in counts.items()
        if count < FEWEST_GROUPS
    ]


def inspect_areas(
    areas: TrainingAreas, grid: GeoBox, samples: Samples
) -> tuple[dict[str, Any], np.ndarray]:
    """A row for each polygon, with a column for each of `FAULTS`; and the shapes on the ground."""
    shapes = shapely.transform(
        areas.polygons, lambda at: np.column_stack(grid.affine @ tuple(at.T))
    )
    sizes, numbers = shapely.area(shapes), np.arange(len(shapes))
    ratios = shapely.length(shapes) ** 2 / (4 * math.pi * sizes)
    separate = groups_by_class(overlap_groups(areas.polygons, areas.labels), areas.labels)
    resembles = _lookalikes(areas.labels, samples)
    flags = {
        "few": np.array([len(separate[code]) < _ADVISED_POLYGONS for code in areas.labels]),
        "small": sizes < _SMALLEST_KM2 * 1e6,
        "thin": ratios > _THINNEST,
        "overlapping": np.isin(numbers, overlapping_pairs(areas.polygons)),
        "odd": resembles > 0,
        "empty": ~np.isin(numbers, samples.areas),
    }
    faults = [", ".join(name for name in FAULTS if flags[name][number]) for number in numbers]
    return {
        "class": areas.labels,
        "lcz": np.array([SYMBOLS[code] for code in areas.labels], object),
        "faults": np.array(faults, object),
        "area_km2": sizes / 1e6,
        "shape_ratio": ratios,
        **flags,
        "resembles": np.array([SYMBOLS.get(code, "") for code in resembles], object),
    }, shapes


def _lookalikes(labels: np.ndarray, samples: Samples) -> np.ndarray:
    """For each odd polygon, the class that it resembles. For the others, 0."""
    from scipy.spatial import KDTree

    numbers, places, counts = np.unique(samples.areas, return_inverse=True, return_counts=True)
    scaled = Scaling.fit(samples.centres)(samples.centres)
    means = np.array([np.bincount(places, own) / counts for own in scaled]).T
    own, classes = labels[numbers], np.unique(labels[numbers])
    # To the second nearest of each class, so that two polygons with one mistake do not hide it.
    distances = np.empty((len(numbers), len(classes)))
    for column, code in enumerate(classes):
        second, third = KDTree(means[own == code]).query(means, [2, 3])[0].T
        distances[:, column] = np.where(own == code, third, second)
    to_own = distances[own[:, np.newaxis] == classes]
    is_odd = np.isfinite(to_own) & (to_own > _ODD * distances.min(axis=1))
    resembles = np.zeros(len(labels), int)
    resembles[numbers[is_odd]] = classes[distances.argmin(axis=1)][is_odd]
    return resembles
