"""The Meihekou study's comparison: MC-RFR, a plain forest and a line, over repeated splits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.heat.predictors import Driver
from uhiscale.heat.sampling import Observations
from uhiscale.learn.regression import Regressor
from uhiscale.learn.training import seeds_from
from uhiscale.raster.tasks import map_resumable, map_tasks
from uhiscale.tables import Row

KINDS = ("mc-rfr", "random-forest", "linear")
_PAPER_TEST_CELLS = 30


class Comparison(NamedTuple):
    # Errors pooled over the repeats, since one test may hold no extreme at all; and each repeat's.
    scores: list[Row]
    repeats: list[Row]
    importance: list[Row]


class _Repeat(NamedTuple):
    training: np.ndarray
    held: np.ndarray
    # (model, sample)
    predicted: np.ndarray


def compare_models(
    seen: Observations,
    drivers: Sequence[Driver],
    protocols: Sequence[str],
    repeats: int,
    trees: int,
    seed: int,
) -> Comparison:
    scores, each = [], []
    for protocol in protocols:
        job = seen, protocol, trees
        results = map_resumable(
            f"compare by {protocol}", _repeat, job, seeds_from(seed, repeats), _Repeat
        )
        for place, kind in enumerate(KINDS):
            for side, name in ((1, "test"), (0, "training")):
                key = {"model": kind, "protocol": protocol, "cells": name}
                parts = [
                    (own.predicted[place, own[side]], np.flatnonzero(own[side])) for own in results
                ]
                rows: list[Row] = [
                    key | {"repeat": n} | seen.errors(*own) for n, own in enumerate(parts, 1)
                ]
                pooled = seen.errors(*map(np.concatenate, zip(*parts, strict=True)))
                scores.append(
                    key | pooled | {"rmse_std": float(np.std([own["rmse"] for own in rows]))}
                )
                each += rows
    rises = map_tasks("importance", _out_of_bag, (seen, drivers, trees, seed), KINDS[:2])
    importance = [
        {"driver": drivers[n].name, KINDS[1]: rises[1][n], KINDS[0]: rises[0][n]}
        for n in np.argsort(-rises[0], kind="stable")
    ]
    return Comparison(scores, each, importance)


def _repeat(job: tuple[Observations, str, int], seed: int) -> _Repeat:
    seen, protocol, trees = job
    values, count = seen.samples.values, len(seen.celsius)
    if protocol == "paper":
        held = np.random.default_rng(seed).permutation(count) < min(_PAPER_TEST_CELLS, count // 3)
        training = ~held
    else:
        held = seen.blocks.folds(4, seed) == 0
        training = seen.training_for(held)
    # Each forest draws from the training cells alone.
    fitted = (seen.fit(Regressor(kind, trees), seed, cells=training) for kind in KINDS)
    return _Repeat(training, held, np.array([own.predict_all(values) for own in fitted]))


def _out_of_bag(job: tuple[Observations, Sequence[Driver], int, int], kind: str) -> np.ndarray:
    seen, drivers, trees, seed = job
    regressor, groups = Regressor(kind, trees), [own.features for own in drivers]
    unseen = seen.out_of_bag(regressor, seen.fit(regressor, seed), seed, groups)
    return unseen.shuffled if unseen else np.empty(0)
