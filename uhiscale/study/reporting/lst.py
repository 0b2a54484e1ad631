"""The maps, tables and sentences of the `lst` step."""

from collections.abc import Callable, Sequence

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.tasks import side_by_side
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.study.reporting.dates import as_steps, by_date, histogram, shown, titled
from uhiscale.study.results import Results
from uhiscale.thermal import composites as merging
from uhiscale.thermal import views as viewing
from uhiscale.thermal.clouds import Masks, clouded_shares
from uhiscale.thermal.distribution import Distribution, distributions
from uhiscale.thermal.periods import Period
from uhiscale.thermal.views import View
from uhiscale.wording import listed

FILES = ("scenes.csv", "periods.csv", "count.tif", "difference.tif", "trend.tif")
# Days differ by several kelvins, so the mean of fewer is uncertain by more than one.
_DAYS_FOR_CLIMATE = 10


def temperatures(layer: Layer) -> Layer:
    return layer.select([n for n, band in enumerate(layer.bands) if band.series != merging.COUNT])


def write_composites(
    stored: Layer,
    periods: Sequence[Period],
    compared: Sequence[int],
    has_trend: bool,
    masks: Masks,
    results: Results,
) -> None:
    """`compared` are the places of the two periods whose difference is mapped, if any is."""
    main, each = merging.first_series(stored), len(stored.bands) // len(periods) - 1
    title = f"Surface temperature, {main.bands[0].series}"
    titles = {n * each: titled(title, main, n) for n in shown(len(periods))}
    # Findings of their own, so that the order does not depend on which job ends first.
    rest = Results(results.name, results.folder, results.scratch)
    side_by_side(
        lambda: results.map_of_bands(temperatures(stored), titles, on_one_scale=True),
        lambda: _describe(stored, periods, compared, has_trend, masks, rest),
    )
    results.findings += rest.findings


def write_scenes(
    views: Sequence[View],
    clipped: Callable[[Layer], Layer],
    max_uncertainty: float | None,
    results: Results,
) -> None:
    table = viewing.records(views)
    if limited := [view.uncertain for view in views if view.uncertain]:
        masked = zonal_statistics(clipped(Stack(limited)), label="count uncertain cells")
        counts = iter(np.rint(masked.sum[:, 0]).astype(int).tolist())
        table["too_uncertain"] = [next(counts) if view.uncertain else 0 for view in views]
        results.findings.summary.append(
            f"The limit of {max_uncertainty:g} K masked {sum(table['too_uncertain']):,} "
            f"of {masked.valid.sum():,} clear cells."
        )
    note = "Water vapour in g/cm², air temperature in °C." * ("water_vapour" in table)
    results.table("scenes", "How each scene was retrieved", table, note=note)


def _describe(
    stored: Layer,
    periods: Sequence[Period],
    compared: Sequence[int],
    has_trend: bool,
    masks: Masks,
    results: Results,
) -> None:
    main = merging.first_series(stored)
    spread = distributions(main)
    if not any(own.total for own in spread):
        raise UhiscaleError(
            "No cell has a temperature: all are under cloud, beyond the outline, without an "
            "emissivity or above `max_uncertainty`."
        )
    results.charts(histogram(main, spread))
    most = max(len(period.members) for period in periods)
    counts = as_steps(merging.series_of(stored, merging.COUNT), most)
    maps, titles = {"count": counts}, [titled("Clear views", counts)]
    if compared:
        maps["difference"] = merging.difference(main, *compared)
        titles.append(f"Difference, {maps['difference'].bands[0].name}")
    if has_trend:
        maps["trend"] = merging.Trend(main, [period.year for period in periods])
        titles.append("Trend")
    results.maps(maps, titles)
    _describe_periods(main, periods, spread, results)
    if shares := clouded_shares(main, [own.total for own in spread], masks):
        parts = (
            f"{own:.0%}" + f" ({periods[n].name})" * (len(periods) > 1) for n, own in shares.items()
        )
        results.findings.warnings.append(
            f"Cloud and whatever else is masked leave {listed(parts, 4)} of the ground under the "
            "scenes with no temperature. The figures stand only for the rest. Add scenes."
        )
    changes = [_change(name, maps[name]) for name in sorted(maps.keys() - {"count"})]
    days = [len(periods[n].members) for n in compared or range(len(periods))]
    if changes and (min(days) if compared else sum(days) / 2) < _DAYS_FOR_CLIMATE:
        count = " and ".join(map(str, days)) if compared else sum(days)
        changes[0] += (
            f" With only {count} days, that mostly shows their weather, not lasting change."
        )
    results.findings.summary[1:1] = changes


def _describe_periods(
    main: Layer, periods: Sequence[Period], spread: Sequence[Distribution], results: Results
) -> None:
    means, deviations = zip(*(own.mean_and_deviation() for own in spread), strict=True)
    lows, highs = zip(*(own.limits(1) for own in spread), strict=True)
    columns = {
        "period": [period.name for period in periods],
        "days": [len(period.members) for period in periods],
        "area_km2": [own.total * cell_km2(main.grid) for own in spread],
        "mean": np.round(means, 3).tolist(),
        "std": np.round(deviations, 3).tolist(),
        "p1": list(lows),
        "p99": list(highs),
    }
    results.table("periods", "Over the map, in °C", columns)
    seen, series = [own.total for own in spread], main.bands[0].series
    taken = f", taking each cell's {series}" * (series != "mean")
    average = by_date(main, seen, lambda n: f"{means[n]:.1f} °C")
    span = by_date(main, seen, lambda n: f"from {lows[n]:.1f} to {highs[n]:.1f} °C")
    results.findings.summary += [
        f"The surface averages {average}{taken}.",
        f"98% of the clear ground lies {span}.",
    ]
    if empty := [own.name for own, cells in zip(periods, seen, strict=True) if not cells]:
        results.findings.warnings.append(f"No cell is clear in {viewing.listed_days(empty)}.")


def _change(name: str, layer: Layer) -> str:
    mean = zonal_statistics(layer.select([0]), label=f"average the {name}").mean[0, 0]
    if np.isnan(mean):
        return f"No cell is clear in enough periods for a {name}."
    if name == "trend":
        return f"Its mean trend is {mean:+.2f} K a decade."
    return f"Its mean difference, {layer.bands[0].name}, is {mean:+.2f} K."
