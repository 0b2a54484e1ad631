"""Training LCZ classifiers, and scoring them on polygons that they have not seen."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.lcz.assessment import Assessment
from uhiscale.lcz.features import Derivation, Features, lcz_features
from uhiscale.lcz.legend import LEGEND, SYMBOLS
from uhiscale.lcz.processing import Processing, require_one_scale
from uhiscale.lcz.quality import check_classes, inspect_areas
from uhiscale.lcz.timing import seconds_of
from uhiscale.learn.classifiers import Classifier, as_trained_on
from uhiscale.learn.evaluation import Labelled, Trial, evaluate, fit_finally, repeated
from uhiscale.learn.model import Model, has_data
from uhiscale.learn.samples import MOST_SAMPLES, ONE_CELL, Samples, Stencil, sample_polygons
from uhiscale.learn.splits import overlap_groups
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import side_by_side
from uhiscale.sources.training import TrainingAreas


class Recipe(NamedTuple):
    classifier: Classifier
    derivation: Derivation
    # The cells of one polygon are much alike, so more of them cost time and add little.
    cells_per_polygon: int


class Request(NamedTuple):
    """A recipe to score."""

    recipe: Recipe
    protocol: str
    repeats: int
    # As a `Trial` has them.
    features: tuple[int, ...] | None = None
    shuffled: Sequence[Sequence[int]] = ()

    def trials(self, seed: int) -> list[Trial]:
        plain = repeated(self.recipe.classifier, self.protocol, self.repeats, seed)
        return [own._replace(features=self.features, shuffled=self.shuffled) for own in plain]


class Trained(NamedTuple):
    model: Model
    # By polygon, and by the paper's protocol. None if not asked for, or if nothing was held out.
    honest: Assessment | None = None
    paper: Assessment | None = None


class _Sampling(NamedTuple):
    derivation: Derivation
    stencil: Stencil
    cells_per_polygon: int


@dataclass
class Trainer:
    """One city's layers and training areas. Recipes that can share features or samples do."""

    layers: Mapping[str, Layer]
    grid: GeoBox
    areas: TrainingAreas
    held_out: float
    seed: int
    processing: Processing
    warnings: list[str] = field(default_factory=list)
    _features: dict[Derivation, Features] = field(default_factory=dict)
    _samples: dict[_Sampling, Labelled] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_one_scale(self.processing)

    def features(self, derivation: Derivation) -> Features:
        if derivation not in self._features:
            self._features[derivation] = lcz_features(self.layers, self.grid, derivation)
        return self._features[derivation]

    def labelled(self, recipe: Recipe, protocol: str = "polygons") -> Labelled:
        return self._sampled(self._sampling(recipe, protocol))

    def inspect(self, recipe: Recipe) -> tuple[dict[str, Any], np.ndarray]:
        """The faults of the polygons, judged by their own cells, and their shapes."""
        sampling = self._sampling(recipe, "polygons")
        if sampling.stencil.is_block:
            sampling = sampling._replace(stencil=ONE_CELL)
        return inspect_areas(self.areas, self.grid, self._sampled(sampling).samples)

    def seconds_to_sample(self, recipes: Sequence[Recipe]) -> list[float]:
        samplings = [self._sampling(recipe, "polygons") for recipe in recipes]
        seconds = {
            own: seconds_of(
                _numbered("time sample", place),
                self._sampler(own),
                self.features(own.derivation).layer,
            )
            for place, own in enumerate(dict.fromkeys(samplings))
        }
        return [seconds[own] for own in samplings]

    def fit(self, recipe: Recipe) -> Model:
        """A model of all the polygons, which knows how to derive its features elsewhere."""
        features, label = self.features(recipe.derivation), f"train {recipe.classifier.name}"
        return replace(
            fit_finally(label, self.labelled(recipe), recipe.classifier, self.seed),
            layers=tuple(band.name for band in features.layer.bands),
            legend=LEGEND,
            essential=features.imagery or None,
            recipe={
                "subject": "lcz",
                "model": recipe.classifier.name,
                "layers": list(self.layers),
                "cell_m": cell_size(self.grid)[1],
                "processing": {name: sorted(own) for name, own in self.processing.items()},
                "offsets": features.offsets,
                **recipe.derivation._asdict(),
            },
        )

    def assess(self, requests: Sequence[Request]) -> list[Assessment | None]:
        """All at once. A request for which nothing can be held out gets None."""
        by_sampling = defaultdict(list)
        for number, request in enumerate(requests):
            by_sampling[self._sampling(request.recipe, request.protocol)].append(number)
        assessments: list[Assessment | None] = [None] * len(requests)

        def run(label: str, labelled: Labelled, numbers: list[int]) -> None:
            trials = [requests[number].trials(self.seed) for number in numbers]
            outcomes = iter(evaluate(label, labelled, list(chain(*trials))))
            classes = np.unique(labelled.samples.labels)
            for number, own in zip(numbers, trials, strict=True):
                if scored := [each for each in islice(outcomes, len(own)) if each.cells.any()]:
                    assessments[number] = Assessment(requests[number].protocol, classes, scored)

        jobs = [
            partial(run, _numbered("score", place), self._sampled(sampling), numbers)
            for place, (sampling, numbers) in enumerate(by_sampling.items())
        ]
        if jobs:
            side_by_side(*jobs)
        return assessments

    def train(self, recipe: Recipe, requests: Sequence[Request]) -> Trained:
        """Fit while scoring, first by polygon and then as the paper did."""
        self.labelled(recipe)
        model, assessments = side_by_side(partial(self.fit, recipe), partial(self.assess, requests))
        trained = Trained(model, *assessments)
        if requests and not trained.honest:
            self.warnings.append(
                "The map is not scored: no polygons can be held out apart from the rest."
            )
        elif trained.honest and trained.honest.is_guessing:
            self.warnings.append(
                "The model scores no better than guessing. Check the polygons' classes, and that "
                "each covers many cells."
            )
        return trained

    def _sampling(self, recipe: Recipe, protocol: str) -> _Sampling:
        cells = MOST_SAMPLES if protocol == "paper" else recipe.cells_per_polygon
        return _Sampling(recipe.derivation, recipe.classifier.stencil(self.grid), cells)

    def _sampled(self, sampling: _Sampling) -> Labelled:
        if sampling not in self._samples:
            self._samples[sampling] = self._sample(sampling)
        return self._samples[sampling]

    def _sampler(self, sampling: _Sampling) -> Callable[..., Samples]:
        return partial(
            sample_polygons,
            polygons=self.areas.polygons,
            labels=self.areas.labels,
            cells_each=sampling.cells_per_polygon,
            seed=self.seed,
            stencil=sampling.stencil,
        )

    def _sample(self, sampling: _Sampling) -> Labelled:
        features, areas, stencil = self.features(sampling.derivation), self.areas, sampling.stencil
        label = _numbered("sample", len(self._samples))
        samples = self._sampler(sampling)(features.layer, label=label)
        # A block's middle may lie beyond its polygon, or beyond the grid.
        own = as_trained_on(samples) if stencil.is_block else samples.centres
        samples = samples.where(has_data(own, features.imagery))
        groups = overlap_groups(areas.polygons, areas.labels)[samples.areas]
        self.warnings += check_classes(groups, samples.labels, " with data")
        if unused := len(areas.labels) - len(np.unique(samples.areas)):
            lost = ", ".join(SYMBOLS[code] for code in np.setdiff1d(areas.labels, samples.labels))
            self.warnings.append(
                f"No cells came from {unused} of the polygons, which may be smaller than a cell, "
                "under clouds or fill, or inside other polygons."
                + (f" That leaves out LCZ {lost}." if lost else "")
            )
        rows, columns = np.add(features.layer.halo, stencil.reach).tolist()
        return Labelled(samples, groups, (rows, columns), self.held_out)


def _numbered(stage: str, earlier: int) -> str:
    return f"{stage} {earlier + 1}" if earlier else stage
