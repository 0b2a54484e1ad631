"""Exact distance to points, lines and polygons, also to those beyond the grid."""

import numpy as np
import shapely
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.distance import segment_distances
from uhiscale.raster.grid import cell_size, describe
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.burning import at_centres
from uhiscale.sources.feature_index import meets
from uhiscale.sources.vectors import LINES, POLYGONS, check_vertices, in_cells, simple_parts

MOST_MEASURED_VERTICES = 20_000_000
# Shapes that are all farther off than this lie in another place, or have the wrong CRS.
_FARTHEST_M = 1_000_000


class ShapeDistance(Layer):
    """Metres from each cell's centre to the nearest shape; 0 inside a polygon."""

    def __init__(self, shapes: np.ndarray, crs: CRS, grid: GeoBox, what: str) -> None:
        super().__init__(grid, [Band("distance", "m")])
        check_vertices(shapely.get_num_coordinates(shapes).sum(), what, MOST_MEASURED_VERTICES)
        placed, self.cell = in_cells(shapes, crs, grid), cell_size(grid)
        points, lines, self.polygons = (simple_parts(placed, n)[0] for n in (0, LINES, POLYGONS))
        self.bounds = shapely.bounds(self.polygons)
        vertices, owners = shapely.get_coordinates(
            np.concatenate([lines, shapely.get_rings(self.polygons)]), return_index=True
        )
        sides = np.hstack([vertices[:-1], vertices[1:]])[owners[:-1] == owners[1:]]
        ends = np.vstack([sides, np.tile(shapely.get_coordinates(points), 2)])
        self.segments = ends * np.tile(self.cell[::-1], 2)
        if not len(ends):
            raise UhiscaleError(f"{what} holds no points, lines or polygons to measure to.")
        middle = self.read(Window(grid.height // 2, grid.width // 2, 1, 1)).item()
        if middle > _FARTHEST_M + np.hypot(*np.multiply(self.extent.shape, self.cell)):
            raise UhiscaleError(
                f"The nearest shape of {what} is {middle / 1000:,.0f} km from the grid "
                f"({describe(grid)}). Check that it shows the same place, and check its CRS."
            )

    def _fill(self, window: Window, out: np.ndarray) -> None:
        ys, xs = (
            (np.arange(*span) + 0.5) * step
            for span, step in zip(window.ranges, self.cell, strict=True)
        )
        out[0] = segment_distances(self.segments, ys, xs)
        near = self.polygons[meets(self.bounds, window)]
        if len(near):
            out[0, at_centres(near, np.ones(len(near)), window) == 1] = 0
