"""Heat models and edits, as steps and Python functions take them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from odc.geo.geobox import GeoBox
from pydantic import BeforeValidator, Field, model_validator

from uhiscale.config.settings import InputPath, Length, LengthOrNone, Settings
from uhiscale.config.shared import Block, FileLayer, Seed, ZoneField
from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.brief import Brief, Recipe
from uhiscale.heat.comparison import Comparison, compare_models
from uhiscale.heat.edits import Edit
from uhiscale.heat.predictors import NEIGHBOURHOODS_M, PAPER_METRICS, Predictors
from uhiscale.heat.sampling import FEWEST_CELLS
from uhiscale.learn.classifiers import MOST_TREES
from uhiscale.learn.regression import Kind, Regressor
from uhiscale.learn.samples import MOST_SAMPLES
from uhiscale.raster.grid import describe
from uhiscale.sources.vectors import POLYGONS, VectorFile, in_cells, simple_parts
from uhiscale.sources.zones import named_shapes

Protocol = Literal["blocks", "paper"]


class Fitting(Settings):
    names: dict[int, str] = Field({}, description="Of the cover's classes, like `{3: forest}`.")
    period: str | None = Field(None, description="Of the temperature. By default, its last.")
    neighbourhoods: list[Length] = Field(
        list(NEIGHBOURHOODS_M), description="Windows for each predictor's mean and deviation."
    )
    grid: Length | None = Field(None, description="Use landscape metrics on a grid, as `2km`.")
    window: Length | None = Field(None, description="Use landscape metrics in a moving window.")
    metrics: list[str] = Field(list(PAPER_METRICS), min_length=1, description="For either.")
    model: Kind | None = Field(None, description="By default the first, or `mc-rfr` for metrics.")
    trees: int | None = Field(
        None, ge=1, le=MOST_TREES, description="By default 50, or 500 on a `grid`."
    )
    cells: int = Field(24_000, ge=FEWEST_CELLS, le=MOST_SAMPLES, description="The most to sample.")
    block: Block = None
    gap: LengthOrNone = Field(100, description="Cells this near a test cell do not train.")
    protocols: list[Protocol] = Field(["blocks"], description="Scores by block are always given.")
    interval: float = Field(90, ge=50, le=99, description="The % of ground that it should hold.")
    seed: Seed = Field(0, description="For the sample, the blocks and the trees.")

    @property
    def recipe(self) -> Recipe:
        predictors = Predictors(self.neighbourhoods, self.grid, self.window, self.metrics)
        kind = self.model or ("mc-rfr" if predictors.is_pattern else "trend-forest")
        # A grid has few cells, and each is a mean. Single cells are noisy, so leaves are larger.
        regressor = (
            Regressor(kind, self.trees or 500)
            if self.grid
            else Regressor(kind, self.trees or 50, 20)
        )
        rest = self.interval / 100, "paper" in self.protocols, self.seed
        return Recipe(predictors, regressor, self.cells, self.block, self.gap, *rest)


class Comparing(Settings):
    repeats: int = Field(50, ge=1, le=1000, description="Of the split.")
    trees: int = Field(500, ge=1, le=MOST_TREES, description="In each forest.")
    cells: int = Field(2000, ge=FEWEST_CELLS, le=100_000, description="The most to sample.")
    protocols: list[Protocol] = Field(
        ["blocks"], description="The paper's tests on 30 random cells."
    )
    seed: Seed = Field(0, description="For the splits and the trees.")

    def compare(self, brief: Brief, protocols: Sequence[str]) -> Comparison:
        seen, drivers = brief.observe(self.cells), brief.recipe.predictors.drivers(brief.ground)
        return compare_models(seen, drivers, protocols, self.repeats, self.trees, self.seed)


def _percentages(given: Any) -> Any:
    if not isinstance(given, Mapping):
        raise UhiscaleError(f"Give percentages by class, like {{trees: 20}}, not {given!r}.")
    return {str(name): str(own).strip().removesuffix("%") for name, own in given.items()}


def _class_or_percentages(given: Any) -> Any:
    return _percentages({given: 100} if isinstance(given, str | int) else given)


Points = Annotated[float, Field(ge=-100, le=100)]
Share = Annotated[float, Field(ge=0, le=100)]


class EditSettings(Settings):
    where: InputPath | None = Field(None, description="Polygons. By default, everywhere.")
    only: list[str] = Field([], description="The names of those to edit. By default, all.")
    zone_field: ZoneField = None
    zone_layer: FileLayer = None
    becomes: Annotated[dict[str, Share], BeforeValidator(_class_or_percentages)] = Field(
        {}, description="A class, or percentages like `{grass: 60, trees: 40}`."
    )
    add: Annotated[dict[str, Points], BeforeValidator(_percentages)] = Field(
        {}, description="Percentage points, like `{trees: 20}`. They may be negative."
    )
    instead_of: list[str] = Field([], description="What gives way. By default, all but water.")
    set: dict[str, Annotated[float | str, Field(union_mode="left_to_right")]] = Field(
        {}, description="New values or classes of other layers, like `{roads: 0}`."
    )

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.becomes and self.add) or not (self.becomes or self.add or self.set):
            raise UhiscaleError("An edit needs `becomes` or `add`, but not both, or else `set`.")
        if (self.only and not self.where) or (self.instead_of and not self.add):
            raise UhiscaleError("In an edit, `only` needs `where`, and `instead_of` needs `add`.")
        return self

    def on(self, grid: GeoBox, crs: object) -> tuple[Edit, list[Path]]:
        """The edit, and the files that it reads."""
        becomes, add = (
            {name: n / 100 for name, n in own.items()} for own in (self.becomes, self.add)
        )
        if not self.where:
            return Edit(None, becomes, add, self.instead_of, self.set), []
        file = VectorFile(self.where, self.zone_layer, crs, "`zone_layer`")
        names, shapes = named_shapes(file, self.zone_field)
        if self.only:
            # A district that comes in several features is edited in all of them.
            plain = [re.sub(r" #\d+$", "", own) for own in names.astype(str)]
            known = dict.fromkeys([*plain, *names.astype(str).tolist()])
            chosen = [choose(own, known, f"polygon in {file.path.name} named") for own in self.only]
            shapes = shapes[np.isin(plain, chosen) | np.isin(names.astype(str), chosen)]
        parts = simple_parts(in_cells(shapes, file.crs, grid), POLYGONS)[0]
        if not shapely.intersects(parts, shapely.box(0, 0, grid.width, grid.height)).any():
            raise UhiscaleError(f"{file.path} has no such polygon on the grid ({describe(grid)}).")
        polygons = shapely.get_parts(shapely.union_all(parts))
        return Edit(polygons, becomes, add, self.instead_of, self.set), file.files
