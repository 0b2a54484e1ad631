"""The steps that segment imagery and classify it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from uhiscale.config.settings import InputPath, Settings
from uhiscale.landcover.classification import CART, Assessment, Brief, Recipe, brief, classify
from uhiscale.landcover.objects import NUMBER, band_weights, feature_tables, filled, numbered
from uhiscale.landcover.segmentation import Fusion, Segmentation, segment
from uhiscale.learn.model_file import save_model
from uhiscale.raster.classes import count_classes
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.shelf import Shelf
from uhiscale.report.findings import Findings
from uhiscale.report.tables import write_csv
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step

# Merging a cell is as dear as deriving this many values.
_VALUES_PER_CELL = 150
_CITES = ("Baatz and Schäpe (2000): multiresolution segmentation.",)
_FILES = ("model.npz", "rules.csv", "areas.csv", "scores.csv", "classes.csv", "confusion.csv")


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
            results.findings.summary.append(_describe(made))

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
    class_field: str | None = Field(None, description="The attribute that holds the class.")
    training_layer: str | None = Field(None, description="The layer of a file that has several.")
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
    seed: int = Field(Recipe.seed, ge=0, lt=2**32, description="For the sample, split and model.")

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
        return Plan(stored, files, findings, work, stored.bands, _VALUES_PER_CELL, _FILES)

    def _work(self, own: Brief, results: Results) -> None:
        made = classify(own, Shelf(results.scratch / "segments"))
        cover = results.store(made.cover, "map")
        results.maps({"": cover}, ["Land cover"])
        _report_areas(cover, results)
        if made.assessment:
            _report_scores(made.assessment, bool(own.validation), results)
        if made.segmentation:
            results.findings.summary.append(_describe(made.segmentation))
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


def _describe(made: Segmentation) -> str:
    cells = sum(int(shapes[:, 0].sum()) for _, shapes, _ in made.batches())
    return f"There are {made.count:,} segments, of {cells / made.count:,.0f} cells on average."


def _report_areas(cover: Layer, results: Results) -> None:
    counts, cell_km2 = count_classes(cover), math.prod(cell_size(cover.grid)) / 1e6
    cells = [counts.get(own.code, 0) for own in cover.bands[0].legend]
    columns: dict[str, list[Any]] = {
        "class": [own.code for own in cover.bands[0].legend],
        "name": [own.name for own in cover.bands[0].legend],
        "cells": cells,
        "area_km2": [count * cell_km2 for count in cells],
        "share_percent": [100 * count / max(sum(cells), 1) for count in cells],
    }
    colours = [own.colour for own in cover.bands[0].legend]
    results.table("areas", "Area by class", columns, style="bars", colours=colours)
    largest = sorted(zip(columns["share_percent"], columns["name"], strict=True), reverse=True)
    shares = ", ".join(
        f"{share:.0f}% is {'class ' * name.isdigit()}{name}" for share, name in largest[:5] if share
    )
    results.findings.summary.append(
        f"Of the {sum(cells) * cell_km2:,.1f} km² mapped, {shares or 'none has a class'}."
    )


def _report_scores(held: Assessment, is_independent: bool, results: Results) -> None:
    which = "independent" if is_independent else "held-out"
    results.findings.summary.append(
        f"On {held.areas:,} {which} samples, overall accuracy is {held.confusion.accuracy:.2f} "
        f"and kappa {held.confusion.kappa:.2f}. Always answering the commonest class scores "
        f"{held.baseline.accuracy:.2f} and 0."
    )
    note = "From a model trained without them or any segment that they touch."
    results.table(
        "scores", f"Scores on {which} samples", held.scores(), note=note * (not is_independent)
    )
    results.table("classes", "Scores by class", held.by_class(), style="bars")
    note = "Cells by reference class (rows) and mapped class (columns). Large polygons are sampled."
    results.table("confusion", "Confusion matrix", held.matrix(), note=note, style="matrix")
