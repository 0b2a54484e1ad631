from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import Field

from uhiscale.config.lcz import MODELS, LayerSets, ModelName
from uhiscale.lcz import experiments
from uhiscale.lcz.classifier import Recipe, Trainer
from uhiscale.lcz.timing import seconds_to_read
from uhiscale.learn.networks import PATCH
from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.store import write_store
from uhiscale.raster.tasks import side_by_side
from uhiscale.raster.windows import CHUNK
from uhiscale.study.reporting import lcz_experiments as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan
from uhiscale.study.steps.lcz_bases import TrainsLcz, mapped

_PAPER_CLASSIFIERS = [
    *(f"knn-{count}" for count in (5, 10, 15)),
    *(f"random-forest-{count}" for count in (10, 25, 50, 100)),
    *("naive-bayes", "ann", "paper-cnn"),
]


class _Experiment(TrainsLcz):
    models: list[ModelName] = Field(["extra-trees"], min_length=1, description=f"Of {MODELS}.")

    def plan(self, context: Context) -> Plan:
        self.splits()
        plan = self.plan_training(context, self.recipes(self.models))
        plan.makes = self._files()
        return plan

    def _files(self) -> Sequence[str]:
        return reporting.SCORE_FILES


class LczClassifiers(_Experiment):
    """Classifiers compared on the same splits, with the time that each stage takes."""

    do = "lcz-classifiers"

    layers: list[str] = Field(min_length=1, description="The steps whose bands are features.")
    models: list[ModelName] = Field(
        _PAPER_CLASSIFIERS, min_length=1, description=f"By default the paper's ten. Of {MODELS}."
    )
    maps: bool = Field(True, description="Also write each classifier's map, and time that.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def _files(self) -> Sequence[str]:
        maps = (f"{recipe.classifier.name}.tif" for recipe in self.recipes(self.models))
        return (*reporting.SCORE_FILES, "times.csv", *maps)

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        recipes, names = self.recipes(self.models), list(context.layers)
        entries = experiments.compare(trainer, recipes, {" + ".join(names): names}, self.splits())
        reporting.report_classifiers(entries, results)
        honest = [entry.assessment for entry in entries if entry.assessment.protocol == "polygons"]
        fitting = np.array([np.mean([o.seconds for o in own.outcomes], axis=0) for own in honest])
        times = {
            "model": [recipe.classifier.name for recipe in recipes],
            "prepare": trainer.seconds_to_sample(recipes),
            "train": fitting[:, 0],
            "validate": fitting[:, 1],
        }
        if self.maps:
            jobs = (partial(_timed_map, context, trainer, own, results) for own in recipes)
            times["classify"] = side_by_side(*jobs)
        note = "Training and validating are for one split. Classifying is scaled up from one tile."
        results.table("times", "Seconds for each stage, on one core", times, note=note)


class LczLayers(_Experiment):
    """Sets of layers compared on the same cells and splits."""

    do = "lcz-layers"

    sets: LayerSets = Field(min_length=2, description="Each name with its list of steps.")

    def inputs(self) -> Sequence[str]:
        return [name for own in self.sets.values() for name in own]

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        entries = experiments.compare(trainer, self.recipes(self.models), self.sets, self.splits())
        reporting.report_layers(entries, results)


class LczImportance(_Experiment):
    """What each layer, and each band on all its dates, is worth, by shuffling it."""

    do = "lcz-importance"

    layers: list[str] = Field(min_length=1, description="The steps whose bands are features.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def _files(self) -> Sequence[str]:
        return ["importance.csv"]

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        rows = experiments.importance(trainer, self.recipes(self.models), self.splits())
        reporting.report_importance(rows, results)


def _timed_map(context: Context, trainer: Trainer, recipe: Recipe, results: Results) -> float:
    name, model = recipe.classifier.name, trainer.fit(recipe)
    classes = mapped(context, trainer.features(recipe.derivation).layer, model)
    stored = write_store(classes, results.scratch / f"{name}.zarr", f"map {name}")
    write_geotiff(stored.select([0]), results.path(f"{name}.tif"), "")
    return seconds_to_read(f"time {name}", classes, CHUNK // PATCH if model.is_coarse else CHUNK)
