"""The files and the findings of a transect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from uhiscale.raster.grid import WGS84
from uhiscale.raster.layer import Category, Layer
from uhiscale.raster.legends import called
from uhiscale.raster.tasks import side_by_side
from uhiscale.report.charts import Chart, Series
from uhiscale.report.explorer.page import write_explorer
from uhiscale.report.tables import write_csv, write_geopackage
from uhiscale.study.results import Results
from uhiscale.tables import Row, columns_of
from uhiscale.transect import relations
from uhiscale.transect.survey import COVER, LEAST_KNOWN, Survey

_DEPENDENT = "Neighbouring points are not independent, so no significance is claimed."
_TABLES = {
    "by_class": (
        relations.by_class,
        "By the largest class in the source area",
        "The difference is from the mean of all points.",
    ),
    "correlations": (
        relations.correlations,
        "Against the surroundings",
        f"A class's slope is from none of the area to all of it. {_DEPENDENT}",
    ),
    "clusters": (
        relations.clusters,
        "Clusters",
        "A segment is an unbroken stretch of one cluster.",
    ),
    "cooling": (relations.cooling, "Change with time, as removed", ""),
    "runs": (
        relations.runs,
        "Runs, and their flagged points",
        "Flagged points enter no statistic.",
    ),
}
FILES = (
    "points.csv",
    "points.gpkg",
    "flagged.csv",
    "explorer.html",
    *(f"{name}.csv" for name in _TABLES),
)
# Classes with fewer points are not named as the highest or lowest.
_FEWEST_TO_NAME = 30


def publish(survey: Survey, means: Layer | None, results: Results) -> None:
    tables = {name: make(survey) for name, (make, *_) in _TABLES.items()}
    for name, (_, title, note) in _TABLES.items():
        if tables[name]:
            results.table(name, title, columns_of(tables[name]), note=note)
    results.findings.summary += _sentences(survey, tables["by_class"])
    results.findings.pages["Explorer"] = f"{results.name}/explorer.html"
    for own in survey.sampled:
        if not own.suffix and (off := np.sum(own.sample.known < LEAST_KNOWN)):
            results.findings.warnings.append(
                f"{off:,} points have under half of their source area on {own.name}, and are "
                "left out of its statistics."
            )

    def draw() -> None:
        if means:
            results.map_of_bands(means, {0: f"Mean {means.bands[0].name} in each cell"})

    side_by_side(
        lambda: write_explorer(survey, results.path("explorer.html")),
        lambda: _write_points(survey, results),
        lambda: results.charts(*_charts(survey, tables["by_class"])),
        draw,
    )


def _write_points(survey: Survey, results: Results) -> None:
    columns, track = survey.columns(), survey.campaign.track
    write_csv([columns], results.path("points.csv"))
    shapes = shapely.points(*survey.campaign.points.places)
    write_geopackage(columns, shapes, str(WGS84), results.path("points.gpkg"), "Point")
    if len(flagged := track[track.flags != ""]):
        write_csv([{"flag": flagged.flags, **flagged.columns()}], results.path("flagged.csv"))


def _sentences(survey: Survey, by_class: list[Row]) -> Iterator[str]:
    """The findings come first, as the first two lead the report."""
    for name in list(survey.campaign.values)[:1]:
        measured, unit = survey.campaign.points.values[name], survey.campaign.unit(name)
        words = name.replace("_", " ")
        extremes = f"{np.nanmin(measured):.1f} to {np.nanmax(measured):.1f} {unit}".strip()
        yield f"The {words} was {extremes} on the way."
        rows = [row for row in _of(by_class, COVER, name) if row["points"] >= _FEWEST_TO_NAME]
        if len(rows := sorted(rows, key=lambda row: row["mean"])) > 1:
            high, low = (
                f"{called(Category(own['code'], own['class']))} ({own['mean']:.1f} {unit}".strip()
                + ")"
                for own in (rows[-1], rows[0])
            )
            corrected = " once the change with time is removed" * (
                name in survey.campaign.corrected
            )
            yield f"The mean {words} was highest in {high} and lowest in {low}{corrected}."
    cover = survey.covers[0]
    shares = np.nansum(cover.sample.values * cover.sample.known[:, np.newaxis], axis=0)
    yield (
        f"The commonest cover along the route is {called(cover.classes[shares.argmax()])}, "
        f"at {shares.max() / shares.sum():.0%} of the mapped ground in the source areas."
    )
    if segments := survey.segments:
        yield (
            f"{survey.cluster_count} clusters of {', '.join(segments.variables)} come from a map "
            f"of {segments.shape[0]} × {segments.shape[1]} nodes, with a quantisation error of "
            f"{segments.quantisation_error:.2g}."
        )


def _of(by_class: list[Row], layer: str, variable: str) -> list[Row]:
    return [row for row in by_class if (row["layer"], row["variable"]) == (layer, variable)]


def _charts(survey: Survey, by_class: list[Row]) -> Iterator[Chart]:
    for own in survey.sampled:
        for name in own.variables[:1]:
            if rows := _of(by_class, own.name, name):
                table: dict[str, Any] = {
                    key: np.array(column) for key, column in columns_of(rows).items()
                }
                spread = table["difference"] - table["std"], table["difference"] + table["std"]
                yield Chart(
                    f"{name} by {own.name}",
                    "bars",
                    [f"{row['class']} ({row['points']:,})" for row in rows],
                    [Series(name, table["difference"], spread)],
                    f"Difference from the mean of all points, {survey.campaign.unit(name)}",
                    note="Lines span one standard deviation each way. Points are in brackets.",
                )
