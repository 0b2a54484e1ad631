from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from uhiscale.config.settings import Length
from uhiscale.config.shared import (
    FileLayer,
    LevelScheme,
    TemperatureStep,
    TemperatureUnits,
    ZoneField,
    ZonesFile,
)
from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import legend_for
from uhiscale.lcz.legend import class_code
from uhiscale.raster.align import align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.grid import overlap_of
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.legends import Legend, codes_of, cover_band
from uhiscale.report.findings import Findings
from uhiscale.sources.landsat.stack import SceneStack
from uhiscale.sources.temperature import in_celsius
from uhiscale.sources.zones import open_zones
from uhiscale.study.reporting.heat_island import FILES, Island
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.thermal import levels as grading
from uhiscale.thermal import rural as countryside
from uhiscale.thermal.composites import first_series
from uhiscale.thermal.districts import Per, people_on
from uhiscale.thermal.surfaces import countryside_codes
from uhiscale.wording import listed

# A code, an LCZ, or a name in the cover's legend.
Code = int | str
_CLASS_LISTS = ("rural", "urban", "water")


class HeatIsland(ReadsFiles, Step):
    """Heat-island levels and intensity, and temperature by class and district."""

    do = "heat-island"
    algorithm_version = 2
    cites = ("Zhang, Liu and Wen (2021): the five levels of normalised temperature in Meihekou.",)

    temperature: TemperatureStep
    units: TemperatureUnits = None
    levels: LevelScheme = "normalised"
    trim: float = Field(
        grading.TRIM_PERCENT,
        ge=0,
        le=25,
        description="The % of cells beyond each end of the range.",
    )
    shared_scale: bool = Field(False, description="Grade all dates on one scale.")
    cover: str | None = Field(None, description="A step with LCZs or land cover.")
    names: dict[int, str] = Field({}, description="Of its classes, like `{1: built}`.")
    rural: list[Code] | None = Field(None, description="By default LCZ D, or fields and grass.")
    urban: list[Code] | None = Field(None, description="By default, the legend's built classes.")
    water: list[Code] | None = Field(None, description="By default, the legend's water.")
    ring: Length | None = Field(None, description="Take the reference this near the city.")
    elevation: str | None = Field(None, description="A step with metres above sea level.")
    elevation_range: Length = Field(
        countryside.ELEVATION_RANGE_M, description="Of the reference, around the city's mean."
    )
    zones: ZonesFile = None
    zone_field: ZoneField = None
    zone_layer: FileLayer = None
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
        self.require(zone_field="zones", zone_layer="zones", population="zones", hot="zones")
        self.require(population_per="population", elevation_range="elevation", names="cover")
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
                **{name: self._codes(name, cover) for name in _CLASS_LISTS},
                ring_m=self.ring,
                elevation=context.layer(self.elevation) if self.elevation else None,
                elevation_range_m=self.elevation_range,
            )
            findings.summary.append(f"The rural reference is {reference.description}.")
        else:
            findings.summary.append(
                "For the intensity, give a `cover`, and its `rural` classes or a `ring`."
            )
        people = None
        if self.population:
            people = people_on(context.layer(self.population), grid, self.population_per)
        work = Island(
            self.temperature,
            temperature,
            self.levels,
            self.trim,
            self.shared_scale,
            self.hot,
            cover,
            zones,
            people,
            reference,
            is_asked,
        ).write
        bands = grading.level_bands(temperature)
        return Plan(
            context.stored(bands),
            zones.files if zones else (),
            findings,
            work,
            [*bands, *temperature.bands],
            values_per_cell=12 * len(bands),
            makes=FILES,
        )

    def _temperature(self, context: Context) -> Layer:
        name, layer = self.temperature, context.layer(self.temperature)
        if isinstance(layer, SceneStack):
            raise UhiscaleError(f"{name} is scenes. Turn them into temperature with an `lst` step.")
        overlap_of(layer.grid, context.grid, name)
        first = first_series(layer)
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
        if self.names:
            band = context.with_legend(self.cover).bands[0]
            legend = legend_for(codes_of(band.legend), [layer], self.names)
            layer = Stack([layer], [cover_band(band.name, legend)])
        if (self.rural or self.urban or self.water) and (
            layer.bands[0].legend or context.is_readable(self.cover)
        ):
            self._check_classes(with_legend(layer, context.grid))
        return layer

    def _codes(self, setting: str, cover: Layer | None) -> list[int] | None:
        legend, words = cover.bands[0].legend if cover else (), getattr(self, setting)
        return words and [_code(own, legend, setting) for own in words]

    def _check_classes(self, cover: Layer) -> None:
        found = codes_of(cover.bands[0].legend)
        for setting in _CLASS_LISTS:
            if (codes := self._codes(setting, cover)) and not set(codes) & set(found):
                raise UhiscaleError(
                    f"`{setting}` is {', '.join(map(str, codes))}, and {self.cover} has only the "
                    f"classes {listed(found, 40)} here. Correct it or leave it out. "
                    "Read an LCZ map from elsewhere with an `lcz-map` step (--cover-product lcz)."
                )


def _code(word: int | str, legend: Legend, setting: str) -> int:
    named = {own.name.casefold(): own.code for own in legend}
    code = named.get(str(word).strip().casefold(), class_code(word))
    if isinstance(code, str):
        raise UhiscaleError(
            f"`{setting}` is {word!r}, and no class of the cover has that name. Give its code, "
            "or name the classes with `names` (--name 1=built)."
        )
    return int(code)
