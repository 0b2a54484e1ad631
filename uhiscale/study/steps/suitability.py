from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from uhiscale.config.landchange import Ensembles
from uhiscale.config.settings import InputPath
from uhiscale.config.shared import FileLayer, ZoneField
from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import cross
from uhiscale.landchange.drivers import Drivers
from uhiscale.landchange.outlook import checked_legend
from uhiscale.landchange.suitability import (
    Target,
    checked_zones,
    fit_suitability,
    suitability_band,
    targets_in,
)
from uhiscale.raster.layer import Category, Layer
from uhiscale.raster.legends import place_of
from uhiscale.raster.shelf import Kept, Shelf
from uhiscale.sources.zones import open_zones
from uhiscale.study.reporting.land_change import MODEL_FILES, write_models
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.steps.covers import cover_of, legend_ahead

# A member's probability is as dear as deriving this many values.
_VALUES_PER_MEMBER = 20
_MOST_PICTURED = 8


class Suitability(Ensembles, ReadsFiles, Step):
    """The probability of a class, or of a change to it, from an ensemble of models of drivers."""

    do = "suitability"
    cites = ("Marmion and others (2009): consensus methods.", "Friedman (1991): MARS.")

    cover: str = Field(description="The step that gives the classes.")
    drivers: list[str] = Field(min_length=1, description="The steps whose bands explain them.")
    classes: list[str] = Field(
        [], description="By code or name. By default, all with enough cells."
    )
    before: str | None = Field(None, description="An earlier map, to model what each class gained.")
    sources: list[str] = Field([], description="With `before`, the classes that it gained from.")
    zones: InputPath | None = Field(
        None, description="Each also gets models and scores of its own."
    )
    zone_field: ZoneField = None
    zone_layer: FileLayer = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.sources and not self.before:
            raise UhiscaleError("`sources` needs `before`.")
        if self.cover in self.drivers:
            raise UhiscaleError(f"{self.cover} is what is to be explained, so it is no driver.")
        return self

    def inputs(self) -> Sequence[str]:
        return [*self._maps, *self.drivers]

    @property
    def _maps(self) -> list[str]:
        return [self.before, self.cover] if self.before else [self.cover]

    def plan(self, context: Context) -> Plan:
        covers, zones = [cover_of(context, own) for own in self._maps], None
        if self.zones:
            zones = open_zones(self.zones, context.grid, self.zone_field, self.zone_layer, self.crs)
            checked_zones(zones)
        known = None
        if context.is_readable(*self._maps):
            known = self._targets(covers)
            categories = [target.category for target in known]
        else:
            legend = legend_ahead(context, self._maps, self.names)
            places = dict.fromkeys(place_of(own, legend) for own in self.classes)
            categories = [legend[place] for place in places or range(len(legend))]

        def work(results: Results) -> None:
            targets = known or self._targets(covers, categories)
            drivers = Drivers.of({own: context.layer(own) for own in self.drivers}, context.grid)
            models = fit_suitability(drivers, covers[0], covers[-1], targets, self.recipe, zones)
            titles = [f"Probability: {target.title}" for target in targets][:_MOST_PICTURED]
            stored = results.store(models.map(drivers, covers[0]), "map")
            results.map_of_bands(stored, dict(enumerate(titles)))
            if contrast := models.contrast(drivers, covers[0]):
                kept = Kept(contrast, Shelf(results.scratch / "contrast"), "contrast")
                title = f"The best model less the worst: {contrast.bands[0].name}"
                results.maps({"contrast": kept}, [title])
            write_models(models, results, in_detail=True)

        stored = context.stored(list(map(suitability_band, categories)))
        return Plan(
            stored,
            zones.files if zones else (),
            work=work,
            written=stored.bands,
            values_per_cell=_VALUES_PER_MEMBER * len(self.members) * len(categories),
            makes=["contrast.tif", *MODEL_FILES],
        )

    def _targets(self, covers: list[Layer], planned: Sequence[Category] = ()) -> list[Target]:
        """Each class that was `planned` before the maps were made keeps its band."""
        crossing = cross(covers)
        legend = checked_legend(crossing, len(covers), self.names)
        legend = tuple(sorted({own.code: own for own in (*planned, *legend)}.values()))
        classes = [str(own.code) for own in planned] or self.classes
        wanted, sources = ([place_of(w, legend) for w in own] for own in (classes, self.sources))
        return targets_in(crossing, legend, wanted, sources, bool(planned) and not self.classes)
