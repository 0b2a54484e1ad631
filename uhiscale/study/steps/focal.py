from collections.abc import Sequence

from pydantic import Field

from uhiscale.raster.align import align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.focal import Focal, Neighbourhood, Shape, Statistic
from uhiscale.report.findings import Findings
from uhiscale.study.settings import Length
from uhiscale.study.step import Context, LayerStep, Plan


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
        source = context.layer(self.layer)
        if self.classes:
            source = with_legend(source, context.grid, self.classes)
        elif "fraction" in self.stats:
            source = context.with_legend(self.layer)
        source = align(source, context.grid)
        window = Neighbourhood(context.grid, source.bands, self.stats, self.size, self.shape)
        rows, columns = (2 * radius + 1 for radius in window.halo)
        summary = f"The {', '.join(self.stats)} of {self.layer} over {columns} × {rows} cells."
        return Plan(Focal(source, [window]), findings=Findings(summary=[summary]))
