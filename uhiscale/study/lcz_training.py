"""What the steps that train LCZ classifiers share."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from pydantic import Field

from uhiscale.config.lcz import Training
from uhiscale.config.settings import InputPath
from uhiscale.lcz.classifier import Recipe, Trainer
from uhiscale.lcz.legend import SOURCES, parse_lcz
from uhiscale.lcz.processing import processing_of
from uhiscale.lcz.quality import check_areas, describe_areas
from uhiscale.raster.focal import radius_in_cells
from uhiscale.report.findings import Findings
from uhiscale.sources.training import read_training
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step


class TrainsLcz(ReadsFiles, Training, Step):
    cites = SOURCES

    training: InputPath = Field(description="Polygons in KML, KMZ or a vector file, or a raster.")
    class_field: str | None = Field(None, description="The attribute that holds the class.")
    training_layer: str | None = Field(None, description="The layer of a file that has several.")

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
