"""Building footprints as mean height, cover and count per cell."""

import math
from typing import Literal

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band
from uhiscale.raster.windows import Window
from uhiscale.sources.attributes import FOOT, numbers
from uhiscale.sources.burning import Burner, covered_totals
from uhiscale.sources.feature_index import FeatureIndex
from uhiscale.sources.vectors import POLYGONS, Features, VectorFile, simple_parts

Beyond = Literal["missing", "zero"]
STOREY_M = 3.0
_HEIGHT_FIELDS = ("height", "height_m", "building:height", "bldg_height", "measuredheight")
_STOREY_FIELDS = ("num_floors", "building:levels", "levels", "storeys", "stories", "floors")
# Farther than this outside the box around all footprints, the file says nothing.
_SURVEYED_MARGIN_M = 1000
_TALLEST_M = 1000


class Buildings(Burner):
    """Areas are exact. Where footprints overlap, the ground counts once, under the tallest.

    Height is the mean over the built area whose height is known, and 0 with no building.
    A building is counted in the cell that holds the middle of its bounds.
    """

    width = 3

    def __init__(
        self,
        file: VectorFile,
        grid: GeoBox,
        *,
        height: str | None = None,
        storeys: str | None = None,
        storey_m: float = STOREY_M,
        feet: bool = False,
        beyond: Beyond = "missing",
    ) -> None:
        self.height = file.field(height) if height else file.usual_field(_HEIGHT_FIELDS)
        self.storeys = file.field(storeys) if storeys else file.usual_field(_STOREY_FIELDS)
        self.storey_m, self.unit_m = storey_m, FOOT if feet else 1.0
        self.margin = _SURVEYED_MARGIN_M / min(cell_size(grid)) if beyond == "missing" else math.inf
        fields = [field for field in (self.height, self.storeys) if field]
        bands = [Band("height", "m"), Band("cover", "1"), Band("count", "buildings")]
        super().__init__(file, grid, bands if fields else bands[1:], fields)

    def values(self, features: Features, owners: np.ndarray) -> np.ndarray:
        heights = np.full(len(features.geometries), np.nan)
        if self.storeys:
            heights = _plausible(
                numbers(features.columns[self.storeys], self.storeys, self.storey_m)
            )
        if self.height:
            measured = _plausible(numbers(features.columns[self.height], self.height, self.unit_m))
            heights = np.where(np.isnan(measured), heights, measured)
        centres = shapely.bounds(features.geometries)[owners].reshape(-1, 2, 2).mean(axis=1)
        # Only the first part of a building in several parts is counted.
        centres[np.diff(owners, prepend=-1) == 0] = np.nan
        return np.column_stack([heights[owners], centres])

    def burn(self, index: FeatureIndex, chunk: Window) -> np.ndarray:
        footprints, values = index.near(chunk)
        heights, columns, rows = values.T
        pieces, owners = _without_overlaps(footprints, np.nan_to_num(heights))
        known = ~np.isnan(heights[owners])
        weights = np.column_stack([np.ones(len(pieces)), known, np.nan_to_num(heights[owners])])
        cover, known_cover, volume = covered_totals(pieces, weights, chunk)
        with np.errstate(invalid="ignore"):
            height = np.where(cover > 0, volume / known_cover, 0)
        planes = np.stack([height, np.minimum(cover, 1), _count(rows, columns, chunk)])
        left, top, right, bottom = index.total_bounds + self.margin * np.array([-1, -1, 1, 1])
        down, across = np.ogrid[chunk.slices()]
        planes[:, (down + 1 < top) | (down > bottom) | (across + 1 < left) | (across > right)] = (
            np.nan
        )
        return planes[-len(self.bands) :]


def _plausible(heights: np.ndarray) -> np.ndarray:
    """Files mark an unknown height with 0, -1 or 9999."""
    return np.where((heights > 0) & (heights < _TALLEST_M), heights, np.nan)


def _count(rows: np.ndarray, columns: np.ndarray, chunk: Window) -> np.ndarray:
    rows, columns = np.floor(rows - chunk.top), np.floor(columns - chunk.left)
    inside = (rows >= 0) & (rows < chunk.height) & (columns >= 0) & (columns < chunk.width)
    cells = (rows * chunk.width + columns)[inside].astype(int)
    return np.bincount(cells, minlength=chunk.cells).reshape(chunk.shape)


def _without_overlaps(footprints: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polygons that cover the same ground once, and the footprint that each is part of."""
    rank = np.argsort(np.argsort(heights, kind="stable"))
    lower, taller = shapely.STRtree(footprints).query(footprints)
    lower, taller = (side[rank[lower] < rank[taller]] for side in (lower, taller))
    overlap = shapely.relate_pattern(footprints[lower], footprints[taller], "2********")
    lower, taller, trimmed = lower[overlap], taller[overlap], footprints.copy()
    # Each round takes one taller neighbour away from every footprint that has any left.
    while lower.size:
        _, first = np.unique(lower, return_index=True)
        trimmed[lower[first]] = shapely.difference(trimmed[lower[first]], footprints[taller[first]])
        lower, taller = np.delete(lower, first), np.delete(taller, first)
    return simple_parts(trimmed, POLYGONS, repair=False)
