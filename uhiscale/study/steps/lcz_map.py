from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import InputPath
from uhiscale.config.shared import Nodata
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.assessment import class_columns, matrix_table
from uhiscale.lcz.comparison import SIMILARITY_BAND, Similarity, cross_tabulate
from uhiscale.lcz.exchange import Recoded
from uhiscale.lcz.legend import LEGEND
from uhiscale.lcz.scores import accuracies
from uhiscale.raster.align import align
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer
from uhiscale.sources.rasters import RasterSource, open_source
from uhiscale.study.reporting.lcz_factsheet import MEASURES
from uhiscale.study.reporting.lcz_maps import colours
from uhiscale.study.results import Results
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
        work = partial(self._work, list(context.layers), first, second)
        files = ("agreement.csv", "classes.csv", "confusion.csv")
        return Plan(
            context.stored([SIMILARITY_BAND]),
            (),
            work=work,
            written=[SIMILARITY_BAND],
            values_per_cell=4,
            makes=files,
        )

    def _work(self, names: list[str], first: Layer, second: Layer, results: Results) -> None:
        confusion, km2 = cross_tabulate(first, second), cell_km2(first.grid)
        results.maps(
            {"": results.store(Similarity(first, second))}, ["How alike the two classes are"]
        )
        scores = accuracies(confusion) | {"kappa": confusion.kappa}
        results.findings.summary.append(
            f"{names[0]} and {names[1]} give the same class to {scores['OA']:.0%} of the "
            f"{confusion.cells.sum() * km2:,.1f} km² that both map."
        )
        if (differing := np.triu(confusion.cells + confusion.cells.T, 1)).any():
            pair = confusion.classes[list(np.unravel_index(differing.argmax(), differing.shape))]
            results.findings.summary.append(
                f"They differ most between {' and '.join(LEGEND[code - 1].name for code in pair)}, "
                f"on {differing.max() * km2:,.1f} km²."
            )
        table = {"score": list(scores), "value": list(scores.values())}
        results.table("agreement", "Agreement", table, note=MEASURES.replace("are right", "agree"))
        codes = confusion.classes.tolist()
        areas = {
            f"{name}_km2": (confusion.cells.sum(axis=axis) * km2).tolist()
            for name, axis in zip(names, (1, 0), strict=True)
        }
        by_class = {**class_columns(codes), **areas, "f1": confusion.f1.tolist()}
        results.table("classes", "By class", by_class, style="bars", colours=colours(codes))
        title = f"Cells by their class in {names[0]} (rows) and in {names[1]}"
        results.table(
            "confusion",
            title,
            matrix_table(confusion, "first"),
            style="matrix",
            colours=colours(codes),
        )
