"""Land cover by segment or by cell, from samples, from rules, or from both."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.runs import components
from uhiscale.landcover.assessment import Assessment
from uhiscale.landcover.brief import Brief
from uhiscale.landcover.objects import (
    NUMBER,
    Painted,
    filled,
    measures,
)
from uhiscale.landcover.rules import Leaf, Rule, leaves_of
from uhiscale.landcover.segmentation import Segmentation, Segments, segment
from uhiscale.learn.classifiers import Classifier
from uhiscale.learn.model import Model, has_data
from uhiscale.learn.samples import Samples, sample_polygons
from uhiscale.learn.scores import Confusion
from uhiscale.learn.splits import hold_out, overlap_groups
from uhiscale.raster.layer import Band, Category, Derived, Layer
from uhiscale.raster.shelf import Shelf
from uhiscale.raster.windows import Window
from uhiscale.sources.training import TrainingAreas
from uhiscale.tables import Table


class Decider(NamedTuple):
    """The first rule that holds decides, and then the model."""

    rules: Sequence[Rule]
    model: Model | None
    # A cell is classified if one of these features has a value.
    essential: tuple[int, ...] | None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        codes = np.full(values.shape[1], np.nan, np.float32)
        if self.model:
            codes[:] = self.model.predict(values)
        for rule in self.rules[::-1]:
            codes[rule.holds(values)] = rule.code
        return np.where(has_data(values, self.essential), codes, np.nan)


class Classification(NamedTuple):
    cover: Layer
    segmentation: Segmentation | None
    model: Model | None
    # A tree's rules.
    rules: Table | None
    assessment: Assessment | None


def classify(own: Brief, shelf: Shelf) -> Classification:
    """Scores come from the validation samples, or else from training areas that are held out."""
    recipe, layer, segmentation = own.recipe, filled(own.layer), None
    if recipe.fusion:
        segmentation = segment(layer, recipe.fusion, shelf, own.weights)
        layer = Painted(segmentation, [*own.features, NUMBER], partial(_measured, layer.grid))
    # Elevation alone must not classify ground that no scene shows.
    essential = tuple(n for n, band in enumerate(own.layer.bands) if band.series) or None
    decider, leaves, assessment = Decider(own.rules, None, essential), None, None
    if own.training:
        samples = _sampled(own, layer, own.training, "sample", essential)
        model, leaves = _fit(own, samples, "train")
        decider = decider._replace(model=model)
        if not own.validation:
            assessment = _held_out(own, own.training, samples, decider)
    if own.validation:
        test = _sampled(own, layer, own.validation, "sample to validate", essential)
        assessment = _assess(own, decider, test, samples if own.training else test)
    if segmentation:
        cover: Layer = Painted(segmentation, [own.band], partial(_decided, decider, layer.grid))
    else:
        cover = _ByCell(layer, own.band, decider)
    rules = leaves and _rule_table(leaves, own.legend)
    return Classification(cover, segmentation, decider.model, rules or None, assessment)


def _measured(grid: GeoBox, segments: Segments) -> np.ndarray:
    return np.vstack([measures(segments.shapes, segments.moments, grid), segments.numbers])


def _decided(decider: Decider, grid: GeoBox, segments: Segments) -> np.ndarray:
    return decider(measures(segments.shapes, segments.moments, grid))


class _ByCell(Derived):
    def __init__(self, features: Layer, band: Band, decider: Decider) -> None:
        super().__init__(features, [band])
        self.decider = decider

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = self.decider(values.reshape(len(values), -1)).reshape(window.shape)


def _sampled(
    own: Brief, layer: Layer, areas: TrainingAreas, label: str, essential: Sequence[int] | None
) -> Samples:
    cells, seed = own.recipe.cells_per_polygon, own.recipe.seed
    samples = sample_polygons(layer, areas.polygons, areas.labels, cells, seed, label=label)
    samples = samples.where(has_data(samples.values, essential))
    if len(np.unique(samples.labels)) < 1 + (areas is own.training):
        raise UhiscaleError(
            f"Too few samples of {areas.files[0]} lie on cells with data. They may be under "
            "clouds or fill, or be polygons that hold no cell's centre."
        )
    return samples


def _fit(own: Brief, samples: Samples, label: str) -> tuple[Model, list[Leaf] | None]:
    recipe, names, leaves = own.recipe, tuple(band.name for band in own.features), None
    values = np.ascontiguousarray(samples.values[: len(names)])
    if recipe.is_cart:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(max_leaf_nodes=recipe.leaves, random_state=recipe.seed)
        model, leaves = Model.of(tree.fit(values.T, samples.labels)), leaves_of(tree, names)
    elif isinstance(recipe.model, str):
        classifier = Classifier.named(recipe.model)
        model = classifier.fit(samples._replace(values=values), recipe.seed, label)
    else:
        from sklearn.base import clone

        whole = ~np.isnan(values).any(axis=0)
        model = Model.of(clone(recipe.model).fit(values[:, whole].T, samples.labels[whole]))
    return replace(model, layers=names, legend=own.legend), leaves


def _held_out(
    own: Brief, areas: TrainingAreas, samples: Samples, decider: Decider
) -> Assessment | None:
    groups = overlap_groups(areas.polygons, areas.labels)[samples.areas]
    if own.recipe.fusion:
        groups = _joined_by_segment(groups, samples)
    held = hold_out(groups, samples.labels, own.recipe.held_out, own.recipe.seed)
    rest = ~held
    if own.recipe.fusion:
        # All cells of a segment have the same features, so none may be on both sides.
        rest &= ~np.isin(samples.values[-1], samples.values[-1, held])
    if not (own.recipe.held_out and held.any() and len(np.unique(samples.labels[rest])) > 1):
        return None
    model, _ = _fit(own, samples.where(rest), "train to score")
    return _assess(own, decider._replace(model=model), samples.where(held), samples.where(rest))


def _joined_by_segment(groups: np.ndarray, samples: Samples) -> np.ndarray:
    """Areas of a class that share a segment, such as one lake, are held out together."""
    pieces = np.unique([samples.labels, samples.values[-1]], axis=1, return_inverse=True)[1]
    pieces += groups.max() + 1
    return components(pieces.max() + 1, groups, pieces)[0][groups]


def _assess(own: Brief, decider: Decider, test: Samples, known: Samples) -> Assessment:
    predicted = decider(np.ascontiguousarray(test.values[: len(own.features)]))
    commonest = np.full_like(test.labels, known.commonest)
    answers = np.nan_to_num(predicted, nan=-1).astype(int), commonest
    confusion, baseline = (Confusion.of(test.labels, each, test.weights) for each in answers)
    return Assessment(confusion, baseline, len(np.unique(test.areas)), own.legend)


def _rule_table(leaves: Sequence[Leaf], legend: Sequence[Category]) -> Table:
    names = {own.code: own.name for own in legend}
    codes, rules, samples, purity = map(list, zip(*leaves, strict=True))
    titles = [names[code] for code in codes]
    return {"class": codes, "name": titles, "rule": rules, "samples": samples, "purity": purity}
