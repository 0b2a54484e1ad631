"""The steps that derive drivers of land change."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from uhiscale.config.settings import InputPath
from uhiscale.config.shared import FileLayer
from uhiscale.errors import UhiscaleError
from uhiscale.raster.align import align
from uhiscale.raster.distance import Distance
from uhiscale.raster.layer import Band, Layer, as_quantities
from uhiscale.raster.terrain import Measure, Terrain
from uhiscale.report.findings import Findings
from uhiscale.sources.attributes import FOOT
from uhiscale.sources.proximity import ShapeDistance
from uhiscale.sources.vectors import VectorFile
from uhiscale.study.results import Results
from uhiscale.study.step import Context, LayerStep, Plan, ReadsFiles, Step

_VALUES_PER_CELL = 10


class DistanceStep(ReadsFiles, Step):
    """Exact metres to the nearest cell of some classes, or to points, lines or polygons."""

    do = "distance"

    cover: str | None = Field(None, description="The step that gives classes or a mask.")
    classes: list[int] | None = Field(None, description="By default, any value but 0.")
    path: InputPath | None = Field(None, description="A vector file, in place of `cover`.")
    layer: FileLayer = None
    save: bool = Field(False, description="Also write a GeoTIFF.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.cover) == bool(self.path):
            raise UhiscaleError("Give either `cover`, a step, or `path`, a vector file.")
        if (self.path and self.classes) or (self.cover and self.layer):
            raise UhiscaleError("`classes` goes with `cover`, and `layer` with `path`.")
        return self

    def inputs(self) -> Sequence[str]:
        return [self.cover] if self.cover else []

    def plan(self, context: Context) -> Plan:
        files, what = [], f"any value but 0 in {self.cover}"
        if self.path:
            file = VectorFile(self.path, self.layer, self.crs)
            files, what = file.files, f"shape of {self.path.name}"
            shapes = ShapeDistance(file.read().geometries, file.crs, context.grid, str(self.path))
        elif self.classes:
            what = f"class {' or '.join(map(str, self.classes))} in {self.cover}"

        def work(results: Results) -> None:
            layer = self._to_cells(context.aligned(self.cover), what) if self.cover else shapes
            stored = results.store(layer, "measure")
            if self.save:
                results.maps({"": context.clipped(stored)}, [f"Distance to the nearest {what}"])

        stored = context.stored([Band("distance", "m")])
        findings = Findings(summary=[f"Metres to the nearest {what}."])
        return Plan(stored, files, findings, work, stored.bands, _VALUES_PER_CELL)

    def _to_cells(self, cover: Layer, what: str) -> Layer:
        distance = Distance(cover, [self.classes])
        if not all(distance.occurs):
            raise UhiscaleError(f"No cell of the grid has {what}, so there is no distance to it.")
        return distance


class TerrainStep(LayerStep):
    """Slope and aspect in degrees, by Horn's method on the study's grid."""

    do = "terrain"

    elevation: str = Field(description="The step to read.")
    measures: list[Measure] = Field(["slope"], min_length=1, description="One band for each.")
    feet: bool = Field(False, description="Elevations are in feet.")

    def inputs(self) -> Sequence[str]:
        return [self.elevation]

    def plan_layer(self, context: Context) -> Plan:
        # A few whole metres can pass for classes.
        elevation = align(as_quantities(context.layer(self.elevation)), context.grid)
        layer = Terrain(elevation, self.measures, FOOT if self.feet else 1)
        summary = f"The {', '.join(self.measures)} of {self.elevation}."
        return Plan(layer, findings=Findings(summary=[summary]))
