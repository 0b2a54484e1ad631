"""The maps, tables, charts and sentences of suitability, forecasts and their validation."""

import numpy as np

from uhiscale.landchange.ensemble import HISTOGRAM_EDGES, MEMBERS, Assessment
from uhiscale.landchange.forecast import Forecast
from uhiscale.landchange.outlook import Outlook
from uhiscale.landchange.simulation import ChangeProbability
from uhiscale.landchange.suitability import REGION, Models, Target
from uhiscale.landchange.validation import (
    FACTORS,
    MODEL,
    NEIGHBOURHOOD,
    NO_CHANGE,
    RANDOM,
    Outcomes,
    Validation,
)
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import called
from uhiscale.report.charts import Chart, Series
from uhiscale.report.tables import write_csv
from uhiscale.study.results import Results

MODEL_FILES = ("scores.csv", "importance.csv", "histograms.csv", "skill.csv")
VALIDATION_FILES = ("validation.csv", "resolutions.csv")
FORECAST_FILES = (
    *("areas.csv", "areas_by_year.csv", "transitions.csv", "probabilities.csv", "flows.csv"),
    *("change.tif", "suitability.tif", "probability.tif", "outcome.tif"),
    *MODEL_FILES,
    *VALIDATION_FILES,
)
_MOST_CHARTED, _MOST_TOLD, _MOST_DRIVERS = 6, 3, 20


def write_models(models: Models, results: Results, *, in_detail: bool) -> None:
    results.findings.warnings += models.warnings()
    assessed, recipe = list(models.assessed()), models.recipe
    if not assessed:
        return
    for name, table in (
        ("scores", models.scores),
        ("importance", models.importance),
        ("histograms", models.histograms),
    ):
        write_csv([table()], results.path(f"{name}.csv"))
    names = list(assessed[0][1].skills) if in_detail else [*recipe.members, recipe.consensus]
    held = "spatial blocks" if recipe.split == "blocks" else "cells, at random as in the paper"
    skill = {"zone": [str(entry.zone) for entry, _ in assessed]} if in_detail else {}
    skill["of"] = [entry.target.title for entry, _ in assessed]
    columns = {
        name.upper() if name in (*MEMBERS, "pca-median") else name: [
            own.skills[name].auc for _, own in assessed
        ]
        for name in names
    }
    note = (
        "Chance scores 0.5. Members were fitted to 60 % of the sample, and chosen and weighted on "
        "20 % more; these scores are from the rest. Thresholds, weights, importance and "
        "histograms for every row are in scores.csv, importance.csv and histograms.csv."
    )
    if recipe.split != "blocks":
        note += " Neighbouring cells are alike, so a random split overstates skill."
    results.table("skill", f"AUC on held-out {held}", {**skill, **columns}, note=note)

    assessed.sort(key=lambda pair: -pair[0].problem.ground_cells)
    regional = [(e.target, own) for e, own in assessed if e.zone is REGION][:_MOST_CHARTED]
    if not regional:
        return
    results.findings.summary += _describe_models(regional, recipe.consensus, held)
    drivers = sorted(
        regional[0][1].importance, key=lambda d: -max(own.importance[d][0] for _, own in regional)
    )[:_MOST_DRIVERS]
    series = [
        Series(t.title, [own.importance[d][0] for d in drivers], colour=t.category.colour)
        for t, own in regional
    ]
    label = "1 − correlation of the consensus with itself when the driver is shuffled"
    charts = [Chart("Importance of drivers", "bars", drivers, series, label)]
    for target, own in regional * in_detail:
        series = [
            Series(
                f"{name}, threshold {own.skills[name].threshold:.2g}",
                own.skills[name].histogram.tolist(),
                colour=f"C{MEMBERS.index(name)}" if name in MEMBERS else "black",
            )
            for name in [*recipe.members, recipe.consensus]
        ]
        title, edges = f"Predicted probability: {target.title}", HISTOGRAM_EDGES.tolist()
        charts.append(
            Chart(title, "histogram", edges, series, "share of held-out ground", "probability")
        )
    results.charts(*charts)


def _describe_models(
    regional: list[tuple[Target, Assessment]], consensus: str, held: str
) -> list[str]:
    leads = "; ".join(
        f"{target.title} depends most on {max(own.importance, key=own.importance.__getitem__)}"
        for target, own in regional[:_MOST_TOLD]
    )
    aucs = ", ".join(f"{own.skills[consensus].auc:.2f} for {t.title}" for t, own in regional)
    return [
        f"{leads[0].upper()}{leads[1:]}.",
        f"On held-out {held}, AUC is {aucs}; chance scores 0.5 and a perfect map 1.",
    ]


def describe_demand(outlook: Outlook) -> str:
    cells, legend = outlook.cells_by_year(), outlook.land.legend
    net = (cells[outlook.end] - cells[outlook.land.year]) * outlook.cell_km2
    moved = sum(int(leg.flows.sum()) for leg in outlook.demand.legs)
    shifts = ", ".join(
        f"{called(legend[place])} {net[place]:+,.{1 if abs(net).max() >= 1 else 3}f} km²"
        for place in np.argsort(-np.abs(net), kind="stable")[:4]
        if net[place]
    )
    return (
        f"From {outlook.land.year} to {outlook.end}, {moved / outlook.land.cells.sum():.1%} of the "
        f"land is forecast to change ({moved:,} cells)" + (f": {shifts}." if shifts else ".")
    )


def write_forecast(
    made: Forecast,
    cover: Layer,
    years: list[int],
    observed: tuple[Layer, Validation] | None,
    results: Results,
) -> None:
    outlook, simulation = made.outlook, made.simulation
    maps = {"": (cover, f"Simulated cover in {outlook.end}")}
    maps["change"] = simulation.changes(), f"The cells that change by {outlook.end}, by new class"
    maps |= {f"cover_{y}": (simulation.cover(y), f"Simulated cover in {y}") for y in years}
    if made.runs:
        title = f"Probability of change by {outlook.end}, over {len(made.runs)} runs"
        maps["probability"] = ChangeProbability(made.runs), title
    if made.suitability:
        gains = np.sum([leg.flows for leg in outlook.demand.legs], axis=(0, 1))
        order = np.argsort(-gains[outlook.demand.gaining], kind="stable").tolist()
        first = called(outlook.land.legend[gains.argmax()])
        title = (
            f"Suitability for {first} in {outlook.land.year}; the file has each class that gains"
        )
        maps["suitability"] = made.suitability.select(order), title
    results.titled_maps(maps)
    results.findings.summary.append(describe_demand(outlook))
    if observed:
        outcomes = Outcomes(outlook.start, observed[0], cover)
        write_validation(observed[1], outcomes, "outcome", results)
    _write_demand(outlook, years, results)
    if made.models:
        write_models(made.models, results, in_detail=False)


def _write_demand(outlook: Outlook, years: list[int], results: Results) -> None:
    legend, dates = outlook.land.legend, list(outlook.covers)
    colours = [own.colour for own in legend]
    shown = sorted({*dates, *years, *(leg.end for leg in outlook.demand.legs)})
    note = f"Mapped up to {dates[-1]}, and simulated after that."
    results.table(
        "areas", "Area by class and year, km²", outlook.areas(shown), note=note, colours=colours
    )
    write_csv([outlook.areas()], results.path("areas_by_year.csv"))
    cells = outlook.cells_by_year()
    changes = (np.array(list(cells.values())) - cells[dates[-1]]).T * outlook.cell_km2
    series = [
        Series(c.name, own.tolist(), colour=c.colour)
        for c, own in zip(legend, changes, strict=True)
    ]
    results.charts(Chart(f"Area against that of {dates[-1]}", "lines", list(cells), series, "km²"))
    matrices = {}
    if outlook.trend:
        span = f"from {dates[-2]} to {dates[-1]}"
        matrices["transitions"] = f"Cells observed {span}", outlook.observed_flows
        matrices["probabilities"] = f"Transition probabilities {span}", outlook.trend.matrix
    flows = np.sum([leg.flows for leg in outlook.demand.legs], axis=0)
    matrices["flows"] = f"Cells that change from {dates[-1]} to {outlook.end}", flows
    for name, (title, values) in matrices.items():
        results.table(name, title, outlook.matrix(values), style="matrix", colours=colours)


def write_validation(scored: Validation, outcomes: Layer, file: str, results: Results) -> None:
    results.maps({file: outcomes}, ["Simulated against observed change"])
    results.findings.warnings += scored.warnings
    merit = {name: float(own.merit[0]) for name, own in scored.scores.items()}
    if np.isnan(merit[MODEL]):
        results.findings.summary.append("Neither map changes, so there is no figure of merit.")
    else:
        results.findings.summary.append(
            f"Of the cells that really changed or were simulated to, {merit[MODEL]:.1%} are right "
            f"(the figure of merit), against {merit[NEIGHBOURHOOD]:.1%} for neighbours alone, "
            f"{merit[RANDOM]:.1%} for random allocation and none for no change."
        )
    accuracy = [scored.scores[name].confusion.accuracy for name in (MODEL, NO_CHANGE)]
    note = (
        "The figure of merit is hits over all four parts. The random and neighbourhood rules move "
        "as many cells as the model. Overall accuracy mostly measures persistence: "
        f"{accuracy[0]:.3f} for the model, {accuracy[1]:.3f} for no change."
    )
    results.table("validation", "Validation against the observed map", scored.table(), note=note)
    write_csv([scored.by_resolution()], results.path("resolutions.csv"))
    sides = [f"{factor * max(cell_size(outcomes.grid)):,.0f} m" for factor in FACTORS]
    series = [Series(name, own.merit.tolist()) for name, own in scored.scores.items()]
    note = "In larger cells, a near miss counts as a hit."
    title = "Figure of merit by resolution"
    results.charts(Chart(title, "lines", sides, series, "figure of merit", "cell", note))
