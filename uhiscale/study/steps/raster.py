from collections.abc import Sequence
from functools import cached_property

from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import InputPath
from uhiscale.config.shared import Nodata
from uhiscale.raster.align import Resampling, align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.grid import describe
from uhiscale.report.findings import Findings
from uhiscale.sources.rasters import PRODUCTS, Kind, RasterSource, open_source
from uhiscale.study.step import Context, LayerStep, Plan, ReadsFiles


class Raster(ReadsFiles, LayerStep):
    """Any raster that GDAL reads, or a uhiscale store."""

    do = "raster"

    path: InputPath = Field(description="The file.")
    product: str | None = Field(
        None, description=f"Resolves the special values of {', '.join(PRODUCTS)}."
    )
    kind: Kind | None = Field(None, description="By default, a few whole numbers are classes.")
    resampling: Resampling | None = Field(None, description="By default, by kind and cell size.")
    classes: list[int] | None = Field(None, description="The codes, to save a search for them.")
    band: str | None = Field(None, description="One band, by name or by number from 1.")
    variable: str | None = Field(None, description="The variable of a NetCDF or HDF file.")
    nodata: Nodata = None

    @cached_property
    def _source(self) -> RasterSource:
        return open_source(
            self.path,
            product=self.product,
            band=self.band,
            variable=self.variable,
            nodata=self.nodata,
            crs=self.crs,
        )

    def own_grids(self) -> Sequence[GeoBox]:
        return [self._source.file.grid]

    def plan_layer(self, context: Context) -> Plan:
        layer = self._source.layer(context.grid, self.kind, self.resampling)
        if self.classes or self.resampling == "fractions":
            layer = with_legend(layer, context.grid, self.classes)
        holds = "classes" if layer.bands[0].holds_classes else "a quantity"
        summary = f"{self.path.name} is read as {holds}: {describe(layer.grid)}."
        if self.resampling:
            layer = align(layer, context.grid, self.resampling)
        return Plan(layer, self._source.files, Findings(summary=[summary]))
