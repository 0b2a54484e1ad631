"""Training an LCZ classifier, and scoring it on polygons that it has not seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import BUILT, LEGEND, NAMES, SYMBOLS
from uhiscale.learn.gaps import GapFiller
from uhiscale.learn.model import Model, has_data
from uhiscale.learn.samples import Samples, sample_polygons
from uhiscale.learn.scores import Confusion
from uhiscale.learn.splits import FEWEST_GROUPS, clear_of, groups_by_class, hold_out, overlap_groups
from uhiscale.learn.training import ForestKind, grow_forest
from uhiscale.raster.focal import Focal
from uhiscale.raster.tasks import side_by_side
from uhiscale.sources.training import TrainingAreas

Table = dict[str, list[object]]


@dataclass(frozen=True)
class Recipe:
    model: ForestKind = "extra-trees"
    trees: int = 100
    # The cells of one polygon are much alike, so more of them cost time and add little.
    cells_per_polygon: int = 100
    held_out: float = 0.3
    seed: int = 0


class Assessment(NamedTuple):
    """Results on the held-out polygons, beside always answering the commonest training class."""

    confusion: Confusion
    baseline: Confusion
    polygons: int

    def scores(self) -> Table:
        def column(confusion: Confusion) -> list[object]:
            return [confusion.accuracy, confusion.among(BUILT).accuracy, confusion.macro_f1]

        return {
            "score": ["overall accuracy", "accuracy among built classes", "macro F1"],
            "value": column(self.confusion),
            "baseline": column(self.baseline),
        }

    def by_class(self) -> Table:
        confusion = self.confusion
        return {
            **class_columns(confusion.classes.tolist()),
            "held_out_cells": np.round(confusion.cells.sum(axis=1)).astype(int).tolist(),
            "precision": confusion.precision.tolist(),
            "recall": confusion.recall.tolist(),
            "f1": confusion.f1.tolist(),
        }

    def matrix(self) -> Table:
        symbols: list[object] = [SYMBOLS[code] for code in self.confusion.classes]
        columns = np.round(self.confusion.cells.T).astype(int).tolist()
        return {"reference": symbols, **dict(zip(map(str, symbols), columns, strict=True))}


class Trained(NamedTuple):
    model: Model
    assessment: Assessment | None
    polygons: int
    cells: int
    warnings: list[str]


def class_columns(codes: list[int]) -> Table:
    return {
        "class": list(codes),
        "lcz": [SYMBOLS[code] for code in codes],
        "name": [NAMES[code] for code in codes],
    }


def describe_areas(areas: TrainingAreas) -> str:
    counts = zip(*np.unique(areas.labels, return_counts=True), strict=True)
    by_class = ", ".join(f"{SYMBOLS[code]} ({count})" for code, count in counts)
    return f"{len(areas.labels)} training polygons, classed by {areas.origin}: LCZ {by_class}."


def check_areas(areas: TrainingAreas) -> list[str]:
    """Refuse areas that cannot train a classifier, and warn of what is not used or scored."""
    return areas.warnings + _check_classes(
        overlap_groups(areas.polygons, areas.labels), areas.labels, ""
    )


def train(features: Focal, areas: TrainingAreas, recipe: Recipe) -> Trained:
    """Score the recipe on held-out polygons, then fit it to all of them."""
    samples = sample_polygons(
        features, areas.polygons, areas.labels, recipe.cells_per_polygon, recipe.seed
    )
    # Height or imperviousness alone must not classify ground that no scene shows.
    imagery = tuple(i for i, band in enumerate(features.bands[: features.kept]) if band.series)
    samples = samples.where(has_data(samples.values, imagery))
    groups = overlap_groups(areas.polygons, areas.labels)[samples.areas]
    warnings = _check_classes(groups, samples.labels, " with data")
    used = len(np.unique(samples.areas))
    if used < len(areas.labels):
        lost = ", ".join(SYMBOLS[code] for code in np.setdiff1d(areas.labels, samples.labels))
        warnings.append(
            f"No cells came from {len(areas.labels) - used} of the polygons, which may be smaller "
            "than a cell, under clouds or fill, or inside other polygons."
            + (f" That leaves out LCZ {lost}." if lost else "")
        )

    def fit(own: Samples, label: str) -> Model:
        gaps = GapFiller.fit(features.bands, own.values)
        values = np.array(own.values, order="C")
        gaps.fill(values)
        forest = grow_forest(
            values, own.labels, kind=recipe.model, trees=recipe.trees, seed=recipe.seed, label=label
        )
        names = tuple(band.name for band in features.bands)
        return Model(forest, names, LEGEND, gaps, imagery or None)

    def assess() -> Assessment | None:
        held = hold_out(groups, samples.labels, recipe.held_out, recipe.seed)
        if not (recipe.held_out and held.any()):
            return None
        test, rest = samples.where(held), samples.where(clear_of(samples, held, features.halo))
        if not len(rest.labels):
            return None
        predicted = fit(rest, "train to score").predict(test.values).astype(int)
        commonest = np.full_like(test.labels, np.bincount(rest.labels, rest.weights).argmax())
        return Assessment(
            Confusion.of(test.labels, predicted, test.weights),
            Confusion.of(test.labels, commonest, test.weights),
            len(np.unique(test.areas)),
        )

    model, assessment = side_by_side(lambda: fit(samples, "train"), assess)
    if recipe.held_out and not assessment:
        warnings.append("The map is not scored: no polygons can be held out apart from the rest.")
    return Trained(model, assessment, used, len(samples.labels), warnings)


def _check_classes(groups: np.ndarray, labels: np.ndarray, which: str) -> list[str]:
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
