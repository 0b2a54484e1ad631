"""What the report says of an LCZ map's accuracy and of its training areas."""

from typing import Any

import numpy as np

from uhiscale.lcz.assessment import (
    Assessment,
    Spread,
    matrix_table,
    repeat_rows,
    score_table,
)
from uhiscale.lcz.classifier import Recipe, Trainer
from uhiscale.lcz.quality import FAULTS
from uhiscale.learn.scores import Confusion
from uhiscale.report.charts import Chart, Series
from uhiscale.report.findings import TableFigure
from uhiscale.report.tables import write_csv, write_geopackage
from uhiscale.study.reporting.lcz_maps import colours
from uhiscale.study.results import Results
from uhiscale.tables import columns_of

FILES = (
    "scores.csv",
    "repeats.csv",
    "classes.csv",
    "confusion.csv",
    "confusion_paper.csv",
    "training_areas.gpkg",
)
MEASURES = (
    "OA is the share of cells that are right; OAu the same among built classes; OAbu the share "
    "on the right side of built against natural; OAw gives part credit for a similar class."
)
PROTOCOLS = {"polygons": "unseen polygons", "paper": "the paper's split by cell"}
FLATTERS = "The paper's split by cell tests on the neighbours of training cells, which flatters."


def report_scores(honest: Assessment, paper: Assessment | None, results: Results) -> None:
    accuracy = honest.spreads["OA"]
    results.findings.summary.insert(
        0,
        f"On polygons that the model had not seen, overall accuracy is {accuracy.mean:.2f}, where "
        f"always answering the commonest class scores {honest.baseline['OA']:.2f}.",
    )
    if (splits := len(honest.outcomes)) > 1:
        results.findings.summary.append(
            f"Over {splits} splits, the accuracy ranges from {accuracy.lowest:.2f} to "
            f"{accuracy.highest:.2f}."
        )
    results.findings.summary.append(
        f"Macro F1, which counts every class alike, is {honest.spreads['macro F1'].mean:.2f}."
    )
    if paper:
        results.findings.summary.append(
            f"{FLATTERS} It gives an overall accuracy of {paper.spreads['OA'].mean:.2f}."
        )
    note = f"{MEASURES} The baseline always answers the commonest class. {FLATTERS * bool(paper)}"
    results.table("scores", "Scores on held-out polygons", score_table(honest, paper), note=note)
    assessments = [own for own in (honest, paper) if own]
    rows = [row for own in assessments for row in repeat_rows(own)]
    write_csv([columns_of(rows)], results.path("repeats.csv"))
    by_class = honest.by_class()
    results.table(
        "classes", "Scores by class", by_class, style="bars", colours=colours(by_class["class"])
    )
    for name, own in zip(("confusion", "confusion_paper"), assessments, strict=False):
        title = f"Confusion on {PROTOCOLS[own.protocol]}, summed over the splits"
        results.table(name, title, matrix_table(own.confusion), **matrix_look(own.confusion))
    names = ["OA", "OAu", "OAbu", "OAw", "macro F1"]
    series = [
        spread_series(PROTOCOLS[own.protocol], [own.spreads[n] for n in names])
        for own in assessments
    ]
    results.charts(Chart("Scores, with their range over the splits", "bars", names, series))


def spread_series(name: str, spreads: list[Spread]) -> Series:
    means, _, lows, highs = zip(*spreads, strict=True)
    return Series(name, means, (lows, highs))


def matrix_look(confusion: Confusion) -> dict[str, Any]:
    note = "Cells by reference class (rows) and predicted class. Large polygons are sampled."
    return {"note": note, "style": "matrix", "colours": colours(confusion.classes.tolist())}


def report_training_areas(trainer: Trainer, recipe: Recipe, results: Results) -> None:
    columns, shapes = trainer.inspect(recipe)
    file = "training_areas.gpkg"
    write_geopackage(columns, shapes, trainer.grid.crs.to_wkt(), results.path(file))
    if found := [name for name in FAULTS if columns[name].any()]:
        results.findings.summary.append(
            f"{np.count_nonzero(columns['faults'])} of {len(shapes)} training polygons deserve "
            f"another look; {results.name}/{file} marks them."
        )
        table = {
            "fault": found,
            "meaning": [FAULTS[name] for name in found],
            "polygons": [int(columns[name].sum()) for name in found],
        }
        results.findings.tables.append(
            TableFigure.of("Training areas to look at", table, file=f"{results.name}/{file}")
        )
