"""The steps that forecast land cover, and that validate any forecast."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from uhiscale.config.landchange import ForecastEnsembles
from uhiscale.config.settings import InputPath, Length
from uhiscale.config.shared import FileLayer, Seed
from uhiscale.errors import UhiscaleError, choose
from uhiscale.landchange.covers import cross
from uhiscale.landchange.demand import MOST_YEARS, allowed_transitions
from uhiscale.landchange.demand_table import Units, Wanted, in_cells, read_demand
from uhiscale.landchange.forecast import MOST_RUNS, Learn, Options, by_class, forecast
from uhiscale.landchange.outlook import Outlook, checked_legend, look_ahead, split_dates
from uhiscale.landchange.protection import Mask, Protected, masks_of
from uhiscale.landchange.validation import OUTCOMES, USUAL_YEARS, Outcomes, validate
from uhiscale.raster.focal import radius_in_cells
from uhiscale.raster.grid import cell_m2
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.legends import Legend, cover_band, place_of
from uhiscale.raster.shelf import Shelf
from uhiscale.report.findings import Findings
from uhiscale.sources.rasters import RASTER_SUFFIXES
from uhiscale.sources.vectors import VectorFile
from uhiscale.sources.zones import open_zones, raster_zones
from uhiscale.study.reporting import land_change as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.steps.covers import Course, cover_of, legend_ahead

# Mapping one class's suitability once is as dear as deriving this many values.
_VALUES_PER_CLASS = 100
_PONTIUS = "Pontius, Peethambaram and Castella (2011): three maps compared at many resolutions."


class LandChange(ForecastEnsembles, ReadsFiles, Step):
    """Future cover: Markov demand, put in place by ensembles and a cellular automaton."""

    do = "land-change"
    algorithm_version = 2
    cites = (
        "Zhang, Liu and Wen (2021), Chinese Geographical Science 31(4): CA-Markov forecasts.",
        _PONTIUS,
    )

    covers: dict[int, str] = Field(
        description="Steps by year. The last two before `to` give the trend; one of `to` validates."
    )
    to: int = Field(description="The year to forecast.")
    drivers: list[str] = Field([], description="Steps whose bands help to explain change.")
    learn: Learn | None = Field(None, description="By default, the first that the inputs allow.")
    suitability: str | dict[str, str] | None = Field(
        None, description="A `suitability` step, or steps by class. Other classes' is learnt."
    )
    demand: InputPath | None = Field(None, description="A table of `year` and classes' areas.")
    areas: dict[int, dict[str, float | None]] = Field(
        {}, description="The same in the study, like `{2030: {built: 178}}`."
    )
    demand_units: Units = Field("km2", description="Of either, where a heading names none.")
    protected: InputPath | None = Field(None, description="Polygons or a raster: no change there.")
    protected_codes: list[int] = Field([], description="Of that raster, if it is not 0 and 1.")
    protected_layer: FileLayer = None
    frozen: str | None = Field(None, description="A step: no change where it is 1.")
    forbidden: list[str] = Field([], description="Transitions, like `2 > 1` and `water > any`.")
    new_patches: float | None = Field(
        None, ge=0, le=1, description="The weight of a cell with no neighbour of the class."
    )
    neighbourhoods: list[Length] = Field(
        [], description="Windows for classes' shares. By default 3, 9 and 27 cells."
    )
    update_every: int | None = Field(
        None, ge=1, description="Years between updates of suitability. By default, the trend's."
    )
    runs: int = Field(0, ge=0, le=MOST_RUNS, description="Seeds for a map of probability.")
    randomness: float = Field(Options.randomness, ge=0, le=2, description="Of those runs.")
    save_years: list[int] = Field([], description="Earlier years whose maps to write too.")

    def inputs(self) -> Sequence[str]:
        return [*self.covers.values(), *self._guides]

    @property
    def _guides(self) -> list[str]:
        """The steps besides the covers that say where change goes."""
        given = self.suitability or {}
        others = [given] if isinstance(given, str) else given.values()
        return [*self.drivers, *others, *filter(None, [self.frozen])]

    @property
    def _options(self) -> Options:
        rest = self.new_patches, self.update_every, self.runs, self.randomness
        return Options(self.recipe, self.learn, self.neighbourhoods, *rest)

    def plan(self, context: Context) -> Plan:
        wanted = self._wanted(context)
        past = split_dates(self.covers, self.to, wanted is not None)
        self._check(context, past)
        covers = {year: cover_of(context, step) for year, step in self.covers.items()}
        masks, files = self._masks(context)

        def ahead() -> Outlook:
            frozen = self.frozen and raster_zones(context.layer(self.frozen), context.grid)
            every = masks + (masks_of(frozen) if frozen else [])
            held = Protected(every) if every else None
            return look_ahead(covers, self.to, wanted, self.forbidden, held, self.names)

        steps, outlook = [self.covers[year] for year in past], None
        if context.is_readable(*steps, *filter(None, [self.frozen])):
            outlook = ahead()
        if self.to in covers and context.is_readable(self.covers[self.to]):
            checked_legend(cross([covers[self.to]]), 1, self.names)
        legend = outlook.land.legend if outlook else legend_ahead(context, steps, self.names)
        allowed_transitions(self.forbidden, legend)
        for word in {word for own in (wanted or {}).values() for word in own}:
            place_of(word, legend)
        given = self._given(context, legend)
        names = [f"cover {self.to}", *(f"run {n}" for n in range(1, self.runs + 1))]
        stored = context.stored([cover_band(name, legend) for name in names])
        runs = stored.select(range(1, len(names))) if self.runs else None
        start = context.step(self.covers[past[-1]])

        def work(results: Results) -> None:
            self._work(context, outlook or ahead(), covers, given, stored, results)

        return Plan(
            stored.select([0]),
            [*files, *filter(None, [self.demand])],
            self._findings(past, outlook),
            work,
            stored.bands,
            _VALUES_PER_CLASS * len(legend) * (1 + self.runs),
            [*reporting.FORECAST_FILES, *(f"cover_{year}.tif" for year in self.save_years)],
            Course(start, past[-1], self.to, runs),
        )

    def _check(self, context: Context, past: list[int]) -> None:
        self._options.learning(len(past), bool(self.drivers))
        for size in self.neighbourhoods:
            radius_in_cells(context.grid, size)
        if beyond := [year for year in self.save_years if not past[-1] < year <= self.to]:
            raise UhiscaleError(
                f"`save_years` are from {past[-1] + 1} to {self.to}, not {beyond[0]}."
            )
        if self.protected_codes and not self.protected:
            raise UhiscaleError("`protected_codes` needs `protected`.")
        self._check_leaks(context, past)

    def _check_leaks(self, context: Context, past: list[int]) -> None:
        """No map may reach the models that are to predict it."""
        maps = {year: context.step(step) for year, step in self.covers.items()}

        def maps_behind(step: str) -> set[str]:
            step = choose(step, context.reads, "step")
            if step in maps.values():
                return {step}
            return {found for own in context.reads[step] for found in maps_behind(own)}

        for step in (*(maps[year] for year in past), *self._guides):
            if maps.get(self.to) in maps_behind(step):
                raise UhiscaleError(
                    f"The map of {self.to} validates the forecast, and may not teach it by way "
                    f"of {step!r}. Derive that step from an earlier map."
                )
        if self._options.learning(len(past), bool(self.drivers)) == "transitions":
            for step in self.drivers:
                if maps[past[-1]] in maps_behind(step):
                    raise UhiscaleError(
                        f"The driver {step!r} comes from the map of {past[-1]}, so it gives away "
                        f"the change since {past[-2]} that the models are to learn. Leave it out: "
                        "nearness to each class is derived for each date."
                    )

    def _wanted(self, context: Context) -> Wanted | None:

        if self.demand and self.areas:
            raise UhiscaleError("Give only one of `demand` and `areas`.")
        if self.demand:
            return read_demand(self.demand, self.demand_units, cell_m2(context.grid))
        return (
            in_cells(self.areas, self.demand_units, cell_m2(context.grid)) if self.areas else None
        )

    def _masks(self, context: Context) -> tuple[list[Mask], list[Path]]:
        if not self.protected:
            return [], []
        if self.protected.suffix.lower() not in RASTER_SUFFIXES:
            VectorFile(self.protected, self.protected_layer, self.crs, "`protected_layer`")
        areas = open_zones(self.protected, context.grid, None, self.protected_layer, self.crs)
        return masks_of(areas, self.protected_codes), areas.files

    def _given(self, context: Context, legend: Legend) -> dict[int, Layer]:
        steps = self.suitability or {}
        if isinstance(steps, str):
            places = by_class(context.layer(steps), legend)
        else:
            places = by_class({word: context.layer(own) for word, own in steps.items()}, legend)
        return {legend[place].code: layer for place, layer in places.items()}

    def _findings(self, past: list[int], outlook: Outlook | None) -> Findings:
        summary = [self._method(past)]
        if outlook and outlook.protected:
            # Some programs mark protected cells with 0, and this shows a mask read the wrong way.
            share = outlook.land.protected.sum() / outlook.land.cells.sum()
            summary.append(f"{share:.1%} of the land is protected.")
        return Findings(summary=summary, warnings=outlook.warnings if outlook else [])

    def _method(self, past: list[int]) -> str:
        learn = self._options.learning(len(past), bool(self.drivers))
        demand = "is the study's own"
        if not (self.demand or self.areas):
            demand = f"carries on the transitions of {past[-2]} to {past[-1]}"
        source = {
            "transitions": "learnt from where each class gained",
            "presence": "learnt from where each class is",
            "nothing": "even, so that neighbours alone decide",
        }[learn]
        return (
            f"Demand {demand}. Suitability is {'given, or else ' * bool(self.suitability)}{source}."
        )

    def _work(
        self,
        context: Context,
        outlook: Outlook,
        covers: dict[int, Layer],
        given: dict[int, Layer],
        stored: Layer,
        results: Results,
    ) -> None:
        drivers, shelf = {own: context.layer(own) for own in self.drivers}, Shelf(results.scratch)
        # A class that the plan expected may turn out not to occur.
        given = {own.code: given[own.code] for own in outlook.land.legend if own.code in given}
        made = forecast(outlook, drivers, self._options, shelf, given)
        outcomes = [own.cover() for own in (made.simulation, *made.runs)]
        cover = results.store(Stack(outcomes, stored.bands), "map").select([0])
        results.findings.warnings += outlook.warnings
        real = covers.get(self.to)
        observed = (real, made.validate(real, shelf)) if real else None
        reporting.write_forecast(made, cover, self.save_years, observed, results)


class ValidateChange(Step):
    """Any simulated map against the observed one, beside no change, chance and neighbours alone."""

    do = "validate-change"
    cites = (_PONTIUS,)

    start: str = Field(description="The step with the map that the simulation began from.")
    observed: str = Field(description="The step with the real map at its end.")
    simulated: str = Field(description="The step with the simulated one.")
    years: int = Field(USUAL_YEARS, ge=1, le=MOST_YEARS, description="Of the neighbourhood rule.")
    seed: Seed = Field(0, description="For the two simple rules.")

    def inputs(self) -> Sequence[str]:
        return [self.start, self.observed, self.simulated]

    def plan(self, context: Context) -> Plan:
        start, observed, simulated = (cover_of(context, own) for own in self.inputs())
        work = partial(self._work, start, observed, simulated)
        stored, files = context.stored([OUTCOMES]), reporting.VALIDATION_FILES
        return Plan(stored, (), Findings(), work, stored.bands, _VALUES_PER_CLASS, files)

    def _work(self, start: Layer, observed: Layer, simulated: Layer, results: Results) -> None:
        shelf = Shelf(results.scratch)
        scored = validate(start, observed, simulated, shelf, self.years, seed=self.seed)
        outcomes = results.store(Outcomes(start, observed, simulated))
        reporting.write_validation(scored, outcomes, "", results)
