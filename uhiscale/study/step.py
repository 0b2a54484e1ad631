"""What a kind of step is: its settings, and how it plans its work."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import Crs, Settings
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.align import align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.store import StoredLayer
from uhiscale.report.findings import Findings
from uhiscale.sources.polygons import Clipped
from uhiscale.study.area import Area
from uhiscale.study.results import Results, store_path


@dataclass
class Plan:
    """A step after everything checkable has been checked, and before any compute."""

    # What other steps read. It may lie in a store that `work` has yet to write.
    layer: Layer
    files: Sequence[Path] = ()
    findings: Findings = field(default_factory=Findings)
    work: Callable[[Results], None] | None = None
    # For sizing the work: the bands that it writes, and the values that it handles in each cell.
    written: Sequence[Band] = ()
    values_per_cell: int = 0
    # What it writes in its own folder besides its store.
    makes: Sequence[str] = ()


@dataclass
class Context:
    """What a step may know while it plans."""

    name: str
    area: Area
    output: Path
    # Of the steps that it names.
    layers: Mapping[str, Layer]
    # Those of them that cannot be read until some work is done.
    unwritten: Sequence[str]

    @property
    def grid(self) -> GeoBox:
        return self.area.grid

    def layer(self, name: str) -> Layer:
        """Another step's layer, on its own grid."""
        return self.layers[choose(name, self.layers, "step")]

    def aligned(self, name: str) -> Layer:
        return align(self.layer(name), self.grid)

    def with_legend(self, name: str) -> Layer:
        layer = self.layer(name)
        if not layer.bands[0].legend and choose(name, self.layers, "step") in self.unwritten:
            raise UhiscaleError(
                f"The classes of {name!r} are not known yet. List them in `classes`."
            )
        return with_legend(layer, self.grid)

    def clipped(self, layer: Layer) -> Layer:
        """A layer on the grid, blank beyond the study's outline."""
        return layer if self.area.outline is None else Clipped(layer, self.area.outline)

    def stored(self, bands: Sequence[Band]) -> Layer:
        """What this step's store will hold."""
        return StoredLayer(store_path(self.output, self.name), self.grid, bands)


class Step(Settings, ABC):
    """A kind of step. Its docstring and field descriptions are its reference page."""

    do: ClassVar[str]
    # Raised when the same settings and inputs would give another result.
    algorithm_version: ClassVar[int] = 1

    def inputs(self) -> Sequence[str]:
        """The steps that this one reads."""
        return ()

    def own_grids(self) -> Sequence[GeoBox]:
        """The grids of its files, if it reads rasters."""
        return ()

    @abstractmethod
    def plan(self, context: Context) -> Plan: ...


class ReadsFiles(Settings):
    crs: Crs | None = Field(None, description="The CRS of a file that has none.")


class LayerStep(Step):
    """A step that only provides a layer, which is computed where it is read."""

    save: bool = Field(False, description="Also write the layer, on the study's grid.")

    @abstractmethod
    def plan_layer(self, context: Context) -> Plan: ...

    def plan(self, context: Context) -> Plan:
        plan = self.plan_layer(context)
        if self.save:
            layer = align(plan.layer, context.grid)
            plan.written, plan.values_per_cell = layer.bands, 4 * len(layer.bands)
            plan.work = lambda results: results.maps({"": context.clipped(results.store(layer))})
        return plan
