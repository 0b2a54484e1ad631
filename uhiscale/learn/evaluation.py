"""Scoring classifiers on repeated splits, one Dask task for each, and fitting the final model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from uhiscale.learn.classifiers import FORESTS, Classifier, as_trained_on
from uhiscale.learn.importance import permutation_importance
from uhiscale.learn.model import Model
from uhiscale.learn.model_file import from_arrays, to_arrays
from uhiscale.learn.networks.architectures import Architecture
from uhiscale.learn.networks.search import search
from uhiscale.learn.samples import Samples
from uhiscale.learn.scores import Confusion, macro_auroc, micro_auroc
from uhiscale.learn.splits import clear_of, hold_out, split_as_in_paper
from uhiscale.learn.training import seeds_from
from uhiscale.raster.tasks import map_resumable

Protocol = Literal["polygons", "paper"]


@dataclass(frozen=True)
class Labelled:
    """Samples, and what a split must know of them."""

    samples: Samples
    # Samples of one group are held out together.
    groups: np.ndarray
    # Rows and columns from a sample to the farthest cell that its values draw on.
    reach: tuple[int, int]
    held_out: float = 0.3

    def split(self, protocol: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the samples that train and of those that test."""
        labels = self.samples.labels
        if protocol == "paper":
            is_blocks = self.samples.weights.ndim == 2
            return split_as_in_paper(labels, self.held_out, seed, copies_first=is_blocks)
        held = hold_out(self.groups, labels, self.held_out, seed)
        return np.flatnonzero(clear_of(self.samples, held, self.reach)), np.flatnonzero(held)

    def part(self, chosen: np.ndarray, features: Sequence[int] | None = None) -> "Labelled":
        samples = self.samples.where(chosen)
        if features is not None:
            samples = samples._replace(values=samples.values[list(features)])
        return replace(self, samples=samples, groups=self.groups[chosen])


class Trial(NamedTuple):
    classifier: Classifier
    protocol: str
    # For the split and the fit.
    seed: int
    # Those that it may use; by default all.
    features: tuple[int, ...] | None = None
    # Groups of them for the permutation test.
    shuffled: Sequence[Sequence[int]] = ()


class Outcome(NamedTuple):
    """Of one trial, over all the samples' classes. With nothing to test on, it counts no cells."""

    cells: np.ndarray
    # Had it always answered the commonest training class.
    baseline_cells: np.ndarray
    # Micro and macro.
    auroc: np.ndarray
    # To train and to validate.
    seconds: np.ndarray
    # (group, score): the fall in macro F1 and in macro AUROC.
    losses: np.ndarray


def repeated(classifier: Classifier, protocol: str, repeats: int, seed: int) -> list[Trial]:
    """Every classifier meets the same splits, and more repeats extend the same series."""
    return [Trial(classifier, protocol, own) for own in seeds_from(seed, repeats)]


def evaluate(label: str, labelled: Labelled, trials: Sequence[Trial]) -> list[Outcome]:
    return map_resumable(label, _try, labelled, trials, Outcome)


def fit_finally(label: str, labelled: Labelled, classifier: Classifier, seed: int) -> Model:
    """Fit all the samples, on the workers."""
    classifier = _searched(label, labelled, classifier, seed)
    if classifier.kind in FORESTS:
        return classifier.fit(labelled.samples, seed, label)
    [arrays] = map_resumable(label, _fit, (labelled.samples, classifier), [seed])
    return from_arrays(dict(zip(arrays[0].tolist(), arrays[1:], strict=True)))


def score_model(model: Model, test: Samples, classes: np.ndarray) -> tuple[Confusion, np.ndarray]:
    """The confusion over sorted `classes` that include the model's, and micro and macro AUROC."""
    confusion, *ranked = _judged(model, test, classes, test.values)
    return confusion, np.array([micro_auroc(*ranked), macro_auroc(*ranked)])


def _fit(job: tuple[Samples, Classifier], seed: int) -> tuple[np.ndarray, ...]:
    samples, classifier = job
    names = tuple(map(str, range(len(samples.values))))
    arrays = to_arrays(replace(classifier.fit(samples, seed), layers=names))
    return np.array(list(arrays)), *arrays.values()


def _searched(label: str, labelled: Labelled, classifier: Classifier, seed: int) -> Classifier:
    """Each search sees only the samples that its network will train on."""
    if classifier.kind != "ann" or not classifier.trials:
        return classifier

    def score(stage: str, candidates: list[Architecture]) -> list[float]:
        trials = [Trial(classifier.built_as(own), "polygons", seed) for own in candidates]
        classes = np.unique(labelled.samples.labels)
        outcomes = evaluate(f"{label}: {stage}", labelled, trials)
        return [Confusion(classes, o.cells).macro_f1 if o.cells.any() else 0 for o in outcomes]

    return classifier.built_as(search(score, classifier.trials, seed))


def _try(labelled: Labelled, trial: Trial) -> Outcome:
    classes = np.unique(labelled.samples.labels)
    training, test = (
        labelled.part(own, trial.features) for own in labelled.split(trial.protocol, trial.seed)
    )
    if not len(test.groups) or len(np.unique(training.samples.labels)) < 2:
        none = np.zeros((len(classes), len(classes)))
        return Outcome(none, none, np.zeros(2), np.zeros(2), np.zeros((len(trial.shuffled), 2)))
    held = test.samples
    if trial.protocol == "paper":
        held = held._replace(values=as_trained_on(held), weights=np.ones(len(held.labels)))

    began = time.perf_counter()
    model = _searched("", training, trial.classifier, trial.seed).fit(training.samples, trial.seed)
    trained = time.perf_counter()
    confusion, areas = score_model(model, held, classes)
    seconds = np.array([trained - began, time.perf_counter() - trained])

    commonest = np.full_like(held.labels, training.samples.commonest)
    baseline = Confusion.over(classes, held.labels, commonest, held.cells)
    losses = np.zeros((0, 2))
    if trial.shuffled:
        score = partial(_macro_scores, model, held, classes)
        losses = permutation_importance(score, held.values, trial.shuffled, trial.seed)
    return Outcome(confusion.cells, baseline.cells, areas, seconds, losses)


def _macro_scores(
    model: Model, test: Samples, classes: np.ndarray, values: np.ndarray
) -> list[float]:
    confusion, *ranked = _judged(model, test, classes, values)
    return [confusion.macro_f1, macro_auroc(*ranked)]


def _judged(
    model: Model, test: Samples, classes: np.ndarray, values: np.ndarray
) -> tuple[Confusion, np.ndarray, np.ndarray, np.ndarray]:
    """The confusion, and then what an AUROC takes."""
    probabilities = np.zeros((len(test.labels), len(classes)), np.float32)
    known = np.searchsorted(classes, np.asarray(model.classes))
    probabilities[:, known] = np.nan_to_num(model.probabilities(values))
    predicted = classes[probabilities.argmax(axis=1)]
    confusion = Confusion.over(classes, test.labels, predicted, test.cells)
    return confusion, test.labels[:, np.newaxis] == classes, probabilities, test.cells
