"""The steps that ask a heat model about other ground: a plan's, or the future's."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from uhiscale.config.heat import EditSettings
from uhiscale.config.shared import FileLayer, LevelScheme, ZoneField, ZonesFile
from uhiscale.errors import UhiscaleError
from uhiscale.heat.model import CHANGE, SPREAD, UNFAMILIAR, HeatModel
from uhiscale.heat.outcomes import changed_temperature, graded
from uhiscale.learn.model_file import load_model
from uhiscale.raster.layer import Band, Layer
from uhiscale.sources.zones import Zones, open_zones
from uhiscale.study.reporting import heat as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.steps.covers import Course
from uhiscale.study.steps.heat_model import MEIHEKOU, VALUES_PER_CELL, Offer
from uhiscale.thermal.levels import date_of


class _Changes(ReadsFiles, Step):
    model: str = Field(description="A `heat-model` step.")
    replace: dict[str, str] = Field(
        {}, description="Other steps for the model's, like `{trees: planted}`."
    )
    edits: list[EditSettings] = Field(
        [], max_length=1000, description="Made in turn; see [An edit](#an-edit)."
    )
    zones: ZonesFile = None
    zone_field: ZoneField = None
    zone_layer: FileLayer = None

    def _prepare(
        self, context: Context, cover: str | None, runs: Layer | None = None
    ) -> "_Prepared":
        offer = context.detail(self.model, Offer, "heat-model")
        placed = [own.on(context.grid, self.crs) for own in self.edits]
        zones = (
            open_zones(self.zones, context.grid, self.zone_field, self.zone_layer, self.crs)
            if self.zones
            else None
        )
        arguments = (
            context.cover(cover) if cover else None,
            {name: context.layer(own) for name, own in self.replace.items()},
            [edit for edit, _ in placed],
        )
        if offer.is_readable and context.is_readable(*self.inputs()[1:]):
            offer.brief.alternative(*arguments)

        def change(results: Results) -> Layer:
            fitted = HeatModel.from_one(load_model(offer.path))
            return results.store(
                context.clipped(offer.brief.change(fitted, *arguments, runs)), "map"
            )

        files = [file for _, own in placed for file in own] + (zones.files if zones else [])
        return _Prepared(offer, change, zones, files)


class _Prepared(NamedTuple):
    offer: Offer
    store_change: Callable[[Results], Layer]
    zones: Zones | None
    files: list[Path]

    def plan(
        self, layer: Layer, bands: Sequence[Band], work: Callable[[Results], None], runs: int = 0
    ) -> Plan:
        cost = VALUES_PER_CELL * (2 + runs)
        return Plan(
            layer,
            self.files,
            work=work,
            written=bands,
            values_per_cell=cost,
            makes=reporting.CHANGE_FILES,
        )


class HeatScenario(_Changes):
    """What edits to the ground, or another map of it, would do to the temperature."""

    do = "heat-scenario"

    cover: str | None = Field(None, description="A step with other cover, in the same codes.")

    def inputs(self) -> Sequence[str]:
        return [self.model, *filter(None, [self.cover]), *self.replace.values()]

    def plan(self, context: Context) -> Plan:
        prepared, bands = self._prepare(context, self.cover), [CHANGE, UNFAMILIAR]

        def work(results: Results) -> None:
            change = prepared.store_change(results)
            reporting.write_scenario(prepared.offer.brief.observed, change, prepared.zones, results)

        return prepared.plan(context.stored(bands).select([0]), bands, work)


class HeatForecast(_Changes):
    """Future temperature and heat island: the observed map plus the effect of land change."""

    do = "heat-forecast"
    cites = (MEIHEKOU,)

    cover: str = Field(description="A `land-change` step that starts from the model's cover.")
    levels: LevelScheme = "normalised"

    def inputs(self) -> Sequence[str]:
        return [self.model, self.cover, *self.replace.values()]

    def plan(self, context: Context) -> Plan:
        course = context.detail(self.cover, Course, "land-change")
        prepared, year = self._prepare(context, self.cover, course.runs), str(course.year)
        brief, runs = prepared.offer.brief, len(course.runs.bands) if course.runs else 0
        if course.start_step != prepared.offer.cover_step:
            raise UhiscaleError(
                f"{self.cover!r} starts from {course.start_step!r}, so that must be the `cover` "
                f"of {self.model!r}. Otherwise a difference between two maps would pass for change."
            )
        dates, start = list(map(date_of, brief.temperatures.bands)), str(course.start_year)
        if not prepared.offer.period and start in dates[:-1]:
            raise UhiscaleError(
                f"{self.cover!r} starts in {start}, but {self.model!r} would learn from the "
                f"temperature of {dates[-1]}. Give it `period: {start}`."
            )
        bands = [CHANGE, UNFAMILIAR, *[SPREAD] * bool(runs)]

        def work(results: Results) -> None:
            change = prepared.store_change(results)
            future = changed_temperature(brief.observed, change, year)
            made = graded(brief.temperatures, future, self.levels)
            subject = f"Land change from {course.start_year} to {year}"
            reporting.write_forecast_maps(future, change, made, runs, results)
            reporting.write_change(change, prepared.zones, subject, results)
            reporting.write_levels(made, results)

        return prepared.plan(
            changed_temperature(brief.observed, context.stored(bands), year), bands, work, runs
        )
