from collections.abc import Sequence
from functools import cached_property
from typing import Self

from odc.geo.geobox import GeoBox
from pydantic import Field, model_validator

from uhiscale.config.settings import InputPath, InputPaths
from uhiscale.config.shared import FileLayer
from uhiscale.config.transect import TransectSettings
from uhiscale.errors import UhiscaleError
from uhiscale.report.findings import Findings
from uhiscale.sources.vectors import VectorFile
from uhiscale.study.reporting import transect as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, Step
from uhiscale.transect.campaign import Campaign, CellMeans
from uhiscale.transect.cover import Cover, PolygonCover, RasterCover, route_grid
from uhiscale.transect.reading import log_files
from uhiscale.transect.survey import COVER, require_on


class Transect(TransectSettings, Step):
    """Mobile measurements, with the cover in their source areas, segments and an explorer."""

    do = "transect"
    algorithm_version = 2
    cites = (
        "Kormann and Meixner (2001): the upwind source area.",
        "Schmid (1994): the egg-shaped source area.",
        "TraVis, a tool for mobile transects: source areas, segments and their display.",
    )

    tracks: InputPaths = Field(min_length=1, description="GPX or CSV files, or folders of them.")
    cover: str | None = Field(None, description="The step that gives the classes.")
    cover_polygons: InputPath | None = Field(None, description="Or a file, read near the route.")
    cover_field: str | None = Field(None, description="Its attribute. By default, a usual name.")
    cover_layer: FileLayer = None
    layers: list[str] = Field([], description="Other steps to sample in the source areas.")

    @model_validator(mode="after")
    def _one_cover(self) -> Self:
        if bool(self.cover) == bool(self.cover_polygons):
            raise UhiscaleError("Give one of `cover`, a step, and `cover_polygons`, a file.")
        if self.cover and (self.cover_field or self.cover_layer):
            raise UhiscaleError("`cover_field` and `cover_layer` are for polygons.")
        return self

    @cached_property
    def _campaign(self) -> Campaign:
        return self.campaign(self.tracks)

    def inputs(self) -> Sequence[str]:
        return [*([self.cover] if self.cover else []), *self.layers]

    def own_grids(self) -> Sequence[GeoBox]:
        return [route_grid(self._campaign.points.places)]

    def plan(self, context: Context) -> Plan:
        campaign, files = self._campaign, log_files([*self.tracks, *self.loggers, *self.stations])
        means = CellMeans(campaign, context.grid) if campaign.values else None
        if means:
            require_on(means, campaign.points.places, "the study's grid")
        cover: Cover
        if self.cover_polygons:
            file = VectorFile(self.cover_polygons, self.cover_layer, self.crs, "`cover_layer`")
            cover, files = PolygonCover(file, self.cover_field), files + file.files
        else:
            cover = RasterCover(context.cover(str(self.cover), self.own_grids()[0]))
        layers = {name + "_layer" * (name == COVER): context.layer(name) for name in self.layers}
        request = self.request(campaign, cover, layers)

        def work(results: Results) -> None:
            reporting.publish(request.survey(), means and context.clipped(means), results)

        findings = Findings(summary=list(campaign.sentences()), warnings=list(campaign.warnings()))
        return Plan(means, files, findings, work, values_per_cell=1, makes=reporting.FILES)
