"""The steps that segment imagery and classify it."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import Field

from uhiscale.config.settings import InputPath, Settings
from uhiscale.config.shared import ClassField, FileLayer, Seed
from uhiscale.landcover.brief import CART, Brief, Recipe, brief
from uhiscale.landcover.classification import classify
from uhiscale.landcover.objects import NUMBER, band_weights, feature_tables, filled, numbered
from uhiscale.landcover.segmentation import Fusion, segment
from uhiscale.learn.model_file import save_model
from uhiscale.raster.shelf import Shelf
from uhiscale.report.findings import Findings
from uhiscale.report.tables import write_csv
from uhiscale.study.reporting.land_cover import FILES, describe_segments, write_areas, write_scores
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step

# Merging a cell is as dear as deriving this many values.
_VALUES_PER_CELL = 150
_CITES = ("Baatz and Schäpe (2000): multiresolution segmentation.",)


class _Segmenting(Settings):
    layers: list[str] = Field(min_length=1, description="The steps whose bands are used.")
    scale: float = Field(Fusion.scale, gt=0, le=1e6, description="Larger gives larger segments.")
    shape: float = Field(Fusion.shape, ge=0, le=0.9, description="The weight of shape, not colour.")
    compactness: float = Field(
        Fusion.compactness, ge=0, le=1, description="Its weight in shape, against smoothness."
    )
    weights: dict[str, float] = Field(
        {}, description="By step or `step.band`; 1 by default. With 0 it is only measured."
    )

    def inputs(self) -> Sequence[str]:
        return self.layers

    @property
    def _fusion(self) -> Fusion:
        return Fusion(self.scale, self.shape, self.compactness)


class Segments(_Segmenting, Step):
    """Multiresolution segments, numbered from 1, with a table of their features."""

    do = "segments"
    cites = _CITES

    def plan(self, context: Context) -> Plan:
        _require_legends(context)
        stack, weights = band_weights(context.layers, context.grid, self.weights)

        def work(results: Results) -> None:
            source = filled(context.clipped(stack))
            made = segment(source, self._fusion, Shelf(results.scratch / "segments"), weights)
            results.maps({"": results.store(numbered(made), "number")}, ["Segments"])
            write_csv(feature_tables(made), results.path("segments.csv"))
            results.findings.summary.append(describe_segments(made))

        stored = context.stored([NUMBER])
        return Plan(stored, (), Findings(), work, stored.bands, _VALUES_PER_CELL, ["segments.csv"])


class LandCover(_Segmenting, ReadsFiles, Step):
    """Land cover with any legend, by segment or by cell, with its areas, accuracy and kappa."""

    do = "land-cover"
    algorithm_version = 2
    cites = _CITES

    training: InputPath | None = Field(None, description="Labelled points, polygons or a raster.")
    rules: dict[str, str] = Field(
        {}, description="Like `{water: scenes.nir < 0.05}`. The first that holds beats the model."
    )
    validation: InputPath | None = Field(None, description="Independent samples to score on.")
    names: dict[Annotated[int, Field(ge=0, lt=2**24)], str] = Field(
        {}, description="The legend, like `{1: built}`. By default, the samples' classes."
    )
    class_field: ClassField = None
    training_layer: FileLayer = None
    by_segment: bool = Field(True, description="Classify segments, or else each cell.")
    model: str = Field(
        CART, description="`cart`, or a model of the `lcz` step that reads one cell."
    )
    leaves: int = Field(Recipe.leaves, ge=2, le=200, description="The most rules of a `cart`.")
    cells_per_polygon: int = Field(
        Recipe.cells_per_polygon, ge=1, description="About this many are drawn from a larger one."
    )
    held_out: float = Field(
        Recipe.held_out, ge=0, lt=1, description="The share to score on, without `validation`."
    )
    seed: Seed = Field(Recipe.seed, description="For the sample, split and model.")

    def plan(self, context: Context) -> Plan:
        _require_legends(context)
        settings = {"weights", "model", "leaves", "cells_per_polygon", "held_out", "seed"}
        own = brief(
            context.layers,
            context.grid,
            Recipe(self._fusion if self.by_segment else None, **self.model_dump(include=settings)),
            self.training,
            self.validation,
            self.rules,
            self.names,
            class_field=self.class_field,
            layer=self.training_layer,
            crs=self.crs,
        )
        own = own._replace(layer=context.clipped(own.layer))
        files = [file for areas in (own.training, own.validation) if areas for file in areas.files]
        findings, stored = Findings(warnings=own.warnings), context.stored([own.band])
        if own.training:
            findings.summary.append(
                f"{len(own.training.labels):,} training samples, classed by {own.training.origin}."
            )
        work = partial(self._work, own)
        return Plan(stored, files, findings, work, stored.bands, _VALUES_PER_CELL, FILES)

    def _work(self, own: Brief, results: Results) -> None:
        made = classify(own, Shelf(results.scratch / "segments"))
        cover = results.store(made.cover, "map")
        results.maps({"": cover}, ["Land cover"])
        write_areas(cover, results)
        if made.assessment:
            write_scores(made.assessment, bool(own.validation), results)
        if made.segmentation:
            results.findings.summary.append(describe_segments(made.segmentation))
        if made.model:
            save_model(made.model, results.path("model.npz"))
        if made.rules:
            note = (
                "One for each leaf. Edit them, join a class's with `or`, and they serve as `rules`."
            )
            results.table("rules", "The tree's rules", made.rules, note=note)
        if self.held_out and not made.assessment:
            results.findings.warnings.append(
                "The map is not scored. That takes `validation`, or three training samples of a "
                "class that lie apart from the rest."
            )


def _require_legends(context: Context) -> None:
    for name, layer in context.layers.items():
        if layer.bands[0].holds_classes:
            context.with_legend(name)
