"""The maps, tables, charts and sentences of heat models, scenarios and forecasts."""

from typing import Any

import numpy as np

from uhiscale.heat.brief import Brief
from uhiscale.heat.comparison import KINDS, Comparison
from uhiscale.heat.fitting import Fit
from uhiscale.heat.model import Summed
from uhiscale.heat.outcomes import NOTICEABLE_K, Graded, change_table
from uhiscale.heat.sampling import Observations
from uhiscale.raster.align import align
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.report.charts import Chart, Series
from uhiscale.report.tables import write_csv
from uhiscale.sources.zones import Zones
from uhiscale.study.results import Results
from uhiscale.tables import columns_of
from uhiscale.thermal.levels import HOT_LEVEL, LEVELS

MODEL_FILES = (
    "model.npz",
    "residual.tif",
    "interval.tif",
    "unfamiliar.tif",
    "scores.csv",
    "importance.csv",
    "dependence.csv",
)
CHANGE_FILES = (
    "temperature.tif",
    "change.tif",
    "unfamiliar.tif",
    "spread.tif",
    "levels.tif",
    "districts.csv",
    "levels.csv",
)
COMPARISON_FILES = ("scores.csv", "repeats.csv", "importance.csv")
_TAILS = "The tails are the hottest and the coolest 5 % of the ground. RMSE is in K."
_CHARTED_DRIVERS, _CHARTED_DISTRICTS = 6, 20


def write_model(
    brief: Brief, fit: Fit, seen: Observations, stored: Layer, results: Results
) -> None:
    predicted, level = stored.select([0]), f"{100 * brief.recipe.level:g} %"
    residual = Summed(
        Stack([align(brief.observed, stored.grid), predicted]), Band("residual", "K"), -1
    )
    results.maps(
        {
            "": predicted,
            "residual": residual,
            "unfamiliar": stored.select([3]),
            "interval": stored.select([1, 2]),
        },
        ["Predicted temperature", "Observed less predicted", "Ground unlike the samples"],
    )
    own, mean, first = fit.scores[0], fit.scores[-1], fit.importance[0]
    curve = [row for row in fit.dependence if row["driver"] == first["driver"]]
    effect = (
        f": from its lowest to its highest, it changes the prediction by "
        f"{curve[-1]['predicted_celsius'] - curve[0]['predicted_celsius']:+.1f} K"
        if curve
        else ""
    )
    unfamiliar = zonal_statistics(stored.select([3]), label="").mean[0, 0]
    results.findings.summary += [
        f"On blocks of {seen.blocks.side_m:,.0f} m that it had not seen, the model is off by "
        f"{own['rmse']:.2f} K (RMSE; R² {own['r2']:.2f}), and by {own['rmse_tails']:.2f} K on the "
        f"hottest and coolest 5 %. Always answering the mean is off by {mean['rmse']:.2f} K.",
        f"It leans most on {first['driver']}{effect}.",
        f"Its {level} intervals hold {fit.coverage:.1%} of unseen ground. {unfamiliar:.1%} of the "
        f"map is unlike the {len(seen.celsius):,} cells that it learnt from.",
    ]
    note = f"{_TAILS} Out-of-bag cells have neighbours in the training set, which flatters."
    results.table("scores", "Errors on held-out ground", columns_of(fit.scores), note=note)
    note = (
        "The last column is the rise in RMSE on held-out blocks when a driver is shuffled at all "
        "its scales. The others are of the forest alone, which may only correct a trend."
    )
    results.table(
        "importance", "What drives temperature", columns_of(fit.importance), note=note, style="bars"
    )
    write_csv([columns_of(fit.dependence)], results.path("dependence.csv"))
    charts = []
    for driver in (row["driver"] for row in fit.importance[:_CHARTED_DRIVERS]):
        if rows := [row for row in fit.dependence if row["driver"] == driver]:
            columns = columns_of(rows)
            series = [Series(driver, columns["predicted_celsius"])]
            charts.append(
                Chart(
                    f"Partial dependence on {driver}",
                    "lines",
                    columns["value"],
                    series,
                    "°C",
                    driver,
                )
            )
    results.charts(*charts)


def write_comparison(made: Comparison, results: Results) -> None:
    tests = [row for row in made.scores if row["cells"] == "test"]
    weighted, plain, line = tests[: len(KINDS)]
    overall, tails = (weighted[name] / plain[name] - 1 for name in ("rmse", "rmse_tails"))
    results.findings.summary += [
        f"On unseen blocks, MC-RFR is off by {weighted['rmse']:.2f} K (RMSE), a plain forest by "
        f"{plain['rmse']:.2f} K and linear regression by {line['rmse']:.2f} K.",
        f"Against the plain forest, MC-RFR's error is {overall:+.0%} overall and {tails:+.0%} on "
        "the hottest and coolest 5 %.",
    ]
    results.table("scores", "Errors, pooled over the repeats", columns_of(made.scores), note=_TAILS)
    write_csv([columns_of(made.repeats)], results.path("repeats.csv"))
    note = "The rise in out-of-bag mean squared error, in K², when a driver is shuffled."
    results.table("importance", "Importance", columns_of(made.importance), note=note, style="bars")
    names = {"rmse": "overall", "rmse_hottest": "hottest 5 %", "rmse_coolest": "coolest 5 %"}
    series = [Series(row["model"], [row[name] for name in names]) for row in tests[: len(KINDS)]]
    results.charts(Chart("Error on unseen blocks", "bars", list(names.values()), series, "RMSE, K"))


def write_change(change: Layer, zones: Zones | None, subject: str, results: Results) -> None:
    table = change_table(change, zones)
    whole: dict[str, Any] = {name: own[0] for name, own in table.items()}
    results.findings.summary.append(
        f"{subject} changes the mean surface temperature by {whole['mean_change_k']:+.2f} °C: "
        f"{whole['cooler_km2']:,.1f} km² get cooler and {whole['warmer_km2']:,.1f} km² warmer by "
        f"{NOTICEABLE_K} °C or more. That is the effect of land cover alone, under the weather of "
        "the reference period."
    )
    means = np.array(table["mean_change_k"][1:])
    if np.isfinite(means).any():
        most = int(np.nanargmax(np.abs(means)))
        results.findings.summary.append(
            f"{table['zone'][most + 1]} changes most, by {means[most]:+.2f} °C."
        )
        shown = np.sort(np.argsort(-np.abs(means))[:_CHARTED_DISTRICTS])
        places = [table["zone"][n + 1] for n in shown]
        results.charts(
            Chart(
                "Mean change by district", "bars", places, [Series("", means[shown].tolist())], "°C"
            )
        )
    if "mean_spread_k" in whole:
        results.findings.summary.append(
            f"Between the automaton's runs, a cell's change deviates by "
            f"{whole['mean_spread_k']:.2f} °C on average."
        )
    if whole["unfamiliar_share"] > 0.01:
        results.findings.warnings.append(
            f"{whole['unfamiliar_share']:.0%} of the map becomes unlike any ground that the model "
            "learnt from. There, the change is an extrapolation."
        )
    results.table("districts", "Change in temperature", table)


def write_levels(made: Graded, results: Results) -> None:
    areas = made.areas
    dates, km2 = (
        list(dict.fromkeys(areas["period"])),
        np.reshape(areas["area_km2"], (-1, len(LEVELS))),
    )
    hot = km2[:, HOT_LEVEL - 1 :].sum(axis=1)
    listed = ", ".join(f"{own:,.1f} km² ({date})" for date, own in zip(dates, hot, strict=True))
    results.findings.summary.insert(1, f"The heat island's two top levels cover {listed}.")
    note = "All dates share one scale. Between observed ones, the weather differs too."
    results.table(
        "levels",
        "Area by level and date",
        areas,
        note=note,
        style="bars",
        colours=[own.colour for own in LEVELS] * len(dates),
    )
    series = [Series(date, own.tolist()) for date, own in zip(dates, km2, strict=True)]
    results.charts(Chart("Area by level", "bars", [own.name for own in LEVELS], series, "km²"))
