"""The steps that turn a vector file into a layer. Burning is slow, so they store it."""

from abc import abstractmethod

from pydantic import Field

from uhiscale.config.settings import InputPath, Length
from uhiscale.config.shared import FileLayer, ZoneField
from uhiscale.report.findings import Findings
from uhiscale.sources.buildings import STOREY_M, Beyond, Buildings
from uhiscale.sources.burning import Burner
from uhiscale.sources.lines import LineLengths, lengths_by_zone
from uhiscale.sources.polygons import PolygonValues
from uhiscale.sources.rasters import Kind
from uhiscale.sources.vectors import VectorFile
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step

# Burning a built-up cell takes about as long as deriving this many values.
_VALUES_PER_CELL = 100


class _VectorStep(ReadsFiles, Step):
    path: InputPath = Field(description="GeoPackage, shapefile, GeoJSON, GeoParquet, KML...")
    layer: FileLayer = None
    save: bool = Field(False, description="Also write a GeoTIFF.")

    @abstractmethod
    def burner(self, file: VectorFile, context: Context) -> Burner: ...

    def tables(self, burner: Burner, results: Results) -> None:
        """Write what else the step has to show."""

    def plan(self, context: Context) -> Plan:
        burner = self.burner(VectorFile(self.path, self.layer, self.crs), context)

        def work(results: Results) -> None:
            stored = results.store(burner.layer(results.scratch / "features"), "burn")
            if self.save:
                results.maps({"": context.clipped(stored)})
            self.tables(burner, results)

        names = ", ".join(band.name for band in burner.bands)
        source = f", from {' and '.join(burner.fields)}" if burner.fields else ""
        findings = Findings(summary=[f"{self.path.name} gives {names}{source}."])
        layer = context.stored(burner.bands)
        return Plan(layer, burner.file.files, findings, work, burner.bands, _VALUES_PER_CELL)


class BuildingsStep(_VectorStep):
    """Footprints as mean `height` (m), `cover` (0 to 1) and `count` in each cell."""

    do = "buildings"

    height: str | None = Field(None, description="The attribute. By default, a usual name.")
    storeys: str | None = Field(None, description="The attribute used where height is missing.")
    storey_m: Length = Field(STOREY_M, description="The height of a storey.")
    feet: bool = Field(False, description="Heights are in feet.")
    beyond: Beyond = Field("missing", description="Cells over 1 km outside all footprints' bounds.")

    def burner(self, file: VectorFile, context: Context) -> Burner:
        settings = self.model_dump(include={"height", "storeys", "storey_m", "feet", "beyond"})
        return Buildings(file, context.grid, **settings)


class Polygons(_VectorStep):
    """An attribute of polygons: a quantity's mean by area, or the class at each cell's centre."""

    do = "polygons"

    field: str = Field(description="The attribute.")
    kind: Kind | None = Field(None, description="By default, text or a few codes are classes.")

    def burner(self, file: VectorFile, context: Context) -> Burner:
        return PolygonValues(file, context.grid, self.field, self.kind)


class Lines(_VectorStep):
    """Metres of line in each cell, and in each zone."""

    do = "lines"

    zones: InputPath | None = Field(None, description="Polygons for the table `zones.csv`.")
    zone_field: ZoneField = None
    zone_layer: FileLayer = None

    def burner(self, file: VectorFile, context: Context) -> Burner:
        return LineLengths(file, context.grid)

    def plan(self, context: Context) -> Plan:
        plan = super().plan(context)
        if self.zones:
            zones = VectorFile(self.zones, self.zone_layer, self.crs, "`zone_layer`")
            if self.zone_field:
                zones.field(self.zone_field)
            plan.files, plan.makes = [*plan.files, *zones.files], ["zones.csv"]
        return plan

    def tables(self, burner: Burner, results: Results) -> None:
        if self.zones:
            zones = VectorFile(self.zones, self.zone_layer, self.crs, "`zone_layer`")
            columns = lengths_by_zone(burner.file, zones, burner.grid, self.zone_field)
            results.table("zones", "Length by zone", columns, style="bars")
