"""What the steps that train LCZ classifiers share, and those that map the zones."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import Field

from uhiscale.config.lcz import Training
from uhiscale.config.settings import InputPath, Settings
from uhiscale.config.shared import ClassField, FileLayer
from uhiscale.lcz.classifier import Recipe, Trainer
from uhiscale.lcz.legend import LCZ_BAND, SOURCES, parse_lcz
from uhiscale.lcz.processing import processing_of
from uhiscale.lcz.quality import check_areas, describe_areas
from uhiscale.learn.classified import CONFIDENCE, classified, patch_grid
from uhiscale.learn.model import Model
from uhiscale.raster.focal import radius_in_cells
from uhiscale.raster.layer import Layer
from uhiscale.report.findings import Findings
from uhiscale.sources.training import read_training
from uhiscale.study.reporting.lcz_maps import FILES, write_map
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step


class TrainsLcz(ReadsFiles, Training, Step):
    cites = SOURCES

    training: InputPath = Field(description="Polygons in KML, KMZ or a vector file, or a raster.")
    class_field: ClassField = None
    training_layer: FileLayer = None

    def plan_training(self, context: Context, recipes: Sequence[Recipe]) -> Plan:
        """A plan with no layer yet, whose work is `train`."""
        for recipe in recipes:
            recipe.classifier.stencil(context.grid)
            for size in recipe.derivation.neighbourhoods_m:
                radius_in_cells(context.grid, size)
        areas = read_training(
            self.training,
            context.grid,
            parse_lcz,
            class_field=self.class_field,
            layer=self.training_layer,
            crs=self.crs,
        )
        processing = processing_of(context.layers)
        trainer = Trainer(context.layers, context.grid, areas, self.held_out, self.seed, processing)
        bands = sum(len(band.legend) or 1 for own in context.layers.values() for band in own.bands)
        windows = max(len(recipe.derivation.neighbourhoods_m) for recipe in recipes)
        return Plan(
            None,
            areas.files,
            Findings(summary=[describe_areas(areas)], warnings=check_areas(areas)),
            partial(self._work, context, trainer),
            values_per_cell=bands * (1 + 2 * windows),
        )

    @abstractmethod
    def train(self, context: Context, trainer: Trainer, results: Results) -> None: ...

    def _work(self, context: Context, trainer: Trainer, results: Results) -> None:
        self.train(context, trainer, results)
        results.findings.warnings += trainer.warnings


class MapsLcz(Settings):
    products: bool = Field(True, description="Also write filtered, 100 m, W2W and KMZ maps.")

    def with_map(
        self, plan: Plan, context: Context, *, is_coarse: bool = False, has_confidence: bool = True
    ) -> Plan:
        bands = [LCZ_BAND, *[CONFIDENCE] * has_confidence]
        stored = context.stored(bands, patch_grid(context.grid) if is_coarse else None)
        files = (*plan.makes, *FILES)
        return replace(plan, layer=stored.select([0]), written=bands, makes=files)

    def write_map(self, layer: Layer, results: Results) -> None:
        write_map(layer, self.products, results)


def mapped(context: Context, features: Layer, model: Model) -> Layer:
    if model.is_coarse:
        return classified(context.clipped(features), model, LCZ_BAND)
    return context.clipped(classified(features, model, LCZ_BAND))
