"""The tables and sentences of segments and of land cover."""

import math

from uhiscale.landcover.assessment import Assessment
from uhiscale.landcover.segmentation import Segmentation
from uhiscale.raster.classes import count_classes
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.study.results import Results
from uhiscale.tables import Table

FILES = ("model.npz", "rules.csv", "areas.csv", "scores.csv", "classes.csv", "confusion.csv")


def describe_segments(made: Segmentation) -> str:
    cells = sum(int(shapes[:, 0].sum()) for _, shapes, _ in made.batches())
    return f"There are {made.count:,} segments, of {cells / made.count:,.0f} cells on average."


def write_areas(cover: Layer, results: Results) -> None:
    counts, cell_km2 = count_classes(cover), math.prod(cell_size(cover.grid)) / 1e6
    cells = [counts.get(own.code, 0) for own in cover.bands[0].legend]
    columns: Table = {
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


def write_scores(held: Assessment, is_independent: bool, results: Results) -> None:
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
