from collections.abc import Sequence
from functools import cached_property, partial

from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import InputPath
from uhiscale.config.shared import Nodata
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.comparison import SIMILARITY_BAND
from uhiscale.lcz.exchange import Recoded
from uhiscale.raster.align import align
from uhiscale.sources.rasters import RasterSource, open_source
from uhiscale.study.reporting.lcz_agreement import FILES, write_agreement
from uhiscale.study.step import Context, Plan, ReadsFiles, Step
from uhiscale.study.steps.lcz_bases import MapsLcz


class LczMap(ReadsFiles, MapsLcz, Step):
    """An existing LCZ map, such as the LCZ Generator's or the global one, on the study's grid."""

    do = "lcz-map"

    path: InputPath = Field(description="A raster of the codes 1-17, or 101-107 for A-G.")
    band: str | None = Field(None, description="By name or by number from 1; by default the first.")
    nodata: Nodata = None

    @cached_property
    def _source(self) -> RasterSource:
        return open_source(self.path, band=self.band, nodata=self.nodata, crs=self.crs)

    def own_grids(self) -> Sequence[GeoBox]:
        return [self._source.file.grid]

    def plan(self, context: Context) -> Plan:
        recoded = Recoded(self._source.file, str(self.path))
        recoded.check(context.grid)
        work = partial(self.write_map, context.clipped(align(recoded, context.grid)))
        plan = Plan(None, self._source.files, work=work, values_per_cell=4)
        return self.with_map(plan, context, has_confidence=False)


class LczCompare(Step):
    """How two LCZ maps agree: overall, by class, and as a map of how alike their classes are."""

    do = "lcz-compare"

    maps: list[str] = Field(min_length=2, max_length=2, description="The steps that hold them.")

    def inputs(self) -> Sequence[str]:
        return self.maps

    def plan(self, context: Context) -> Plan:
        if len(context.layers) < 2:
            raise UhiscaleError("`maps` names the same step twice.")
        recoded = [Recoded(layer, name) for name, layer in context.layers.items()]
        for own in recoded:
            if context.is_readable(own.name):
                own.check(context.grid)
        first, second = (context.clipped(align(own, context.grid)) for own in recoded)
        work = partial(write_agreement, list(context.layers), first, second)
        stored = context.stored([SIMILARITY_BAND])
        return Plan(stored, work=work, written=stored.bands, values_per_cell=4, makes=FILES)
