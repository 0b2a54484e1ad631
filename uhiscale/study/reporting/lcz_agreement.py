"""The map, tables and sentences of how two LCZ maps agree."""

import numpy as np

from uhiscale.lcz.assessment import class_columns, matrix_table
from uhiscale.lcz.comparison import Similarity, cross_tabulate
from uhiscale.lcz.legend import LEGEND
from uhiscale.lcz.scores import agreement
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer
from uhiscale.study.reporting.lcz_factsheet import MEASURES
from uhiscale.study.reporting.lcz_maps import colours
from uhiscale.study.results import Results

FILES = ("agreement.csv", "classes.csv", "confusion.csv")


def write_agreement(names: list[str], first: Layer, second: Layer, results: Results) -> None:
    confusion, km2 = cross_tabulate(first, second), cell_km2(first.grid)
    results.maps({"": results.store(Similarity(first, second))}, ["How alike the two classes are"])
    scores = agreement(confusion)
    results.findings.summary.append(
        f"{names[0]} and {names[1]} give the same class to {scores['OA']:.0%} of the "
        f"{confusion.cells.sum() * km2:,.1f} km² that both map."
    )
    if (differing := np.triu(confusion.cells + confusion.cells.T, 1)).any():
        pair = confusion.classes[list(np.unravel_index(differing.argmax(), differing.shape))]
        results.findings.summary.append(
            f"They differ most between {' and '.join(LEGEND[code - 1].name for code in pair)}, "
            f"on {differing.max() * km2:,.1f} km²."
        )
    table = {"score": list(scores), "value": list(scores.values())}
    results.table("agreement", "Agreement", table, note=MEASURES.replace("are right", "agree"))
    codes = confusion.classes.tolist()
    areas = {
        f"{name}_km2": (confusion.cells.sum(axis=axis) * km2).tolist()
        for name, axis in zip(names, (1, 0), strict=True)
    }
    by_class = {**class_columns(codes), **areas, "f1": confusion.f1.tolist()}
    results.table("classes", "By class", by_class, style="bars", colours=colours(codes))
    title = f"Cells by their class in {names[0]} (rows) and in {names[1]}"
    results.table(
        "confusion",
        title,
        matrix_table(confusion, "first"),
        style="matrix",
        colours=colours(codes),
    )
