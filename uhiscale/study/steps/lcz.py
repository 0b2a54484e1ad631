from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from uhiscale.config.lcz import MODELS, ModelName
from uhiscale.config.settings import InputPath
from uhiscale.lcz.classifier import Trainer
from uhiscale.lcz.processing import processing_of
from uhiscale.lcz.transfer import Transfer
from uhiscale.learn.model import Model
from uhiscale.learn.model_file import load_model, save_model
from uhiscale.learn.networks.architectures import require_keras
from uhiscale.learn.networks.network import Network
from uhiscale.raster.tasks import map_tasks
from uhiscale.report.findings import Findings
from uhiscale.study.reporting import lcz_factsheet
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.steps.lcz_bases import MapsLcz, TrainsLcz, mapped


class Lcz(MapsLcz, TrainsLcz):
    """Local Climate Zones, with their confidence, areas and scores on held-out polygons."""

    do = "lcz"

    layers: list[str] = Field(min_length=1, description="The steps whose bands are features.")
    model: ModelName = Field("extra-trees", description=f"The classifier: {MODELS}.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def plan(self, context: Context) -> Plan:
        recipe = self.recipe(self.model)
        plan = self.plan_training(context, [recipe])
        plan.makes = ("model.npz", "network.keras", *lcz_factsheet.FILES)
        return self.with_map(plan, context, is_coarse=recipe.classifier.kind == "paper-cnn")

    def train(self, context: Context, trainer: Trainer, results: Results) -> None:
        recipe = self.recipe(self.model)
        model, honest, paper = trainer.train(recipe, self.requests(recipe))
        save_model(model, results.path("model.npz"))
        features = trainer.features(recipe.derivation).layer
        samples = trainer.labelled(recipe).samples
        self.write_map(mapped(context, features, model), results)
        if honest:
            lcz_factsheet.report_scores(honest, paper, results)
        results.findings.summary.append(
            f"The map comes from {recipe.classifier.name} on {len(features.bands)} features, "
            f"trained on {len(samples.labels):,} samples from {len(set(samples.areas))} polygons."
        )
        lcz_factsheet.report_training_areas(trainer, recipe, results)
        if isinstance(model.estimator, Network):
            map_tasks("", _export, model, [results.path("network.keras")])
            results.findings.summary.append(model.estimator.architecture.describe())


class LczApply(ReadsFiles, MapsLcz, Step):
    """Local Climate Zones of another year or city, from the model that an `lcz` step saved."""

    do = "lcz-apply"

    layers: list[str] = Field(
        min_length=1, description="Named as the model's layers were, or else in their order."
    )
    model: InputPath = Field(description="A `model.npz`.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def plan(self, context: Context) -> Plan:
        model = load_model(self.model)
        if isinstance(model.estimator, Network):
            require_keras()
        processing = processing_of(context.layers)
        transfer = Transfer.of(model, list(context.layers), context.grid, processing)
        if context.is_readable(*self.layers):
            transfer.features(context.layers, names_only=True)
        pairs = (
            own if own == given else f"{given} as {own}" for own, given in transfer.pairs.items()
        )
        findings = Findings(
            summary=[f"The saved {model.recipe['model']} takes {', '.join(pairs)}."],
            warnings=[
                "This map is not scored. A model is less accurate away from where it learnt."
            ],
        )
        work = partial(self._work, context, transfer)
        plan = Plan(None, [self.model], findings, work, values_per_cell=len(model.layers or ()))
        return self.with_map(plan, context, is_coarse=model.is_coarse)

    def _work(self, context: Context, transfer: Transfer, results: Results) -> None:
        self.write_map(mapped(context, transfer.features(context.layers), transfer.model), results)


def _export(model: Model, path: Path) -> None:
    model.estimator.export(path, model.scaling)
