"""The Austin study's experiments: classifiers, sets of layers, and what each layer is worth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.lcz.assessment import Assessment, Spread, repeat_rows
from uhiscale.lcz.classifier import Recipe, Request, Trainer
from uhiscale.lcz.features import Features, Source
from uhiscale.lcz.legend import SYMBOLS
from uhiscale.tables import Row, Table, columns_of

WHOLE_LAYER = "all"


class Splits(NamedTuple):
    protocols: Sequence[str]
    repeats: int


class Entry(NamedTuple):
    model: str
    layers: str
    assessment: Assessment

    @property
    def key(self) -> dict[str, str]:
        return {"model": self.model, "layers": self.layers, "protocol": self.assessment.protocol}


def compare(
    trainer: Trainer, recipes: Sequence[Recipe], sets: Mapping[str, Sequence[str]], splits: Splits
) -> list[Entry]:
    """Each recipe on each named set of layers. All meet the same ground and the same splits."""
    sets = {
        name: [choose(step, trainer.layers, "layer") for step in own] for name, own in sets.items()
    }
    cases = [(r, name, protocol) for r in recipes for name in sets for protocol in splits.protocols]
    requests = [
        Request(r, protocol, splits.repeats, trainer.features(r.derivation).of_layers(sets[name]))
        for r, name, protocol in cases
    ]
    pairs = zip(cases, _assessed(trainer, requests), strict=True)
    return [Entry(recipe.classifier.name, name, own) for (recipe, name, _), own in pairs]


def importance(trainer: Trainer, recipes: Sequence[Recipe], splits: Splits) -> list[Row]:
    """The fall in macro F1 and AUROC when a layer, or a band on all its dates, is shuffled."""
    groups = {r: _groups(trainer.features(r.derivation), list(trainer.layers)) for r in recipes}
    requests = [
        Request(recipe, protocol, splits.repeats, shuffled=list(groups[recipe].values()))
        for recipe in recipes
        for protocol in splits.protocols
    ]
    rows = []
    for request, assessment in zip(requests, _assessed(trainer, requests), strict=True):
        key = {"model": request.recipe.classifier.name, "protocol": request.protocol}
        losses = np.array([outcome.losses for outcome in assessment.outcomes]).transpose(1, 2, 0)
        for source, (f1, auroc) in zip(groups[request.recipe], losses, strict=True):
            rows.append(key | source._asdict() | _range("f1", f1) | _range("auroc", auroc))
    return rows


def score_table(entries: Sequence[Entry]) -> Table:
    """The means over the repeats."""
    return columns_of(
        [e.key | {name: own.mean for name, own in e.assessment.spreads.items()} for e in entries]
    )


def repeat_table(entries: Sequence[Entry]) -> Table:
    return columns_of(
        [entry.key | row for entry in entries for row in repeat_rows(entry.assessment)]
    )


def confusion_table(entries: Sequence[Entry]) -> Table:
    """A row for each pair of classes that occurs."""
    return columns_of(
        [
            entry.key
            | {
                "reference": SYMBOLS[own.classes[row]],
                "predicted": SYMBOLS[own.classes[column]],
                "cells": round(own.cells[row, column]),
            }
            for entry in entries
            for own in [entry.assessment.confusion]
            for row, column in np.argwhere(own.cells)
        ]
    )


def _groups(features: Features, layers: list[str]) -> dict[Source, tuple[int, ...]]:
    """The features of each layer, and of each band unless it is its layer's only one."""
    wholes = {Source(name, WHOLE_LAYER): features.of_layers([name]) for name in layers}
    bands = {source: tuple(own) for source, own in features.by_source().items()}
    return wholes | {source: own for source, own in bands.items() if own not in wholes.values()}


def _assessed(trainer: Trainer, requests: Sequence[Request]) -> list[Assessment]:
    assessments = [own for own in trainer.assess(requests) if own]
    if len(assessments) < len(requests):
        raise UhiscaleError(
            "No polygons can be held out apart from the rest, so nothing can be scored. "
            "Draw three or more of each class, well apart."
        )
    return assessments


def _range(score: str, losses: np.ndarray) -> dict[str, float]:
    mean, _, lowest, highest = Spread.of(losses)
    return {f"{score}_loss": mean, f"{score}_lowest": lowest, f"{score}_highest": highest}
