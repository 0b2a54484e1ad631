"""The `grid` of a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import shapely
from affine import Affine
from odc.geo.geobox import GeoBox
from pydantic import Field, model_validator

from uhiscale.config.settings import Crs, InputPath, Length, Settings
from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import WGS84, grid_for, parse_crs, rim
from uhiscale.sources.rasters import open_source
from uhiscale.sources.vectors import VectorFile, in_cells, read_outline


class Area(NamedTuple):
    grid: GeoBox
    # Polygons in cell coordinates, beyond which maps are blank.
    outline: np.ndarray | None = None
    files: Sequence[Path] = ()


class GridSettings(Settings):
    outline: InputPath | None = Field(None, description="Polygons; maps are blank beyond them.")
    bounds: list[float] | None = Field(
        None,
        min_length=4,
        max_length=4,
        description="West, south, east, north: in degrees, or else in the grid's CRS.",
    )
    like: InputPath | None = Field(None, description="A raster whose grid to take.")
    resolution: Length | None = Field(None, description="By default, that of the first input.")
    crs: Crs | None = Field(None, description="A CRS in metres. By default, the first input's.")

    @model_validator(mode="after")
    def _one_extent(self) -> Self:
        if sum(extent is not None for extent in (self.outline, self.bounds, self.like)) > 1:
            raise UhiscaleError("A grid takes only one of `outline`, `bounds` and `like`.")
        if self.bounds and not (
            self.bounds[0] < self.bounds[2] and self.bounds[1] < self.bounds[3]
        ):
            raise UhiscaleError(f"The bounds {self.bounds} are not west, south, east, north.")
        return self

    def resolve(self, inputs: Sequence[GeoBox], file_crs: str | None) -> Area:
        """The grid, given those of the study's first raster input."""
        crs = parse_crs(self.crs) if self.crs else None
        if self.like:
            source = open_source(self.like, crs=file_crs)
            return Area(
                grid_for([source.file.grid], None, self.resolution, crs), None, source.files
            )
        if self.outline:
            file = VectorFile(self.outline, crs=file_crs)
            polygons = read_outline(file)
            x, y = shapely.get_coordinates(polygons).T
            grid = grid_for(inputs, ((x, y), file.crs), self.resolution, crs)
            return Area(grid, in_cells(polygons, file.crs, grid), file.files)
        if self.bounds:
            west, south, east, north = self.bounds
            in_degrees = max(abs(west), abs(east)) <= 360 and max(abs(south), abs(north)) <= 90
            own = WGS84 if in_degrees else crs or (inputs[0].crs if inputs else WGS84)
            box = GeoBox((1, 1), Affine(east - west, 0, west, 0, south - north, north), own)
            return Area(grid_for(inputs, (rim(box), own), self.resolution, crs))
        if not inputs:
            raise UhiscaleError(
                "With no raster input, a study needs a `grid` with `bounds`, `outline` or `like`."
            )
        return Area(grid_for(inputs, None, self.resolution, crs))
