"""The steps that explain temperature by the ground."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from uhiscale.config.heat import Comparing, Fitting
from uhiscale.config.shared import TemperatureStep, TemperatureUnits
from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.brief import Brief, periods_of
from uhiscale.heat.model import PREDICTED, Predicted
from uhiscale.learn.model_file import save_model
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Constant, Masked
from uhiscale.raster.grid import overlap_of
from uhiscale.raster.layer import Layer
from uhiscale.report.findings import Findings
from uhiscale.sources.temperature import in_celsius
from uhiscale.study.reporting import heat as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.thermal.levels import date_of

# A regression forest's answer is as dear as deriving this many values.
VALUES_PER_CELL = 100
MEIHEKOU = (
    "Zhang, Liu and Wen (2021), doi:10.1007/s11769-021-1215-7: heat from landscape pattern, MC-RFR."
)


class Offer(NamedTuple):
    """What later steps know of a heat model."""

    brief: Brief
    path: Path
    cover_step: str | None
    # As the study states it.
    period: str | None
    # Whether its layers can be read while planning.
    is_readable: bool


class HeatModelStep(ReadsFiles, Fitting, Step):
    """Temperature predicted from land cover, with its errors, intervals and drivers."""

    do = "heat-model"
    algorithm_version = 2
    cites = ("Breiman (2001): random forests.", MEIHEKOU)

    temperature: TemperatureStep
    units: TemperatureUnits = None
    cover: str | None = Field(None, description="A step of classes, which enter as shares.")
    shares: list[str] = Field([], description="In its place, steps such as tree and roof cover.")
    layers: list[str] = Field([], description="Steps with other predictors.")
    strata: str | None = Field(None, description="One of those to stratify by, if not the cover.")

    def inputs(self) -> Sequence[str]:
        return [self.temperature, *filter(None, [self.cover]), *self.shares, *self.layers]

    def plan(self, context: Context) -> Plan:
        name = self.temperature
        overlap_of(context.layer(name).grid, context.grid, name)
        celsius = in_celsius(
            context.layer(name), name, self.units, readable=context.is_readable(name)
        )
        if context.step(name) in map(context.step, self.inputs()[1:]):
            raise UhiscaleError(f"{name!r} is the temperature, so it cannot be a predictor too.")
        periods, reference = periods_of(celsius, self.period)
        brief = Brief(
            context.grid,
            context.clipped(align(periods, context.grid)),
            reference,
            context.cover(self.cover) if self.cover else None,
            {own: context.layer(own) for own in self.shares},
            {own: context.layer(own) for own in self.layers},
            self.strata and choose(self.strata, self.layers, "layer"),
            self.names,
            self.recipe,
        )
        grid = self.recipe.predictors.checked_grid(brief.cover, context.grid)
        cover = self.cover and context.step(self.cover)
        is_readable = context.is_readable(*self.inputs()[1:])
        if is_readable:
            brief.ground  # noqa: B018 (making it checks the layers)
        offer = Offer(
            brief, context.output / context.name / "model.npz", cover, self.period, is_readable
        )
        return Plan(
            context.stored(PREDICTED, grid).select([0]),
            findings=Findings(
                summary=[f"The reference period is {date_of(periods.bands[reference])}."]
                * (len(periods.bands) > 1)
            ),
            work=partial(self._work, context, brief),
            written=PREDICTED * (grid == context.grid),
            values_per_cell=VALUES_PER_CELL,
            makes=reporting.MODEL_FILES,
            detail=offer,
        )

    def _work(self, context: Context, brief: Brief, results: Results) -> None:
        fit, seen = brief.fit()
        save_model(fit.fitted.as_one(), results.path("model.npz"))
        predicted: Layer = Predicted(brief.features, fit.fitted)
        if self.grid:
            # A coarse cell is mapped if any part of it is inside the outline.
            inside = context.clipped(Constant(context.grid, 1))
            predicted = Masked(predicted, align(inside, predicted.grid, "average"))
        stored = results.store(predicted if self.grid else context.clipped(predicted), "map")
        reporting.write_model(brief, fit, seen, stored, results)


class HeatCompare(Comparing, Step):
    """MC-RFR, a plain forest and linear regression, on a heat model's predictors."""

    do = "heat-compare"
    cites = (MEIHEKOU,)

    model: str = Field(description="A `heat-model` step.")

    def inputs(self) -> Sequence[str]:
        return [self.model]

    def plan(self, context: Context) -> Plan:
        brief = context.detail(self.model, Offer, "heat-model").brief

        def work(results: Results) -> None:
            protocols = list(dict.fromkeys(["blocks", *self.protocols]))
            reporting.write_comparison(self.compare(brief, protocols), results)

        return Plan(
            None, work=work, values_per_cell=VALUES_PER_CELL, makes=reporting.COMPARISON_FILES
        )
