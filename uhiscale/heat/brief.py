"""All that defines a heat model, and what can be asked of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.edits import Edit
from uhiscale.heat.fitting import Fit, Job, fit_heat
from uhiscale.heat.ground import Ground, Layers
from uhiscale.heat.model import Change, HeatModel
from uhiscale.heat.predictors import Predictors
from uhiscale.heat.sampling import Observations, observe
from uhiscale.learn.regression import Regressor
from uhiscale.raster.align import align
from uhiscale.raster.layer import Layer
from uhiscale.thermal.composites import first_series
from uhiscale.thermal.levels import date_of


class Recipe(NamedTuple):
    predictors: Predictors
    regressor: Regressor
    cells: int
    block_m: float | None
    gap_m: float
    level: float
    as_in_paper: bool
    seed: int


@dataclass(frozen=True)
class Brief:
    grid: GeoBox
    # In °C, with a band for each period.
    temperatures: Layer
    reference: int
    cover: Layer | None
    shares: Layers
    layers: Layers
    # The name of the layer whose classes are the strata, if they are not the cover's.
    strata: str | None
    names: Mapping[int, str]
    recipe: Recipe

    def __post_init__(self) -> None:
        if self.cover and self.shares:
            raise UhiscaleError("Give either a `cover` or `shares`. Other classes go in `layers`.")
        if not (self.cover or self.shares or self.layers):
            raise UhiscaleError("A heat model needs a `cover`, `shares` or `layers`.")
        if self.strata and not self.layers[self.strata].bands[0].holds_classes:
            raise UhiscaleError(f"The strata, {self.strata}, are not classes. State their `kind`.")

    @cached_property
    def ground(self) -> Ground:
        return Ground.of(self.grid, self.cover, self.shares, self.layers, self.names)

    @property
    def observed(self) -> Layer:
        return align(self.temperatures.select([self.reference]), self.grid)

    @property
    def features(self) -> Layer:
        return self.recipe.predictors.features(self.ground)

    def observe(self, cells: int | None = None) -> Observations:
        recipe = self.recipe
        strata = self.ground.layers[self.strata] if self.strata else self.ground.cover
        return observe(
            self.observed,
            self.features,
            strata,
            needed=self.ground.essential,
            essential=recipe.predictors.essential(self.ground),
            cells=cells or recipe.cells,
            block_m=recipe.block_m,
            gap_m=recipe.gap_m,
            seed=recipe.seed,
        )

    def fit(self) -> tuple[Fit, Observations]:
        recipe, seen = self.recipe, self.observe()
        job = Job(seen, recipe.regressor, recipe.predictors.drivers(self.ground), recipe.seed)
        names = [band.name for band in self.features.bands]
        essential = recipe.predictors.essential(self.ground)
        return fit_heat(job, names, essential, recipe.level, as_in_paper=recipe.as_in_paper), seen

    def alternative(
        self, cover: Layer | None, others: Layers, edits: Sequence[Edit]
    ) -> tuple[Layer, Layer]:
        """The features before and after. Those of neighbourhoods are derived anew."""
        (before, after), features = (
            self.ground.beside(cover, others),
            self.recipe.predictors.features,
        )
        return features(before), features(after, edits)

    def change(
        self,
        fitted: HeatModel,
        cover: Layer | None,
        others: Layers,
        edits: Sequence[Edit],
        runs: Layer | None = None,
    ) -> Layer:
        """On the grid. `runs` holds other outcomes of `cover`, a band for each."""
        varied = (
            [self.alternative(runs.select([n]), others, edits)[1] for n in range(len(runs.bands))]
            if runs
            else []
        )
        has_trend = self.recipe.regressor.kind == "trend-forest"
        drivers = self.recipe.predictors.drivers(self.ground) if has_trend else []
        wide = [feature for own in drivers for feature in own.wide_features]
        change = Change(*self.alternative(cover, others, edits), fitted, varied, wide)
        return align(change, self.grid, "nearest")


def periods_of(temperature: Layer, period: str | None) -> tuple[Layer, int]:
    """One statistic through its periods, and the place of the one named, or of the last."""
    own = first_series(temperature)
    dates = list(map(date_of, own.bands))
    if len(dates) > 1 and period is None and not own.bands[0].period:
        raise UhiscaleError(
            f"The temperature has several bands. Name its `period`: {', '.join(dates)}."
        )
    return own, dates.index(choose(period, dates, "period")) if period else len(dates) - 1
