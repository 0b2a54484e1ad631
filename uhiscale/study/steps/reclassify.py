from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from uhiscale.raster.reclassify import Others, Reclassified, Rules
from uhiscale.report.findings import Findings
from uhiscale.sources.rasters import Kind
from uhiscale.study.step import Context, LayerStep, Plan


class Reclassify(LayerStep):
    """New values for a layer's values, applied on its own grid before any resampling."""

    do = "reclassify"

    layer: str = Field(description="The step to read.")
    rules: dict[str, float | None] = Field(
        description="Like `{21: 1, 22..25: 2, 0: null}`. A range leaves out its upper end."
    )
    others: Others = Field("keep", description="What becomes of values that no rule covers.")

    kind: Kind | None = Field(None, description="`quantity` lets a mask be averaged to shares.")

    def inputs(self) -> Sequence[str]:
        return [self.layer]

    def plan_layer(self, context: Context) -> Plan:
        source, rules = context.layer(self.layer), Rules(self.rules, self.others)
        bands = [rules.band_for(band) for band in source.bands]
        if self.kind == "quantity":
            bands = [band.quantity(band.units) for band in bands]
        elif self.kind:
            bands = [replace(band, holds_classes=True) for band in bands]
        layer = Reclassified(source, rules, bands)
        summary = f"{self.layer}, reclassified by {len(self.rules)} rules."
        return Plan(layer, findings=Findings(summary=[summary]))
