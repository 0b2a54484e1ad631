"""The maps, tables, charts and sentences of heat models, scenarios and forecasts."""

from typing import Any

import numpy as np

from uhiscale.heat.brief import Brief
from uhiscale.heat.comparison import KINDS, Comparison
from uhiscale.heat.fitting import Fit
from uhiscale.heat.outcomes import NOTICEABLE_K, Graded, change_table, changed_temperature
from uhiscale.heat.sampling import Observations
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Summed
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
_CHANGE_TITLE, _UNFAMILIAR_TITLE = "Change in temperature", "Changed ground unlike the samples"
_VISIBLE_SHARE = 0.0005
_CHARTED_DRIVERS, _CHARTED_DISTRICTS = 6, 20
# Of the ground that gets cooler or warmer.
_MUCH_UNFAMILIAR = 0.05


def write_model(
    brief: Brief, fit: Fit, seen: Observations, stored: Layer, results: Results
) -> None:
    predicted, level = stored.select([0]), f"{100 * brief.recipe.level:g} %"
    residual = Summed(
        Stack([align(brief.observed, stored.grid), predicted]), Band("residual", "K"), -1
    )
    unfamiliar = zonal_statistics(stored.select([3]), label="").mean[0, 0]
    titles = ["Predicted temperature", "Observed less predicted"]
    results.maps(
        {
            "": predicted,
            "residual": residual,
            "unfamiliar": stored.select([3]),
            "interval": stored.select([1, 2]),
        },
        [*titles, "Ground unlike the samples"] if unfamiliar >= _VISIBLE_SHARE else titles,
    )
    own, mean = fit.scores[0], fit.scores[-1]
    results.findings.summary += [
        f"On blocks of {seen.blocks.side_m:,.0f} m that it had not seen, the model is off by "
        f"{own['rmse']:.2f} K (RMSE; R² {own['r2']:.2f}), and by {own['rmse_tails']:.2f} K on the "
        f"hottest and coolest 5 %. Always answering the mean is off by {mean['rmse']:.2f} K.",
        _chief_driver(fit),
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
    curves = {
        row["driver"]: _curve(fit, row["driver"]) for row in fit.importance[:_CHARTED_DRIVERS]
    }
    results.charts(
        *(
            Chart(
                f"Partial dependence on {name}",
                "lines",
                values,
                [Series(name, celsius)],
                "°C",
                name,
            )
            for name, (values, celsius) in curves.items()
            if values
        )
    )


def _curve(fit: Fit, driver: str) -> tuple[list[float], list[float]]:
    rows = [row for row in fit.dependence if row["driver"] == driver]
    return [row["value"] for row in rows], [row["predicted_celsius"] for row in rows]


def _chief_driver(fit: Fit) -> str:
    driver = fit.importance[0]["driver"]
    _, celsius = _curve(fit, driver)
    rise = celsius[-1] - celsius[0] if celsius else 0
    effect = f": ground with the most is {abs(rise):.1f} K {'warmer' if rise > 0 else 'cooler'}"
    return f"The strongest driver is {driver}{f'{effect} than ground with the least' * bool(rise)}."


def write_comparison(made: Comparison, results: Results) -> None:
    tests = [row for row in made.scores if row["cells"] == "test"]
    weighted, plain, line = tests[: len(KINDS)]
    overall, tails = (
        f"{abs(own):.0%} {'higher' if own > 0 else 'lower'}"
        for own in (weighted[name] / plain[name] - 1 for name in ("rmse", "rmse_tails"))
    )
    results.findings.summary += [
        f"On unseen blocks, MC-RFR is off by {weighted['rmse']:.2f} K (RMSE), a plain forest by "
        f"{plain['rmse']:.2f} K and linear regression by {line['rmse']:.2f} K.",
        f"Against the plain forest, MC-RFR's error is {overall} overall and {tails} on "
        "the hottest and coolest 5 %.",
    ]
    results.table("scores", "Errors, pooled over the repeats", columns_of(made.scores), note=_TAILS)
    write_csv([columns_of(made.repeats)], results.path("repeats.csv"))
    note = "The rise in out-of-bag mean squared error, in K², when a driver is shuffled."
    results.table("importance", "Importance", columns_of(made.importance), note=note, style="bars")
    names = {"rmse": "overall", "rmse_hottest": "hottest 5 %", "rmse_coolest": "coolest 5 %"}
    series = [Series(row["model"], [row[name] for name in names]) for row in tests[: len(KINDS)]]
    results.charts(Chart("Error on unseen blocks", "bars", list(names.values()), series, "RMSE, K"))


def write_scenario(observed: Layer, change: Layer, zones: Zones | None, results: Results) -> None:
    temperature = changed_temperature(observed, change)
    results.maps(
        {"": change.select([0]), "temperature": temperature, "unfamiliar": change.select([1])},
        [_CHANGE_TITLE, "Observed temperature plus that change", _UNFAMILIAR_TITLE],
    )
    write_change(change, zones, "The scenario", results)


def write_forecast_maps(
    future: Layer, change: Layer, made: Graded, runs: int, results: Results
) -> None:
    year = future.bands[0].period
    maps = {
        "": (future, f"Temperature in {year}, under the reference period's weather"),
        "change": (change.select([0]), _CHANGE_TITLE),
        "levels": (made.levels, f"Heat-island levels in {year}"),
        "unfamiliar": (change.select([1]), _UNFAMILIAR_TITLE),
    }
    if runs:
        maps["spread"] = change.select([2]), f"Deviation of the change over {runs} runs"
    results.titled_maps(maps)


def write_change(change: Layer, zones: Zones | None, subject: str, results: Results) -> None:
    table = change_table(change, zones)
    whole: dict[str, Any] = {name: own[0] for name, own in table.items()}
    results.findings.summary.append(
        f"{subject} {_effect(whole)}. That is the effect of land cover alone, under the weather of "
        "the reference period."
    )
    means = np.array(table["mean_change_k"][1:])
    if np.nan_to_num(means).any():
        most = int(np.nanargmax(np.abs(means)))
        results.findings.summary.append(
            f"The district that changes most is {table['zone'][most + 1]}, by {means[most]:+.2f} K."
        )
        shown = np.sort(np.argsort(-np.abs(means))[:_CHARTED_DISTRICTS])
        places = [table["zone"][n + 1] for n in shown]
        results.charts(
            Chart(
                "Mean change by district", "bars", places, [Series("", means[shown].tolist())], "K"
            )
        )
    if "mean_spread_k" in whole:
        results.findings.summary.append(
            f"Between the automaton's runs, a cell's change deviates by "
            f"{whole['mean_spread_k']:.2f} K on average."
        )
    unfamiliar = whole["unfamiliar_share"] * whole["area_km2"]
    if unfamiliar > _MUCH_UNFAMILIAR * (whole["cooler_km2"] + whole["warmer_km2"]):
        results.findings.warnings.append(
            f"{_km2(unfamiliar)} become unlike any ground that the model learnt from. There, the "
            "change is an extrapolation."
        )
    note = f"Ground counts as cooler or warmer from {NOTICEABLE_K} K."
    results.table("districts", "Change in temperature", table, note=note)


def _effect(whole: dict[str, Any]) -> str:
    """Where it is felt, since one park hardly moves a city's mean."""
    sides = sorted(
        [(whole[f"{own}er_km2"], own, whole[f"{own}er_by_k"]) for own in ("cool", "warm")],
        reverse=True,
    )
    felt = [f"{verb}s {_km2(area)} by {mean:.1f} K" for area, verb, mean in sides if area]
    if not felt:
        return f"changes no ground by {NOTICEABLE_K} K or more"
    overall = f"the whole map's mean changes by {whole['mean_change_k']:+.2f} K"
    return f"{' and '.join(felt)} on average, and {overall}"


def _km2(area: float) -> str:
    return f"{area:,.1f} km²" if area >= 1 else f"{100 * area:.1f} ha"


def write_levels(made: Graded, results: Results) -> None:
    areas = made.areas
    dates, km2 = (
        list(dict.fromkeys(areas["period"])),
        np.reshape(areas["area_km2"], (-1, len(LEVELS))),
    )
    hot = km2[:, HOT_LEVEL - 1 :].sum(axis=1)
    listed = ", ".join(f"{_km2(own)} ({date})" for date, own in zip(dates, hot, strict=True))
    results.findings.summary.insert(1, f"The heat island's two top levels cover {listed}.")
    note = (
        "All dates share one scale, and count only the forecast's ground. "
        "Between observed ones, the weather differs too."
    )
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
