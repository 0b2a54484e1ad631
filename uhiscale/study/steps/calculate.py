from collections.abc import Sequence
from functools import cached_property

from pydantic import Field

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.formula import Calculated, Formula
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.report.findings import Findings
from uhiscale.sources.rasters import Kind
from uhiscale.study.step import Context, LayerStep, Plan


class Calculate(LayerStep):
    """Band arithmetic. A Landsat role gives one result for each of its days or periods."""

    do = "calculate"

    formula: str = Field(description="Over `step` or `step.band`, as in `nd(s.nir, s.red) * 100`.")
    units: str = Field("", description="Of the result.")
    kind: Kind = Field("quantity", description="Of the result.")

    @cached_property
    def _formula(self) -> Formula:
        return Formula(self.formula)

    def inputs(self) -> Sequence[str]:
        return [name.partition(".")[0] for name in self._formula.names]

    def plan_layer(self, context: Context) -> Plan:
        terms = {name: _term(name, context) for name in self._formula.names}
        source = Stack(list(terms.values()))
        # For each name, where each of its periods lies in the source.
        indices = iter(range(len(source.bands)))
        places = {name: {b.period: next(indices) for b in t.bands} for name, t in terms.items()}
        series = [own for own in places.values() if len(own) > 1]
        periods = [p for p in series[0] if all(p in own for own in series)] if series else [""]
        if not periods:
            raise UhiscaleError(f"The layers of {self.formula!r} have no day or period in common.")
        classes = self.kind == "classes"
        bands = [
            Band(f"{context.name} {p}".strip(), self.units, classes, (), p and context.name, p)
            for p in periods
        ]
        formulas = [
            (
                self._formula,
                {name: own.get(period, min(own.values())) for name, own in places.items()},
            )
            for period in periods
        ]
        return Plan(Calculated(source, bands, formulas), findings=Findings(summary=[self.formula]))


def _term(name: str, context: Context) -> Layer:
    step, _, part = name.partition(".")
    layer = context.aligned(step)
    keys = [band.series or band.name for band in layer.bands]
    if part:
        key = choose(part, dict.fromkeys(keys), f"band in {step} named")
        return layer.select([index for index, own in enumerate(keys) if own == key])
    if len(set(keys)) > 1:
        raise UhiscaleError(
            f"{step} has several bands. Name one, as in {step}.{keys[0].replace(' ', '_')}."
        )
    return layer
