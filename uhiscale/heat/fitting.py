"""Fitting a heat model, scoring it on blocks that it has not seen, and asking what drives it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uhiscale.heat.model import HeatModel
from uhiscale.heat.predictors import Driver
from uhiscale.heat.sampling import Observations
from uhiscale.heat.uncertainty import Domain, Intervals
from uhiscale.learn.importance import permutation_importance
from uhiscale.learn.model import Model
from uhiscale.learn.regression import OutOfBag, Regression, Regressor
from uhiscale.learn.trend import Layout
from uhiscale.raster.tasks import map_resumable, map_tasks, side_by_side
from uhiscale.tables import Row

FOLDS = 5
# Of each stratum, in the Perth lab.
_PAPER_TRAINING, _PAPER_TEST = 300, 100
_DEPENDENCE_STEPS, _DEPENDENCE_SAMPLES = 11, 500


class Job(NamedTuple):
    seen: Observations
    regressor: Regressor
    drivers: Sequence[Driver]
    seed: int

    @property
    def layout(self) -> Layout:
        """Deviations stay out of the trend: an even edit would move them as no real ground does."""
        sides = {
            n: side for own in self.drivers for n, side in zip(own.levels, own.sides_m, strict=True)
        }
        return Layout.of(self.seen.samples.positions, self.seen.samples.weights.sum(), sides)


class Fit(NamedTuple):
    fitted: HeatModel
    # The first row is the model's on held-out blocks, and the last the mean's.
    scores: list[Row]
    # The share of held-out ground inside intervals that were calibrated on other blocks.
    coverage: float
    importance: list[Row]
    dependence: list[Row]


class _Tested(NamedTuple):
    predicted: np.ndarray
    by_line: np.ndarray
    by_mean: np.ndarray
    # For each driver, the mean squared error that shuffling it adds.
    shuffled: np.ndarray


def fit_heat(
    job: Job, names: Sequence[str], essential: tuple[int, ...], level: float, *, as_in_paper: bool
) -> Fit:
    seen, weights = job.seen, job.seen.samples.weights
    folds = seen.blocks.folds(FOLDS, job.seed)
    splits = [(seen.training_for(folds == own), folds == own) for own in range(FOLDS)]
    tested, (regression, unseen, dependence) = side_by_side(
        partial(
            map_resumable, "score", _test, job, splits + [_paper_split(job)] * as_in_paper, _Tested
        ),
        partial(_fit_all, job),
    )
    pooled = np.empty((3, len(folds)))
    for (_, held), own in zip(splits, tested, strict=False):
        pooled[:, held] = own[:3]

    def row(model: str, held_out: str, scores: dict[str, float]) -> dict[str, Any]:
        return {"model": model, "held_out": held_out, **scores}

    kind = job.regressor.kind
    scores = [row(kind, "blocks", seen.errors(pooled[0]))]
    if unseen:
        scores.append(row(kind, "out of bag", seen.errors(unseen.predictions)))
    if as_in_paper:
        scores.append(
            row(
                kind,
                "cells, as in the paper",
                seen.errors(tested[-1].predicted, _paper_split(job)[1]),
            )
        )
    scores += [row("linear", "blocks", seen.errors(pooled[1]))] * (kind != "linear")
    scores.append(row("the mean", "blocks", seen.errors(pooled[2])))

    def intervals(cells: np.ndarray) -> Intervals:
        return Intervals.fit(pooled[0, cells], seen.celsius[cells], weights[cells], level)

    inside = np.empty(len(folds), bool)
    for _, held in splits:
        low, high = intervals(~held).around(pooled[0, held])
        inside[held] = (low <= seen.celsius[held]) & (seen.celsius[held] <= high)
    model = Model(regression, tuple(names), essential=essential)
    fitted = HeatModel(model, intervals(folds >= 0), Domain.fit(seen.samples.values))
    shuffled = np.average([own.shuffled for own in tested[:FOLDS]], 0, np.bincount(folds, weights))
    importance = _importance(job.drivers, shuffled, scores[0]["rmse"], unseen)
    return Fit(fitted, scores, float(np.average(inside, weights=weights)), importance, dependence)


def _fit_all(job: Job) -> tuple[Regression, OutOfBag | None, list[Row]]:
    regression = job.seen.fit(job.regressor, job.seed, job.layout)
    [(unseen, dependence)] = map_tasks("", _inspect, job, [regression])
    return regression, unseen, dependence


def _inspect(job: Job, regression: Regression) -> tuple[OutOfBag | None, list[Row]]:
    samples, groups = job.seen.samples, [own.features for own in job.drivers]
    unseen = job.seen.out_of_bag(job.regressor, regression, job.seed, groups, job.layout)
    chances = samples.weights / samples.weights.sum()
    typical = samples.values[
        :, np.random.default_rng(job.seed).choice(len(chances), _DEPENDENCE_SAMPLES, p=chances)
    ]
    rows = [row for own in job.drivers for row in _dependence(regression, typical, own, job)]
    return unseen, rows


def _dependence(regression: Regression, typical: np.ndarray, driver: Driver, job: Job) -> list[Row]:
    """The mean prediction as a driver is set, at every scale. Other shares make room for it."""
    known = job.seen.samples.values[driver.levels[-1]]
    if not np.isfinite(known).any():
        return []
    low, high = np.nanpercentile(known, [1, 99])
    steps = np.unique(np.linspace(low, high, _DEPENDENCE_STEPS))
    values = np.repeat(typical[:, np.newaxis], len(steps), axis=1)
    others = [
        own.levels
        for own in job.drivers
        if driver.whole and own.whole == driver.whole and own != driver
    ]
    room = 1 - typical[driver.levels][:, np.newaxis]
    for own in others:
        # Where the driver covered everything, the others come back as they are on average.
        usual = np.nanmean(typical[own[-1]]) / max(np.nanmean(room[-1]), 1e-6)
        values[own] = (1 - steps[:, np.newaxis]) * np.where(
            room > 1e-3, values[own] / np.maximum(room, 1e-3), usual
        )
    values[driver.levels] = steps[:, np.newaxis]
    cells = values.reshape(len(values), -1)
    means = regression.predict_all(cells).reshape(len(steps), -1).mean(1)
    return [
        {"driver": driver.name, "value": float(x), "predicted_celsius": float(y)}
        for x, y in zip(steps, means, strict=True)
    ]


def _importance(
    drivers: Sequence[Driver], shuffled: np.ndarray, rmse: float, unseen: OutOfBag | None
) -> list[Row]:
    rises = np.sqrt(np.maximum(rmse**2 + shuffled, 0)) - rmse
    impurity, out_of_bag = unseen[1:] if unseen else np.full((2, len(drivers)), np.nan)
    return [
        {
            "driver": drivers[n].name,
            "impurity_share": impurity[n],
            "out_of_bag_mse_rise": out_of_bag[n],
            "rmse_rise_k": rises[n],
        }
        for n in np.argsort(-rises, kind="stable")
    ]


def _test(job: Job, split: tuple[np.ndarray, np.ndarray]) -> _Tested:
    (training, held), samples, celsius = split, job.seen.samples, job.seen.celsius
    values, weights = samples.values[:, held], samples.weights[held]
    model, line = (
        job.seen.fit(own, job.seed, job.layout, training)
        for own in (job.regressor, Regressor("linear", 0))
    )

    def skill(own: np.ndarray) -> float:
        return -float(np.average((model.predict_all(own) - celsius[held]) ** 2, weights=weights))

    shuffled = permutation_importance(
        skill, values, [own.features for own in job.drivers], job.seed
    )
    mean = np.full(len(weights), np.average(celsius[training], weights=samples.weights[training]))
    return _Tested(model.predict_all(values), line.predict_all(values), mean, shuffled[:, 0])


def _paper_split(job: Job) -> tuple[np.ndarray, np.ndarray]:
    random, strata = np.random.default_rng(job.seed), job.seen.samples.labels
    training, held = np.zeros((2, len(strata)), bool)
    for stratum in np.unique(strata):
        own = random.permutation(np.flatnonzero(strata == stratum))[: _PAPER_TRAINING + _PAPER_TEST]
        first = len(own) * _PAPER_TEST // (_PAPER_TRAINING + _PAPER_TEST)
        held[own[:first]] = training[own[first:]] = True
    return training & job.seen.training_for(held), held
