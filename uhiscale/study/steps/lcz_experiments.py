import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from uhiscale.config.lcz import MODELS, ModelName
from uhiscale.errors import UhiscaleError
from uhiscale.lcz import experiments
from uhiscale.lcz.assessment import columns_of, matrix_table
from uhiscale.lcz.classifier import Recipe, Trainer
from uhiscale.lcz.experiments import Entry
from uhiscale.learn.model import Model
from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.store import write_store
from uhiscale.raster.tasks import side_by_side
from uhiscale.report.charts import Chart, Series
from uhiscale.report.findings import TableFigure
from uhiscale.report.tables import write_csv
from uhiscale.study.lcz_factsheet import FLATTERS, MEASURES, PROTOCOLS, matrix_look, spread_series
from uhiscale.study.lcz_maps import mapped
from uhiscale.study.lcz_training import TrainsLcz
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan

_TABLES = ("scores.csv", "repeats.csv", "confusion.csv")
_PAPER_CLASSIFIERS = [
    *(f"knn-{count}" for count in (5, 10, 15)),
    *(f"random-forest-{count}" for count in (10, 25, 50, 100)),
    *("naive-bayes", "ann", "paper-cnn"),
]
_Steps = Annotated[list[str], BeforeValidator(lambda own: own if isinstance(own, list) else [own])]


class _Experiment(TrainsLcz):
    models: list[ModelName] = Field(["extra-trees"], min_length=1, description=f"Of {MODELS}.")

    def plan(self, context: Context) -> Plan:
        self.splits()
        plan = self.plan_training(context, self.recipes(self.models))
        plan.makes = self._files()
        return plan

    def _files(self) -> Sequence[str]:
        return _TABLES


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
        return (*_TABLES, "times.csv", *maps)

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        recipes, names = self.recipes(self.models), list(context.layers)
        entries = experiments.compare(trainer, recipes, {" + ".join(names): names}, self.splits())
        _report(entries, [entry.model for entry in entries], results)
        honest = [entry.assessment for entry in entries if entry.assessment.protocol == "polygons"]
        rows = []
        for recipe, assessment in zip(recipes, honest, strict=True):
            train, validate = np.mean([own.seconds for own in assessment.outcomes], axis=0)
            rows.append(
                {
                    "model": recipe.classifier.name,
                    "prepare": trainer.seconds_to_sample(recipe),
                    "train": train,
                    "validate": validate,
                }
            )
        if self.maps:
            models = side_by_side(*(partial(trainer.fit, recipe) for recipe in recipes))
            for row, recipe, model in zip(rows, recipes, models, strict=True):
                row["classify"] = _timed_map(context, trainer, recipe, model, results)
        note = "Training and validating are for one split on one core. The others took all workers."
        results.table("times", "Seconds for each stage", columns_of(rows), note=note)


class LczLayers(_Experiment):
    """Sets of layers compared on the same cells and splits."""

    do = "lcz-layers"

    sets: dict[str, _Steps] = Field(min_length=2, description="Each name with its list of steps.")

    def inputs(self) -> Sequence[str]:
        return [name for own in self.sets.values() for name in own]

    def plan(self, context: Context) -> Plan:
        if empty := [name for name, own in self.sets.items() if not own]:
            raise UhiscaleError(f"The set {empty[0]!r} names no step.")
        return super().plan(context)

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        recipes = self.recipes(self.models)
        entries = experiments.compare(trainer, recipes, self.sets, self.splits())
        names = [f"{e.layers}, {e.model}" if len(recipes) > 1 else e.layers for e in entries]
        _report(entries, names, results)
        for name, entry in zip(names, entries, strict=True):
            if entry.assessment.protocol == "polygons":
                confusion = entry.assessment.confusion
                results.findings.tables.append(
                    TableFigure.of(
                        f"Confusion: {name}", matrix_table(confusion), **matrix_look(confusion)
                    )
                )


class LczImportance(_Experiment):
    """What each layer, and each band on all its dates, is worth, by shuffling it."""

    do = "lcz-importance"

    layers: list[str] = Field(min_length=1, description="The steps whose bands are features.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def _files(self) -> Sequence[str]:
        return ["importance.csv"]

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        table = experiments.importance(trainer, self.recipes(self.models), self.splits())
        note = "The fall in macro F1 and AUROC when held-out values are shuffled, over the splits."
        results.table("importance", "Importance", table, note=note)
        columns = {name: np.array(own) for name, own in table.items()}
        names = np.array(
            [
                layer if band == "all" else f"{layer}: {band}"
                for layer, band in zip(table["layer"], table["band"], strict=True)
            ]
        )
        charts = []
        for model in dict.fromkeys(table["model"]):
            rows = np.flatnonzero((columns["model"] == model) & (columns["protocol"] == "polygons"))
            rows = rows[np.argsort(-columns["f1_loss"][rows], kind="stable")]
            own: dict[str, Any] = {name: column[rows] for name, column in columns.items()}
            series = [
                Series(
                    title, own[f"{score}_loss"], (own[f"{score}_lowest"], own[f"{score}_highest"])
                )
                for score, title in (("f1", "macro F1"), ("auroc", "macro AUROC"))
            ]
            charts.append(
                Chart(
                    f"Importance to {model}",
                    "bars",
                    names[rows].tolist(),
                    series,
                    "Fall when shuffled",
                )
            )
            results.findings.summary.append(
                f"{model} leans most on {names[rows[0]]}: shuffled, it costs "
                f"{own['f1_loss'][0]:.2f} of macro F1."
            )
        results.charts(*charts)


def _report(entries: list[Entry], names: list[str], results: Results) -> None:
    by_protocol: dict[str, dict[str, Any]] = {}
    for name, entry in zip(names, entries, strict=True):
        by_protocol.setdefault(entry.assessment.protocol, {})[name] = entry.assessment.spreads
    honest = by_protocol["polygons"]
    worst, *_, best = sorted([*honest, *honest], key=lambda name: honest[name]["macro F1"].mean)
    results.findings.summary.append(
        f"On unseen polygons, {best} does best: macro F1 {honest[best]['macro F1'].mean:.2f} and "
        f"overall accuracy {honest[best]['OA'].mean:.2f}. The lowest macro F1 is "
        f"{honest[worst]['macro F1'].mean:.2f}, of {worst}. Always answering the commonest class "
        f"has an accuracy of {entries[0].assessment.baseline['OA']:.2f}."
    )
    note = f"Means over the splits. {MEASURES} {FLATTERS * (len(by_protocol) > 1)}"
    results.table("scores", "Scores", experiments.score_table(entries), note=note)
    write_csv([experiments.repeat_table(entries)], results.path("repeats.csv"))
    write_csv([experiments.confusion_table(entries)], results.path("confusion.csv"))
    results.charts(
        *(
            Chart(
                f"{title}, with its range over the splits",
                "bars",
                list(honest),
                [
                    spread_series(PROTOCOLS[protocol], [own[score] for own in by_name.values()])
                    for protocol, by_name in by_protocol.items()
                ],
            )
            for score, title in (("macro F1", "Macro F1"), ("OA", "Overall accuracy"))
        )
    )


def _timed_map(
    context: Context, trainer: Trainer, recipe: Recipe, model: Model, results: Results
) -> float:
    name, began = recipe.classifier.name, time.perf_counter()
    classes = mapped(context, trainer.features(recipe.derivation).layer, model)
    stored = write_store(classes, results.scratch / f"{name}.zarr", f"map {name}")
    seconds = time.perf_counter() - began
    write_geotiff(stored.select([0]), results.path(f"{name}.tif"), "")
    return seconds
