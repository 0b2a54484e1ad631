import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import Field

from uhiscale.config.settings import InputPath, Length
from uhiscale.lcz.classifier import (
    Assessment,
    Recipe,
    check_areas,
    class_columns,
    describe_areas,
    train,
)
from uhiscale.lcz.features import NEIGHBOURHOODS_M, lcz_features
from uhiscale.lcz.legend import BUILT, LCZ_BAND, LEGEND, parse_lcz
from uhiscale.learn.classified import CONFIDENCE, Classified
from uhiscale.learn.model_file import save_model
from uhiscale.learn.training import ForestKind
from uhiscale.raster.classes import count_classes
from uhiscale.raster.focal import radius_in_cells
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.report.findings import Findings
from uhiscale.sources.training import TrainingAreas, read_training
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step

_FILES = ("model.npz", "confidence.tif", "areas.csv", "scores.csv", "classes.csv", "confusion.csv")


class Lcz(ReadsFiles, Step):
    """Local Climate Zones, with their confidence, areas and scores on held-out polygons."""

    do = "lcz"

    layers: list[str] = Field(min_length=1, description="The steps whose bands are features.")
    training: InputPath = Field(description="Polygons in KML, KMZ or a vector file, or a raster.")
    class_field: str | None = Field(None, description="The attribute that holds the class.")
    training_layer: str | None = Field(None, description="The layer of a file that has several.")
    neighbourhoods: list[Length] = Field(
        list(NEIGHBOURHOODS_M), description="Windows for each band's mean and deviation."
    )
    model: ForestKind = Field(Recipe.model, description="The classifier.")
    trees: int = Field(Recipe.trees, ge=1, le=5000, description="In the forest.")
    cells_per_polygon: int = Field(
        Recipe.cells_per_polygon, ge=1, description="About this many are drawn from a larger one."
    )
    held_out: float = Field(
        Recipe.held_out, ge=0, lt=1, description="The share of each class's polygons to score on."
    )
    seed: int = Field(Recipe.seed, ge=0, lt=2**32, description="For the sample, split and trees.")

    def inputs(self) -> Sequence[str]:
        return self.layers

    def plan(self, context: Context) -> Plan:
        for size in self.neighbourhoods:
            radius_in_cells(context.grid, size)
        areas = read_training(
            self.training,
            context.grid,
            parse_lcz,
            class_field=self.class_field,
            layer=self.training_layer,
            crs=self.crs,
        )
        stored = context.stored([LCZ_BAND, CONFIDENCE])
        bands = sum(len(band.legend) or 1 for own in context.layers.values() for band in own.bands)
        features = bands * (1 + 2 * len(self.neighbourhoods))
        work = partial(self._work, context, areas)
        findings = Findings(summary=[describe_areas(areas)], warnings=check_areas(areas))
        return Plan(stored.select([0]), areas.files, findings, work, stored.bands, features, _FILES)

    def _work(self, context: Context, areas: TrainingAreas, results: Results) -> None:
        features = lcz_features(context.layers, context.grid, self.neighbourhoods)
        recipe = Recipe(self.model, self.trees, self.cells_per_polygon, self.held_out, self.seed)
        trained = train(features, areas, recipe)
        save_model(trained.model, results.path("model.npz"))
        mapped = results.store(
            context.clipped(Classified(features, trained.model, LCZ_BAND)), "map"
        )
        results.maps(
            {"": mapped.select([0]), "confidence": mapped.select([1])},
            ["Local Climate Zones", "Confidence: the winning class's share of the votes"],
        )
        _report_areas(mapped, results)
        if trained.assessment:
            _report_scores(trained.assessment, results)
        results.findings.summary.append(
            f"The map comes from {self.trees} trees ({self.model}) on {len(features.bands)} "
            f"features, trained on {trained.cells:,} cells from all {trained.polygons} polygons."
        )
        results.findings.warnings += trained.warnings


def _colours(codes: Sequence[int]) -> list[str | None]:
    return [LEGEND[code - 1].colour for code in codes]


def _report_areas(mapped: Layer, results: Results) -> None:
    counts, cell_km2 = count_classes(mapped), math.prod(cell_size(mapped.grid)) / 1e6
    total = sum(counts.values())
    columns: dict[str, list[Any]] = {
        **class_columns(list(counts)),
        "cells": list(counts.values()),
        "area_km2": [count * cell_km2 for count in counts.values()],
        "share_percent": [100 * count / total for count in counts.values()],
    }
    results.table("areas", "Area by class", columns, style="bars", colours=_colours(list(counts)))
    built = sum(count for code, count in counts.items() if code in BUILT)
    results.findings.summary.append(
        f"{total * cell_km2:,.0f} km² are mapped, {total / mapped.extent.cells:.0%} of the grid. "
        f"Built zones cover {built / max(total, 1):.0%} of that."
    )


def _report_scores(assessment: Assessment, results: Results) -> None:
    results.findings.summary.append(
        f"On {assessment.polygons} held-out polygons, overall accuracy is "
        f"{assessment.confusion.accuracy:.2f} and macro F1 {assessment.confusion.macro_f1:.2f}. "
        f"Always answering the commonest class scores {assessment.baseline.accuracy:.2f}."
    )
    colours = _colours(assessment.confusion.classes.tolist())
    results.table(
        "scores",
        "Scores on held-out polygons",
        assessment.scores(),
        note="From one split: a model trained without these polygons, or any cell whose "
        "neighbourhood overlaps theirs. The baseline always answers the commonest class.",
    )
    results.table(
        "classes", "Scores by class", assessment.by_class(), style="bars", colours=colours
    )
    results.table(
        "confusion",
        "Confusion matrix",
        assessment.matrix(),
        note="Held-out cells by reference class (rows) and predicted class (columns). "
        "Large polygons are sampled, so their counts are estimates.",
        style="matrix",
        colours=colours,
    )
