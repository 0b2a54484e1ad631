import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from uhiscale.config.pairs import split_pairs
from uhiscale.config.settings import InputPath
from uhiscale.config.shared import Months, TemperatureUnits
from uhiscale.errors import UhiscaleError, choose
from uhiscale.report.findings import Findings
from uhiscale.sources.landsat.stack import SceneStack, select_scenes
from uhiscale.sources.tables import read_table
from uhiscale.study.reporting import lst as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, Step
from uhiscale.thermal import composites as merging
from uhiscale.thermal import views as viewing
from uhiscale.thermal.atmosphere import ProfileName
from uhiscale.thermal.emissivity import SURFACES, emissivity_map
from uhiscale.thermal.methods import MethodName
from uhiscale.thermal.options import Options, is_emissivity_setting
from uhiscale.thermal.periods import ALL, Grouping, group_days, unlike_seasons
from uhiscale.thermal.views import View
from uhiscale.thermal.weather import DATE_COLUMNS, Weather


def _pairs(given: Any) -> Any:
    """A mapping with keys as text. A command line writes it "1=built,2=water"."""
    if isinstance(given, str):
        given = dict(split_pairs(re.split(r"[,;](?=[^,;]*[=:])", given), "name", "a=1,b=2"))
    if not isinstance(given, dict):
        return given
    return {
        str(k): "..".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in given.items()
    }


class Lst(Step):
    """Land surface temperature in °C, retrieved scene by scene and merged."""

    do = "lst"
    algorithm_version = 3
    cites = (
        "U.S. Geological Survey: Landsat imagery and Level-2 surface temperature.",
        "Qin, Karnieli and Berliner (2001); Wang et al. (2015): the mono-window method.",
        "Jiménez-Muñoz et al. (2009, 2014): the single-channel and split-window methods.",
        "Sobrino et al. (2004); Skoković et al. (2014): emissivity from NDVI thresholds.",
        "Ren et al. (2015): water vapour from the two thermal bands.",
    )

    scenes: list[str] = Field(
        min_length=1, description="`landsat` steps, or `raster` steps that hold temperature."
    )
    method: MethodName = Field("auto", description="`auto` is the best that each scene allows.")
    emissivity: str | None = Field(
        None, description="`ndvi`, `usgs`, a number, or a step with land cover or emissivity."
    )
    class_emissivity: Annotated[dict[int, str], BeforeValidator(_pairs)] | None = Field(
        None, description=f"For each class of that cover, a number or one of {', '.join(SURFACES)}."
    )
    weather: InputPath | None = Field(
        None, description="A table with a `date` and any of the next six."
    )
    air_temperature: str | None = Field(None, description="At the overpass, in °C.")
    humidity: str | None = Field(None, description="Relative, in %.")
    water_vapour: str | None = Field(None, description="In g/cm², or `bands`.")
    transmittance: str | None = Field(None, description="Of the thermal band, from 0 to 1.")
    upwelling: str | None = Field(None, description="The air's radiance, in W/m²/sr/µm.")
    downwelling: str | None = Field(None, description="The sky's radiance, in W/m²/sr/µm.")
    atmosphere: ProfileName | None = Field(None, description="By default, by latitude and month.")
    max_uncertainty: float | None = Field(None, description="Mask Level-2 cells above this, in K.")
    units: TemperatureUnits = None
    skip_unusable: bool = Field(False, description="List scenes that the method cannot use.")
    months: Months = None
    statistic: list[str] = Field(["mean"], description="Of mean, median, min, max, and as p90.")
    by: Grouping | None = Field(
        None, description="One composite for each. By default `all`, or `year` for change."
    )
    periods: Annotated[dict[str, str], BeforeValidator(_pairs)] | None = Field(
        None, description="Periods of your own, as `{early: 1984..1999, late: 2013..2024}`."
    )
    difference: list[str] | None = Field(
        None, min_length=2, max_length=2, description="Map the second period less the first."
    )
    trend: bool = Field(False, description="Map the slope through the periods, in K a decade.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.class_emissivity and not self._emissivity_step:
            raise UhiscaleError("`class_emissivity` needs `emissivity` to name the cover's step.")
        if self.trend and self.by in ("season", "month"):
            raise UhiscaleError(f"A trend goes through years, not by {self.by}. Leave out `by`.")
        merging.statistic_names(self.statistic)
        return self

    @property
    def _emissivity_step(self) -> str | None:
        return None if is_emissivity_setting(self.emissivity) else self.emissivity

    def inputs(self) -> Sequence[str]:
        return [*self.scenes, *filter(None, [self._emissivity_step])]

    def plan(self, context: Context) -> Plan:
        views, left_out, files = self._views(context)
        days, dates = viewing.daily(views)
        by = self.by or ("year" if (self.trend or self.difference) and not self.periods else ALL)
        labels = [band.period for band in days.bands]
        periods = group_days(dates, labels, by, self._months(context), self.periods)
        used = {labels[place] for period in periods for place in period.members}
        views = [view for view in views if view.label in used]
        names = [period.name for period in periods]
        compared = [names.index(choose(own, names, "period")) for own in self.difference or ()]
        if self.trend:
            merging.checked_years([period.year for period in periods])
        layer = merging.composites(days, periods, merging.statistic_names(self.statistic))
        methods = ", ".join(dict.fromkeys(view.record.method for view in views))
        warnings = [f"Left out: {reason}" for reason in left_out] + viewing.cautions(views)
        changing = periods if self.trend else [periods[n] for n in compared if by == "year"]
        if unlike := unlike_seasons(changing, dates):
            warnings.append(
                f"The scenes of {unlike[0]} and {unlike[1]} are from different seasons, so the "
                "change mostly shows the time of year. Choose like `months`."
            )

        def work(results: Results) -> None:
            stored = results.store(context.clipped(layer), "retrieve")
            masked = [(v.label, context.clipped(v.masked)) for v in views if v.masked]
            members = ({labels[place] for place in period.members} for period in periods)
            masks = {n: [m for day, m in masked if day in own] for n, own in enumerate(members)}
            reporting.write_composites(stored, periods, compared, self.trend, masks, results)
            reporting.write_scenes(views, context.clipped, self.max_uncertainty, results)

        return Plan(
            reporting.temperatures(context.stored(layer.bands)),
            files,
            Findings(summary=[f"Days: {len(used)}. Method: {methods}."], warnings=warnings),
            work,
            layer.bands,
            values_per_cell=2 * len(views) + 4 * len(layer.bands),
            makes=reporting.FILES,
        )

    def _months(self, context: Context) -> Sequence[int]:
        """Those of the scenes' steps, too, tell to which winter a December belongs."""
        layers = map(context.layer, self.scenes)
        chosen = [own.months if isinstance(own, SceneStack) else None for own in layers]
        return self.months or [month for own in chosen if all(chosen) for month in own or ()]

    def _views(self, context: Context) -> tuple[list[View], list[str], list[Path]]:
        step, emissivity = self._emissivity_step, None
        if step:
            is_cover = self.class_emissivity or context.layer(step).bands[0].holds_classes
            source = context.with_legend(step) if is_cover else context.layer(step)
            emissivity = emissivity_map(
                source, self.class_emissivity, readable=context.is_readable(step)
            )
        options = Options.of(
            self.method,
            "map" if step else self.emissivity,
            read_table(self.weather, DATE_COLUMNS) if self.weather else None,
            self.atmosphere,
            self.max_uncertainty,
            **{name: getattr(self, name) for name in Weather._fields},
        )
        views, left_out, files = list[View](), list[str](), [self.weather] if self.weather else []
        for name in dict.fromkeys(self.scenes):
            layer = context.layer(name)
            if isinstance(layer, SceneStack):
                scenes = select_scenes(layer.scenes, self.months, every_level=True)
                found, reasons = viewing.scene_views(
                    scenes,
                    context.grid,
                    options,
                    layer.mask,
                    emissivity,
                    self.units,
                    skip_unusable=self.skip_unusable,
                )
                views, left_out = views + found, left_out + reasons
                files += [file for scene in scenes for file in scene.files]
            else:
                readable = context.is_readable(name)
                views += viewing.raster_views(
                    layer, name, context.grid, options, self.units, readable=readable
                )
        viewing.require_views(views, left_out, options)
        return views, left_out, files
