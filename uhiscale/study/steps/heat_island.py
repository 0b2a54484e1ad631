from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from uhiscale.config.settings import InputPath, Length
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import parse_lcz
from uhiscale.raster.align import align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.files import RasterFile
from uhiscale.raster.grid import overlap_of
from uhiscale.raster.layer import Layer
from uhiscale.report.charts import Chart, Series
from uhiscale.report.findings import Findings
from uhiscale.sources.landsat.stack import SceneStack
from uhiscale.sources.temperature import Units, in_celsius
from uhiscale.sources.zones import Zones, open_zones
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.thermal_results import by_date, histogram, shown, titled
from uhiscale.thermal import levels as grading
from uhiscale.thermal import rural as countryside
from uhiscale.thermal.composites import series_of
from uhiscale.thermal.distribution import distributions
from uhiscale.thermal.districts import Per, class_table, district_table, people_on
from uhiscale.thermal.levels import HOT_LEVEL, LEVELS, Levels, Scale, Scheme, date_of
from uhiscale.thermal.surfaces import countryside_codes

_FILES = (
    *(f"{name}.tif" for name in ("normalised", "deviation", "intensity", "reference")),
    *(f"{name}.csv" for name in ("levels", "intensity", "classes", "districts")),
)
_MOST_BARS = 20
_POORLY_SEEN = 0.5
# A number, or the letter of an LCZ.
Code = Annotated[
    int, BeforeValidator(lambda code: code if str(code).isdigit() else parse_lcz(str(code)) or code)
]


class HeatIsland(ReadsFiles, Step):
    """Heat-island levels and intensity, and temperature by class and district."""

    do = "heat-island"
    algorithm_version = 2
    cites = ("Zhang, Liu and Wen (2021): the five levels of normalised temperature in Meihekou.",)

    temperature: str = Field(description="An `lst` step, or any other that holds temperature.")
    units: Units | None = Field(None, description="Of a ready raster. By default, by its values.")
    levels: Scheme = Field("normalised", description="By the range, or by mean and deviation.")
    trim: float = Field(
        grading.TRIM_PERCENT,
        ge=0,
        le=25,
        description="The % of cells beyond each end of the range.",
    )
    shared_scale: bool = Field(False, description="Grade all dates on one scale.")
    cover: str | None = Field(None, description="A step with LCZs or land cover.")
    rural: list[Code] | None = Field(None, description="By default LCZ D, or fields and grass.")
    urban: list[Code] | None = Field(None, description="By default, the legend's built classes.")
    water: list[Code] | None = Field(None, description="By default, the legend's water.")
    ring: Length | None = Field(None, description="Take the reference this near the city.")
    elevation: str | None = Field(None, description="A step with metres above sea level.")
    elevation_range: Length = Field(
        countryside.ELEVATION_RANGE_M, description="Of the reference, around the city's mean."
    )
    zones: InputPath | None = Field(None, description="Districts: polygons, or a raster of codes.")
    zone_field: str | None = Field(None, description="The attribute that names the polygons.")
    zone_layer: str | None = Field(None, description="The layer of a file that has several.")
    population: str | None = Field(None, description="A step with numbers of people.")
    population_per: Per = Field("cell", description="What those numbers are for.")
    hot: float | None = Field(
        None,
        gt=-50,
        lt=100,
        description="The °C from which people are exposed. By default, level 4.",
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for setting, needed in (
            ("zone_field", "zones"),
            ("zone_layer", "zones"),
            ("population", "zones"),
            ("hot", "zones"),
            ("population_per", "population"),
            ("elevation_range", "elevation"),
        ):
            if setting in self.model_fields_set and not getattr(self, needed):
                raise UhiscaleError(f"`{setting}` needs `{needed}`.")
        return self

    def inputs(self) -> Sequence[str]:
        return [self.temperature, *filter(None, (self.cover, self.elevation, self.population))]

    def plan(self, context: Context) -> Plan:
        grid, temperature = context.grid, self._temperature(context)
        cover, findings = self._cover(context), Findings()
        zones = None
        if self.zones:
            zones = open_zones(self.zones, grid, self.zone_field, self.zone_layer, self.crs)
        reference, is_asked = None, bool(self.rural or self.urban or self.ring or self.elevation)
        if is_asked or (cover and countryside_codes(cover.bands[0])):
            reference = countryside.Reference.of(
                grid,
                cover,
                zones.layers if zones else (),
                rural=self.rural,
                urban=self.urban,
                water=self.water,
                ring_m=self.ring,
                elevation=context.layer(self.elevation) if self.elevation else None,
                elevation_range_m=self.elevation_range,
            )
            findings.summary.append(f"The rural reference is {reference.description}.")
        else:
            findings.summary.append("For the intensity, give `rural` classes or a `ring`.")
        people = None
        if self.population:
            people = people_on(context.layer(self.population), grid, self.population_per)
        work = _Work(self, temperature, cover, zones, people, reference, is_asked)
        bands = grading.level_bands(temperature)
        return Plan(
            context.stored(bands),
            zones.files if zones else (),
            findings,
            work,
            [*bands, *temperature.bands],
            values_per_cell=12 * len(bands),
            makes=_FILES,
        )

    def _temperature(self, context: Context) -> Layer:
        name, layer = self.temperature, context.layer(self.temperature)
        if isinstance(layer, SceneStack):
            raise UhiscaleError(f"{name} is scenes. Turn them into temperature with an `lst` step.")
        overlap_of(layer.grid, context.grid, name)
        first = series_of(layer, layer.bands[0].series)
        celsius = in_celsius(first, name, self.units, readable=context.is_readable(name))
        return context.clipped(align(celsius, context.grid))

    def _cover(self, context: Context) -> Layer | None:
        if not self.cover:
            return None
        layer = context.layer(self.cover).select([0])
        if not layer.bands[0].holds_classes:
            raise UhiscaleError(
                f"{self.cover} holds a quantity, and a cover needs classes. Reclassify it, or say "
                "that its `kind` is classes."
            )
        overlap_of(layer.grid, context.grid, self.cover)
        if (self.rural or self.urban or self.water) and (
            layer.bands[0].legend or context.is_readable(self.cover)
        ):
            self._check_classes(
                [own.code for own in with_legend(layer, context.grid).bands[0].legend]
            )
        return layer

    def _check_classes(self, found: Sequence[int]) -> None:
        for setting in ("rural", "urban", "water"):
            if (codes := getattr(self, setting)) and not set(codes) & set(found):
                raise UhiscaleError(
                    f"`{setting}` is {', '.join(map(str, codes))}, and {self.cover} has only the "
                    f"classes {', '.join(map(str, found[:40]))} here. Correct it or leave it out. "
                    "Read an LCZ map from elsewhere with an `lcz-map` step (--cover-product lcz)."
                )


@dataclass
class _Work:
    step: HeatIsland
    temperature: Layer
    cover: Layer | None
    zones: Zones | None
    people: Layer | None
    reference: countryside.Reference | None
    needs_reference: bool

    def __call__(self, results: Results) -> None:
        scales = self._levels(results)
        rural = self._intensity(self.reference, results) if self.reference else None
        if self.cover:
            table = class_table(self.temperature, self.cover, rural)
            results.table("classes", "Temperature by class, in °C", table)
            results.charts(self._bars("Mean temperature by class", table, "name"))
        if self.zones:
            self._districts(self.zones, scales, rural, results)

    def _levels(self, results: Results) -> list[Scale]:
        step, temperature = self.step, self.temperature
        spread = distributions(temperature)
        if not any(own.total for own in spread):
            raise UhiscaleError(f"{step.temperature} has no temperature in any cell of the grid.")
        scales = grading.level_scales(spread, step.levels, step.trim, shared=step.shared_scale)
        levels, dates = results.store(Levels(temperature, scales), "grade"), shown(len(scales))
        results.map_of_bands(levels, {n: titled("Heat-island levels", levels, n) for n in dates})
        title = "Normalised temperature" if step.levels == "normalised" else "Standard deviations"
        results.maps({step.levels: Levels(temperature, scales, True)}, [titled(title, levels)])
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
        hot_from = grading.hot_limits(scales, self.step.hot)
        table = district_table(self.temperature, zones, hot_from, self.people, rural)
        table["rank"] = [str(rank or "") for rank in table["rank"]]
        hot = (
            f"at level {HOT_LEVEL} or above"
            if self.step.hot is None
            else f"from {self.step.hot:g} °C"
        )
        results.table("districts", "Districts, warmest first, in °C", table, note=f"Hot is {hot}.")
        results.charts(self._bars("The warmest districts", table, "zone"))
        self._tell_districts(table, hot, results)
        seen = zip(table["zone"], table["valid_share"], strict=True)
        if poor := list(dict.fromkeys(str(zone) for zone, share in seen if share < _POORLY_SEEN)):
            results.findings.warnings.append(
                f"Districts with a temperature in under {_POORLY_SEEN:.0%} of their area: "
                f"{', '.join(poor[:10])}{', ...' * (len(poor) > 10)}."
            )

    def _tell_districts(self, table: dict[str, list[Any]], hot: str, results: Results) -> None:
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

    def _bars(self, title: str, table: dict[str, list[Any]], label: str) -> Chart:
        dates = [date_of(self.temperature.bands[n]) for n in shown(len(self.temperature.bands))]
        means = dict(
            zip(zip(table["period"], table[label], strict=True), table["mean"], strict=True)
        )
        names = [name for date, name in means if date == dates[-1]][:_MOST_BARS]
        series = [Series(date, [means[date, name] for name in names]) for date in dates]
        return Chart(title, "bars", names, series, "°C")
