"""The maps, tables, charts and sentences of the `heat-island` step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.files import RasterFile
from uhiscale.raster.layer import Layer
from uhiscale.report.charts import Chart, Series
from uhiscale.sources.zones import Zones
from uhiscale.study.reporting.dates import by_date, histogram, shown, titled
from uhiscale.study.results import Results
from uhiscale.tables import Table
from uhiscale.thermal import levels as grading
from uhiscale.thermal import rural as countryside
from uhiscale.thermal.distribution import distributions
from uhiscale.thermal.districts import class_table, district_table
from uhiscale.thermal.levels import HOT_LEVEL, LEVELS, Levels, Scale, date_of
from uhiscale.wording import listed

FILES = (
    *(f"{name}.tif" for name in ("normalised", "deviation", "intensity", "reference")),
    *(f"{name}.csv" for name in ("levels", "intensity", "classes", "districts")),
)
_MOST_BARS = 20
_POORLY_SEEN = 0.5


@dataclass
class Island:
    # Of the step that gives the temperature.
    name: str
    temperature: Layer
    scheme: str
    trim: float
    shared_scale: bool
    hot: float | None
    cover: Layer | None
    zones: Zones | None
    people: Layer | None
    reference: countryside.Reference | None
    needs_reference: bool

    def write(self, results: Results) -> None:
        scales = self._levels(results)
        rural = self._intensity(self.reference, results) if self.reference else None
        if self.cover:
            table = class_table(self.temperature, self.cover, rural)
            results.table("classes", "Temperature by class, in °C", table)
            results.charts(self._bars("Mean temperature by class", table, "name"))
        if self.zones:
            self._districts(self.zones, scales, rural, results)

    def _levels(self, results: Results) -> list[Scale]:
        temperature = self.temperature
        spread = distributions(temperature)
        if not any(own.total for own in spread):
            raise UhiscaleError(f"{self.name} has no temperature in any cell of the grid.")
        scales = grading.level_scales(spread, self.scheme, self.trim, shared=self.shared_scale)
        levels, dates = results.store(Levels(temperature, scales), "grade"), shown(len(scales))
        results.map_of_bands(levels, {n: titled("Heat-island levels", levels, n) for n in dates})
        title = "Normalised temperature" if self.scheme == "normalised" else "Standard deviations"
        results.maps({self.scheme: Levels(temperature, scales, True)}, [titled(title, levels)])
        table = grading.level_areas(levels, scales)
        results.table("levels", "Area of each level", table)
        areas, shares = (np.reshape(table[own], (len(scales), -1)) for own in ("area_km2", "share"))
        series = [Series(date_of(levels.bands[n]), areas[n].tolist()) for n in dates]
        names = [level.name for level in LEVELS]
        results.charts(
            Chart("Area of each level", "bars", names, series, "km²"),
            histogram(temperature, spread),
        )
        hot_km2, hot_share = (own[:, HOT_LEVEL - 1 :].sum(axis=1) for own in (areas, shares))
        seen = [own.total for own in spread]
        extent = by_date(levels, seen, lambda n: f"{hot_km2[n]:,.1f} km² or {hot_share[n]:.0%}")
        start = by_date(levels, seen, lambda n: f"{scales[n].cuts[HOT_LEVEL - 2]:.1f} °C")
        results.findings.summary += [
            f"Of the ground with a temperature, heat islands cover {extent}.",
            f"Heat islands begin at {start}.",
        ]
        return scales

    def _intensity(self, reference: countryside.Reference, results: Results) -> np.ndarray | None:
        # A wide ring is slow to draw, so it is drawn once and read back.
        results.maps({"reference": reference.zones()}, ["The city and its rural reference"])
        found = countryside.measure_intensity(
            self.temperature, RasterFile(results.path("reference.tif"))
        )
        if reason := countryside.why_unknown(found, reference):
            if self.needs_reference and not found.known.any():
                raise UhiscaleError(reason)
            results.findings.warnings.append(reason)
        if np.isnan(found.rural).all():
            return None
        above = countryside.AboveReference(self.temperature, found.rural)
        results.maps({"intensity": above}, [titled("Above the rural reference", above)])
        results.table("intensity", "Heat-island intensity", found.table(self.temperature))
        if found.known.any():
            gaps = [
                f"{abs(k):.1f} K {'cooler' if k < 0 else 'warmer'}"
                for k in found.urban - found.rural
            ]
            words = by_date(above, found.known.tolist(), gaps.__getitem__)
            results.findings.summary.insert(0, f"The city is {words} than its rural reference.")
        return found.rural

    def _districts(
        self, zones: Zones, scales: Sequence[Scale], rural: np.ndarray | None, results: Results
    ) -> None:
        hot_from = grading.hot_limits(scales, self.hot)
        table = district_table(self.temperature, zones, hot_from, self.people, rural)
        table["rank"] = [str(rank or "") for rank in table["rank"]]
        hot = f"at level {HOT_LEVEL} or above" if self.hot is None else f"from {self.hot:g} °C"
        results.table("districts", "Districts, warmest first, in °C", table, note=f"Hot is {hot}.")
        results.charts(self._bars("The warmest districts", table, "zone"))
        self._tell_districts(table, hot, results)
        seen = zip(table["zone"], table["valid_share"], strict=True)
        if poor := list(dict.fromkeys(str(zone) for zone, share in seen if share < _POORLY_SEEN)):
            results.findings.warnings.append(
                f"Districts with a temperature in under {_POORLY_SEEN:.0%} of their area: "
                f"{listed(poor, 10)}."
            )

    def _tell_districts(self, table: Table, hot: str, results: Results) -> None:
        dates = self.temperature
        by_rank = {name: np.reshape(own, (len(dates.bands), -1)) for name, own in table.items()}
        ranked, zone, mean = (by_rank[name][:, 0].tolist() for name in ("rank", "zone", "mean"))
        if not any(ranked):
            return
        warmest = by_date(dates, ranked, lambda n: f"{zone[n]} at {mean[n]:.1f} °C")
        words = f"The warmest district is {warmest}"
        if self.people:
            exposed, seen = (by_rank[f"people_{own}"].sum(axis=1) for own in ("exposed", "seen"))
            counts = by_date(dates, ranked, lambda n: f"{exposed[n]:,} of {seen[n]:,}")
            words += f"; of the people whose ground has a temperature, {counts} live {hot}"
        # After the intensity or else the area, which the report leads with.
        results.findings.summary.insert(1, f"{words}.")

    def _bars(self, title: str, table: Table, label: str) -> Chart:
        dates = [date_of(self.temperature.bands[n]) for n in shown(len(self.temperature.bands))]
        means = dict(
            zip(zip(table["period"], table[label], strict=True), table["mean"], strict=True)
        )
        names = [name for date, name in means if date == dates[-1]][:_MOST_BARS]
        series = [Series(date, [means[date, name] for name in names]) for date in dates]
        return Chart(title, "bars", names, series, "°C")
