"""Ensembles of presence models, their consensus, and how well each does on unseen ground.

Samples fall into five folds. Members are fitted to three, ranked and weighted on the fourth, and
scored on the fifth. The map comes from members fitted anew to all five.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.hinges import unit_scaled
from uhiscale.landchange.members import Member, Name, fit_member
from uhiscale.learn.blocks import Blocks, spatial_blocks
from uhiscale.learn.importance import permutation_importance
from uhiscale.learn.samples import Samples
from uhiscale.learn.scores import auroc
from uhiscale.raster.tasks import map_tasks

Method = Literal["mean", "median", "weighted", "pca-median", "best"]
Split = Literal["blocks", "random"]
MEMBERS: tuple[str, ...] = get_args(Name)
# Of cells with the class and of cells without it.
FEWEST_CELLS = 25
HISTOGRAM_EDGES = np.linspace(0, 1, 21)
_FOLDS, _SCORING, _CHOOSING = 5, 0, 1


class Recipe(NamedTuple):
    members: Sequence[str]
    consensus: str
    # About this many with the class, and as many without.
    cells: int
    split: str
    block_m: float | None
    # Members that score less on the fold that chooses them are left out.
    min_auc: float
    seed: int


class Blend(NamedTuple):
    """A mean of some members by their weights, or their median."""

    weights: Mapping[str, float]
    is_median: bool = False

    def __call__(self, each: Mapping[str, np.ndarray]) -> np.ndarray:
        if self.is_median:
            return np.asarray(np.median([each[name] for name in self.weights], axis=0))
        return np.asarray(sum(weight * each[name] for name, weight in self.weights.items()))


def blends(each: Mapping[str, np.ndarray], aucs: Mapping[str, float]) -> dict[str, Blend]:
    """The consensus methods of Marmion and others (2009), from members' predictions and AUC."""
    names = list(aucs)
    half, ranked = -(-len(names) // 2), sorted(names, key=lambda name: -aucs[name])
    predictions = np.array([each[name] for name in names], float)
    predictions -= predictions.mean(axis=1, keepdims=True)
    predictions /= np.maximum(np.linalg.norm(predictions, axis=1, keepdims=True), 1e-12)
    loadings = np.abs(np.linalg.eigh(predictions @ predictions.T)[1][:, -1]).round(9)
    central = [names[index] for index in np.argsort(-loadings, kind="stable")[:half]]

    def shares(weights: Mapping[str, float]) -> dict[str, float]:
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    return {
        "mean": Blend(shares(dict.fromkeys(names, 1))),
        "median": Blend(shares(dict.fromkeys(names, 1)), is_median=True),
        "weighted": Blend(shares({name: max(aucs[name], 1e-9) for name in ranked[:half]})),
        "pca-median": Blend(shares(dict.fromkeys(central, 1)), is_median=True),
        "best": Blend({ranked[0]: 1}),
    }


class Ensemble(NamedTuple):
    # Of each feature in the sample: its least value, range and median.
    ranges: np.ndarray
    # Turns the odds of the sample, which is balanced, into those of the ground.
    odds: float
    members: Mapping[str, Member]
    # By the name of a member or a consensus method.
    blends: Mapping[str, Blend]

    def scaled(self, values: np.ndarray, cells: np.ndarray | None = None) -> np.ndarray:
        cells = np.arange(values.shape[1]) if cells is None else cells
        return unit_scaled(np.ascontiguousarray(values, np.float32), cells, *self.ranges)

    def probabilities(self, scaled: np.ndarray, names: Sequence[str]) -> list[np.ndarray]:
        needed = {member for name in names for member in self.blends[name].weights}
        each = {member: self.members[member](scaled) for member in needed}
        blended = (np.clip(self.blends[name](each), 0, 1) for name in names)
        return [own * self.odds / (own * self.odds + (1 - own)) for own in blended]


class Skill(NamedTuple):
    """Of a member or a consensus. All but the first are from the fold that scores."""

    choosing_auc: float
    auc: float
    # Where sensitivity + specificity is greatest on the fold that chooses.
    threshold: float
    tss: float
    # The share of the ground between each two of `HISTOGRAM_EDGES`.
    histogram: np.ndarray


class Assessment(NamedTuple):
    skills: dict[str, Skill]
    blends: Mapping[str, Blend]
    # By driver, when it is shuffled: 1 less the consensus' correlation with itself; its AUC lost.
    importance: dict[str, tuple[float, float]]
    block_m: float

    @property
    def best_and_worst(self) -> tuple[str, str]:
        ranked = sorted(self.skills, key=lambda name: self.skills[name].choosing_auc)
        return ranked[-1], ranked[0]


class Problem(NamedTuple):
    name: str
    # Labelled 1 for present and 0 for absent.
    samples: Samples
    is_mapped: bool = True

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.samples.labels, minlength=2).tolist()

    @property
    def ground_cells(self) -> float:
        """About how many cells of the map show the target."""
        return float(self.samples.weights @ self.samples.labels)


class Fitted(NamedTuple):
    """Either is None if there was too little to go on."""

    ensemble: Ensemble | None
    assessment: Assessment | None


class _Case(NamedTuple):
    problem: Problem
    blank: Ensemble
    scaled: np.ndarray
    folds: np.ndarray | None
    block_m: float


def fit_ensembles(
    problems: Sequence[Problem],
    groups: Mapping[str, Sequence[int]],
    cell: tuple[float, float],
    recipe: Recipe,
) -> list[Fitted]:
    """`groups` are the features of each driver."""
    cases = {
        number: _case(problem, cell, recipe)
        for number, problem in enumerate(problems)
        if min(problem.counts) >= FEWEST_CELLS
    }
    tasks = [
        (number, name, is_final)
        for number, case in cases.items()
        for is_final in [True] * case.problem.is_mapped + [False] * (case.folds is not None)
        for name in recipe.members
    ]
    # Each task carries its own cells, so that many zones do not all reach every worker.
    items = [(name, *_training(cases[number], is_final)) for number, name, is_final in tasks]
    fitted = dict(zip(tasks, map_tasks("fit", _fit, recipe.seed, items), strict=True))

    def members(number: int, is_final: bool) -> dict[str, Member]:
        return {name: fitted[number, name, is_final] for name in recipe.members}

    scored = {n: (case, members(n, False)) for n, case in cases.items() if case.folds is not None}
    outcomes = map_tasks("score", _assess, (recipe, groups), list(scored.values()))
    assessments, results = dict(zip(scored, outcomes, strict=True)), []
    for number, problem in enumerate(problems):
        ensemble, assessment = None, assessments.get(number)
        if number in cases and problem.is_mapped:
            alike = Blend(dict.fromkeys(recipe.members, 1 / len(recipe.members)))
            own = assessment.blends if assessment else {recipe.consensus: alike}
            ensemble = cases[number].blank._replace(members=members(number, True), blends=own)
        results.append(Fitted(ensemble, assessment))
    return results


def _case(problem: Problem, cell: tuple[float, float], recipe: Recipe) -> _Case:
    samples, is_present = problem.samples, problem.samples.labels == 1
    known = (own[np.isfinite(own)] for own in samples.values)
    ranges = [(v.min(), np.ptp(v) or 1, np.median(v)) if v.size else (0, 1, 0) for v in known]
    odds = samples.weights[is_present].mean() / samples.weights[~is_present].mean()
    blank = Ensemble(np.array(ranges, np.float32).T.copy(), float(odds), {}, {})
    blocks = Blocks(np.arange(len(is_present)), 0)
    if recipe.split == "blocks":
        blocks = spatial_blocks(samples.positions, cell, recipe.block_m)
    is_rarer = is_present if is_present.mean() <= 0.5 else ~is_present
    folds = np.minimum(blocks.folds(_FOLDS, recipe.seed, is_rarer), 2)
    is_usable = np.bincount(2 * folds + is_present, minlength=6).min() >= 3
    scaled = blank.scaled(samples.values)
    return _Case(problem, blank, scaled, folds if is_usable else None, blocks.side_m)


def _training(case: _Case, is_final: bool) -> tuple[np.ndarray, np.ndarray]:
    if is_final or case.folds is None:
        return case.scaled, case.problem.samples.labels
    chosen = case.folds > _CHOOSING
    return np.ascontiguousarray(case.scaled[:, chosen]), case.problem.samples.labels[chosen]


def _fit(seed: int, item: tuple[str, np.ndarray, np.ndarray]) -> Member:
    return fit_member(*item, seed)


def _assess(
    job: tuple[Recipe, Mapping[str, Sequence[int]]], item: tuple[_Case, dict[str, Member]]
) -> Assessment:
    (recipe, groups), (case, members) = job, item
    (choosing, chosen), (scoring, scored) = (
        (np.ascontiguousarray(case.scaled[:, own]), case.problem.samples.where(own))
        for own in (np.asarray(case.folds == fold) for fold in (_CHOOSING, _SCORING))
    )
    each = {name: member(choosing) for name, member in members.items()}
    aucs = {name: auroc(chosen.labels, own) for name, own in each.items()}
    if max(aucs.values()) < recipe.min_auc:
        listed = ", ".join(f"{name} {auc:.3f}" for name, auc in aucs.items())
        raise UhiscaleError(
            f"No model of {case.problem.name} reaches the `min_auc` of {recipe.min_auc:g}: "
            f"{listed}. Lower it, or add drivers."
        )
    kept = {name: auc for name, auc in aucs.items() if auc >= recipe.min_auc}
    own = {name: Blend({name: 1}) for name in members} | blends(each, kept)
    ensemble, skills = case.blank._replace(members=members, blends=own), {}
    pairs = (ensemble.probabilities(values, list(own)) for values in (choosing, scoring))
    for name, first, second in zip(own, *pairs, strict=True):
        threshold = best_threshold(chosen.labels, first)
        rates = np.bincount(scored.labels, second >= threshold) / np.bincount(scored.labels)
        ground = np.histogram(second, HISTOGRAM_EDGES, weights=scored.weights)[0]
        aucs_of = auroc(chosen.labels, first), auroc(scored.labels, second)
        skills[name] = Skill(*aucs_of, threshold, rates[1] - rates[0], ground / ground.sum())

    def consensus(values: np.ndarray) -> np.ndarray:
        # On the sample's own scale, where a few cells near certainty do not rule the correlation.
        return ensemble._replace(odds=1).probabilities(values, [recipe.consensus])[0]

    def score(values: np.ndarray) -> tuple[float, float]:
        now = consensus(values)
        varies = np.ptp(now) > 0 and np.ptp(whole) > 0
        likeness = np.corrcoef(whole, now)[0, 1] if varies else np.array_equal(whole, now)
        return max(float(likeness), 0), auroc(scored.labels, now)

    whole = consensus(scoring)
    losses = permutation_importance(score, scoring, list(groups.values()), recipe.seed)
    importance = dict(zip(groups, map(tuple, losses.tolist()), strict=True))
    return Assessment(skills, own, importance, case.block_m)


def best_threshold(is_present: np.ndarray, probabilities: np.ndarray) -> float:
    """The probability from which on sensitivity + specificity is greatest; the middle of a tie."""
    levels, ranks = np.unique(probabilities, return_inverse=True)
    counts = np.bincount(2 * ranks + is_present, minlength=2 * len(levels)).reshape(-1, 2)
    below = (np.cumsum(counts, axis=0) - counts) / counts.sum(axis=0)
    skill = (below[:, 0] - below[:, 1]).round(12)
    best = levels[skill == skill.max()]
    return float(best[len(best) // 2])
