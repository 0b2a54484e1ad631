"""The tables and sentences of segments and of land cover."""

from uhiscale.landcover.assessment import Assessment
from uhiscale.landcover.segmentation import Segmentation
from uhiscale.raster.classes import count_classes
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import called, codes_of
from uhiscale.study.reporting.areas import write_class_areas
from uhiscale.study.results import Results
from uhiscale.tables import Table

FILES = ("model.npz", "rules.csv", "areas.csv", "scores.csv", "classes.csv", "confusion.csv")


def describe_segments(made: Segmentation) -> str:
    cells = sum(int(shapes[:, 0].sum()) for _, shapes, _ in made.batches())
    return f"There are {made.count:,} segments, of {cells / made.count:,.0f} cells on average."


def write_areas(cover: Layer, results: Results) -> None:
    counts, legend = count_classes(cover), cover.bands[0].legend
    cells = [counts.get(own.code, 0) for own in legend]
    classes: Table = {"class": codes_of(legend), "name": [own.name for own in legend]}
    write_class_areas(classes, cells, cover, results)
    largest = sorted(zip(cells, map(called, legend), strict=True), reverse=True)[:5]
    shares = ", ".join(f"{count / sum(cells):.0%} is {name}" for count, name in largest if count)
    km2 = sum(cells) * cell_km2(cover.grid)
    results.findings.summary.append(
        f"Of the {km2:,.1f} km² mapped, {shares or 'none has a class'}."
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
