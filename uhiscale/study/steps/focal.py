from collections.abc import Sequence
from itertools import groupby

from pydantic import Field

from uhiscale.config.settings import Length
from uhiscale.raster.align import Fractions, align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.focal import Focal, Neighbourhood, Shape, Statistic, radius_in_cells
from uhiscale.raster.layer import Layer, Stack, as_quantities
from uhiscale.report.findings import Findings
from uhiscale.study.step import Context, LayerStep, Plan

_OF_CLASSES = ("fraction", "majority")


class FocalStep(LayerStep):
    """Statistics of the valid cells in a window around each cell. A missing cell stays missing."""

    do = "focal"

    layer: str = Field(description="The step to read.")
    stats: list[Statistic] = Field(["mean"], min_length=1, description="One band for each.")
    size: Length = Field(description="The window's full side, rounded to an odd number of cells.")
    shape: Shape = Field("square", description="Of the window.")
    classes: list[int] | None = Field(None, description="For `fraction`. By default, all.")

    def inputs(self) -> Sequence[str]:
        return [self.layer]

    def plan_layer(self, context: Context) -> Plan:
        rows, columns = (2 * radius + 1 for radius in radius_in_cells(context.grid, self.size))
        summary = f"The {', '.join(self.stats)} of {self.layer} over {columns} × {rows} cells."
        # Statistics of one source share a pass.
        runs = groupby(dict.fromkeys(self.stats), lambda name: name in _OF_CLASSES and name)
        layer = Stack([self._statistics(list(names), context) for _, names in runs])
        return Plan(layer, findings=Findings(summary=[summary]))

    def _statistics(self, names: Sequence[str], context: Context) -> Layer:
        """Finer classes count by their area, except for the majority itself."""
        source, grid = context.layer(self.layer), context.grid
        if names == ["fraction"]:
            source = (
                with_legend(source, grid, self.classes)
                if self.classes
                else context.with_legend(self.layer)
            )
            shares = [Fractions(source.select([i]), grid) for i in range(len(source.bands))]
            bands = Neighbourhood(grid, source.bands, names, self.size).bands
            return Stack([self._focal(Stack(shares), ["mean"])], bands)
        if names != ["majority"] and any(band.holds_classes for band in source.bands):
            source = align(as_quantities(source), grid, "average")
        return self._focal(align(source, grid), names)

    def _focal(self, source: Layer, names: Sequence[str]) -> Layer:
        return Focal(
            source, [Neighbourhood(source.grid, source.bands, names, self.size, self.shape)]
        )
