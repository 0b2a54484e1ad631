"""What a kind of step is: its settings, and how it plans its work."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, TypeVar

import numpy as np
import shapely
from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import Crs, Settings
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.align import align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.cover import as_cover
from uhiscale.raster.grid import in_true_cells, overlap_of, rim, shared_window
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.store import StoredLayer
from uhiscale.report.findings import Findings
from uhiscale.sources.polygons import Clipped
from uhiscale.sources.vectors import in_cells
from uhiscale.study.area import Area
from uhiscale.study.results import Results, store_path

Detail = TypeVar("Detail")


@dataclass
class Plan:
    """A step after everything checkable has been checked, and before any compute."""

    # What other steps read, if anything. It may lie in a store that `work` has yet to write.
    layer: Layer | None
    files: Sequence[Path] = ()
    findings: Findings = field(default_factory=Findings)
    work: Callable[[Results], None] | None = None
    # For sizing the work: the bands that it writes, and the values that it handles in each cell.
    written: Sequence[Band] = ()
    values_per_cell: int = 0
    # What it writes in its own folder besides its store.
    makes: Sequence[str] = ()
    # What it offers to later steps besides its layer.
    detail: object = None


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
    details: Mapping[str, object]
    # The steps that each step of the study reads.
    reads: Mapping[str, Sequence[str]]

    @property
    def grid(self) -> GeoBox:
        return self.area.grid

    def step(self, name: str) -> str:
        """The name of one of its inputs, as the study spells it."""
        return choose(name, self.layers, "step")

    def layer(self, name: str) -> Layer:
        """Another step's layer, on its own grid."""
        return self.layers[self.step(name)]

    def cover(self, name: str, near: GeoBox | None = None) -> Layer:
        """The same, checked to be land cover on the grid, or `near` another."""
        layer = self.layer(name)
        within = overlap_of(layer.grid, self.grid if near is None else near, name)
        return as_cover(layer, name, within if self.is_readable(name) else None)

    def detail(self, name: str, kind: type[Detail], do: str) -> Detail:
        """What a step offers besides its layer, if it is of the kind `do`."""
        if not isinstance(found := self.details[self.step(name)], kind):
            raise UhiscaleError(f"{name!r} must be a `{do}` step.")
        return found

    def aligned(self, name: str) -> Layer:
        return align(self.layer(name), self.grid)

    def is_readable(self, *names: str) -> bool:
        """Whether the layers of some steps can be read while planning."""
        return not any(self.step(name) in self.unwritten for name in names)

    def on_own_lattice(self, layer: Layer) -> Layer:
        """A layer within the study's area, in its own cells if they are in true metres."""
        if layer.grid == self.grid:
            return self.clipped(layer)
        # A majority would favour large classes, and count a cell that is barely covered in full.
        grid = in_true_cells(layer.grid, (rim(self.grid), self.grid.crs))
        grid = grid[shared_window(grid, layer.grid).slices()]
        outline = self.area.outline
        if outline is None:
            outline = np.array([shapely.box(0, 0, self.grid.width, self.grid.height)])
        placed = shapely.transform(
            outline, lambda cells: np.column_stack(self.grid.affine @ tuple(cells.T))
        )
        return Clipped(align(layer, grid, "nearest"), in_cells(placed, self.grid.crs, grid))

    def with_legend(self, name: str) -> Layer:
        layer = self.layer(name)
        if not layer.bands[0].legend and not self.is_readable(name):
            raise UhiscaleError(
                f"The classes of {name!r} are not known yet. List them in `classes`."
            )
        return with_legend(layer, self.grid)

    def clipped(self, layer: Layer) -> Layer:
        """A layer on the grid, blank beyond the study's outline."""
        return layer if self.area.outline is None else Clipped(layer, self.area.outline)

    def stored(self, bands: Sequence[Band], grid: GeoBox | None = None) -> Layer:
        """What this step's store will hold."""
        return StoredLayer(store_path(self.output, self.name), grid or self.grid, bands)


class Step(Settings, ABC):
    """A kind of step. Its docstring and field descriptions are its reference page."""

    do: ClassVar[str]
    # Raised when the same settings and inputs would give another result.
    algorithm_version: ClassVar[int] = 1
    # The publications behind its method and data, for the report.
    cites: ClassVar[Sequence[str]] = ()

    def chosen(self) -> dict[str, str]:
        """The settings that the study gives, for a reader. Files go by name, not by path."""
        given = self.model_dump(exclude_unset=True)
        return {name: textwrap.shorten(_in_words(value), 300) for name, value in given.items()}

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
        if self.save and plan.layer:
            layer = align(plan.layer, context.grid)
            plan.written, plan.values_per_cell = layer.bands, 4 * len(layer.bands)
            plan.work = lambda results: results.maps({"": context.clipped(results.store(layer))})
        return plan


def _in_words(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_in_words(own)}" for name, own in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value))
    return value.name if isinstance(value, Path) else str(value)
