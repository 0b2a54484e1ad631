import math
from collections.abc import Sequence
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from uhiscale.config.settings import Length
from uhiscale.config.shared import FileLayer, ZoneField, ZonesFile
from uhiscale.errors import UhiscaleError
from uhiscale.kernels.patches import MOMENTS
from uhiscale.landscape.cover import joins_corners
from uhiscale.landscape.formulas import BOTH, METRICS, Level, metric_names
from uhiscale.landscape.grid import GridMetrics
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.windows import WindowMetrics
from uhiscale.raster.classes import count_classes
from uhiscale.raster.cover import likely_fill
from uhiscale.raster.focal import Shape
from uhiscale.raster.grid import describe
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import codes_of
from uhiscale.report.findings import Findings
from uhiscale.sources.zones import Zones, open_zones
from uhiscale.study.reporting import landscape as reporting
from uhiscale.study.results import Results
from uhiscale.study.step import Context, Plan, ReadsFiles, Step

# The Meihekou study's metrics, and the usual diversity.
_WINDOW_METRICS = ("SHDI", "SHEI", "ED", "LPI", "DIVISION", "PLAND")
# As dear as deriving so many values for each cell.
_TABLE_COST, _WINDOW_COST = 25, 50


class Metrics(ReadsFiles, Step):
    """Landscape metrics of the whole cover, of zones, of a grid or of a moving window."""

    do = "metrics"
    cites = ("McGarigal, Cushman and Ene (2012): FRAGSTATS, whose definitions the metrics follow.",)

    cover: str = Field(description="The step that gives the classes.")
    metrics: list[str] | None = Field(None, description="See [the list](landscape.md#metrics).")
    level: list[Level] | None = Field(
        None, min_length=1, description="By default, both; in windows, the first."
    )
    neighbours: int = Field(8, description="The cells that join a patch: 4 or 8.")
    zones: ZonesFile = None
    zone_field: ZoneField = None
    zone_layer: FileLayer = None
    patches: bool = Field(True, description="For the whole or zones, write `patches.csv`.")
    grid: Length | None = Field(None, description="The side of a grid cell.")
    window: Length | None = Field(None, description="The full side of a moving window.")
    shape: Shape = Field("square", description="Of the window.")
    stride: Length | None = Field(None, description="The distance between windows.")
    classes: list[int] | None = Field(None, description="To map. By default, all that occur.")

    @model_validator(mode="after")
    def _one_scope(self) -> Self:
        if sum(map(bool, (self.zones, self.grid, self.window))) > 1:
            raise UhiscaleError("Give only one of `zones`, `grid` and `window`.")
        self.require(stride="window", shape="window", zone_field="zones", zone_layer="zones")
        if self.classes and not (self.grid or self.window):
            raise UhiscaleError("`classes` chooses maps of a `grid` or `window`. Tables have all.")
        joins_corners(self.neighbours)
        return self

    def inputs(self) -> Sequence[str]:
        return [self.cover]

    def plan(self, context: Context) -> Plan:
        source, is_ready = context.layer(self.cover), context.is_readable(self.cover)
        cover = context.on_own_lattice(context.cover(self.cover))
        summary = f"{self.cover} is measured on {describe(cover.grid)}"
        plan = (
            self._plan_map(context, cover, is_ready)
            if self.grid or self.window
            else self._plan_tables(cover)
        )
        plan.findings.summary.append(f"{summary}. Patches join by {self.neighbours} neighbours.")
        if is_ready and (code := likely_fill(source)) is not None:
            plan.findings.warnings.append(
                f"Class {code} fills the corners of {self.cover}, and counts as land. "
                f"If it is fill, say so with `nodata: {code}` or --nodata {code}."
            )
        plan.values_per_cell = math.ceil(
            plan.values_per_cell * cover.extent.cells / math.prod(context.grid.shape)
        )
        return plan

    def _plan_tables(self, cover: Layer) -> Plan:
        levels = self.level or BOTH
        names, zones = metric_names(self.metrics, levels), None
        if self.zones:
            zones = open_zones(self.zones, cover.grid, self.zone_field, self.zone_layer, self.crs)
        work = partial(self._tables, cover, names, levels, zones)
        files = zones.files if zones else []
        return Plan(
            cover,
            files,
            work=work,
            written=cover.bands,
            values_per_cell=_TABLE_COST,
            makes=reporting.FILES,
        )

    def _tables(
        self,
        cover: Layer,
        names: list[str],
        levels: Sequence[Level],
        zones: Zones | None,
        results: Results,
    ) -> None:
        measured = reporting.measure(
            cover, names, joins_corners(self.neighbours), zones, self.patches, results
        )
        reporting.write_tables(measured, names, levels, cover, results)
        if zones:
            reporting.write_zones(measured, names, levels, zones, results)
        else:
            results.maps({"": cover}, ["Land cover, as measured"])

    def _plan_map(self, context: Context, cover: Layer, is_ready: bool) -> Plan:
        levels = self.level or (BOTH if self.grid else BOTH[:1])
        if self.metrics:
            names = metric_names(self.metrics, BOTH)
        elif self.grid:
            names = [name for name in metric_names(None, levels) if METRICS[name].sums <= MOMENTS]
        else:
            names = [name for name in _WINDOW_METRICS if set(METRICS[name].levels) & set(levels)]

        def classes() -> Sequence[int]:
            known = codes_of(cover.bands[0].legend)
            if not (self.classes or is_ready or known):
                raise UhiscaleError(
                    f"The classes of {self.cover!r} are not known yet. List `classes`."
                )
            return self.classes or (list(count_classes(cover)) if is_ready else known)

        outputs, diagonal = Outputs.of(names, levels, classes), joins_corners(self.neighbours)
        layer: WindowMetrics | GridMetrics
        if self.window:
            layer = WindowMetrics(cover, self.window, outputs, diagonal, self.shape, self.stride)
        else:
            layer = GridMetrics(cover, self.grid or 0, outputs, diagonal)

        def work(results: Results) -> None:
            stored = results.store(layer, "measure")
            reporting.write_maps(stored, outputs, results)
            if self.grid:
                reporting.write_grid_tables(stored, outputs, results)
            else:
                measured = reporting.measure(cover, names, diagonal, None, False, results)
                reporting.write_tables(measured, names, BOTH, cover, results)

        stored = context.stored(layer.bands, layer.grid)
        cost, written = (_WINDOW_COST, layer.bands) if self.window else (_TABLE_COST, ())
        findings = Findings(summary=[f"The landscapes are {layer.describe()}."])
        return Plan(
            stored,
            findings=findings,
            work=work,
            written=written,
            values_per_cell=cost,
            makes=reporting.FILES,
        )
