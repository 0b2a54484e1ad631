"""Growing a forest, a few trees to each Dask task."""

import math
from typing import Literal, NamedTuple

import numpy as np

from uhiscale.kernels.growing import Binned, Growth, grow_tree
from uhiscale.kernels.trees import Trees, join_trees
from uhiscale.learn.forest import Forest
from uhiscale.raster.tasks import map_resumable

ForestKind = Literal["extra-trees", "random-forest"]
_SAMPLES_A_TASK = 200_000


class _Training(NamedTuple):
    binned: Binned
    targets: np.ndarray
    weights: np.ndarray
    growth: Growth
    is_bagged: bool
    acceptance: np.ndarray | None


def class_copies(labels: np.ndarray) -> np.ndarray:
    """How often each sample would be copied to make its class as common as the commonest."""
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray((counts.max() / counts)[places])


def grow_forest(
    values: np.ndarray,
    targets: np.ndarray,
    *,
    classifies: bool = True,
    kind: ForestKind = "extra-trees",
    trees: int = 100,
    least_split: int = 2,
    is_bagged: bool = False,
    acceptance: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    seed: int = 0,
    label: str = "train",
) -> Forest:
    """Fit trees to `values` (feature, cell). Every class gets the same weight.

    In regression, a sample counts by its `weights`. A random forest is always bagged.
    """
    classes, tried = None, max(len(values) // 3, 1)
    weights = np.ones(len(targets)) if weights is None else weights
    if classifies:
        classes, targets = np.unique(targets, return_inverse=True)
        weights, tried = class_copies(targets), math.isqrt(len(values))
    outputs = 0 if classes is None else len(classes)
    growth = Growth(outputs, tried, least_split, kind == "extra-trees")
    job = _Training(
        Binned.of(np.asarray(values, np.float32)),
        targets,
        weights,
        growth,
        is_bagged or kind == "random-forest",
        acceptance,
    )
    seeds = seeds_from(seed, trees)
    batch = min(max(_SAMPLES_A_TASK // len(targets), 1), max(trees // 8, 25))
    batches = [seeds[first : first + batch] for first in range(0, trees, batch)]
    grown = map_resumable(label, _grow_trees, job, batches)
    fields = len(Trees._fields)
    parts = [Trees(*own[i : i + fields]) for own in grown for i in range(0, len(own), fields)]
    return Forest(join_trees(parts, outputs), len(values), classes)


def seeds_from(seed: int, count: int) -> list[int]:
    """One for each tree or repeat. A larger count extends the same series."""
    return np.random.SeedSequence(seed).generate_state(count).tolist()


def bootstrap(copies: np.ndarray, acceptance: np.ndarray | None, seed: int) -> np.ndarray:
    """How often one tree draws each sample, as if each had so many copies.

    With an `acceptance`, samples are instead proposed evenly and kept with that chance times
    their copies, until there are as many as there are samples.
    """
    random, count = np.random.default_rng(seed), len(copies)
    if acceptance is None:
        drawn = random.poisson(copies)
        return np.asarray(drawn if drawn.any() else copies, float)
    accepted, acceptance = np.empty(0, int), acceptance * copies
    while len(accepted) < count:
        proposed = random.integers(
            count, size=math.ceil(1.1 * (count - len(accepted)) / acceptance.mean())
        )
        accepted = np.append(
            accepted, proposed[random.random(len(proposed)) < acceptance[proposed]]
        )
    return np.bincount(accepted[:count], minlength=count).astype(float)


def _grow_trees(job: _Training, seeds: list[int]) -> tuple[np.ndarray, ...]:
    arrays: list[np.ndarray] = []
    for seed in seeds:
        weights = job.weights
        if job.is_bagged:
            weights = bootstrap(weights, job.acceptance, seed)
        arrays += grow_tree(job.binned, job.targets, weights, job.growth, seed)
    return tuple(arrays)
