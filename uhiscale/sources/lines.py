"""Length of roads, rivers and other lines, per cell or per zone."""

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.kernels.coverage import line_lengths
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band
from uhiscale.raster.windows import Window
from uhiscale.sources.burning import Burner
from uhiscale.sources.feature_index import FeatureIndex
from uhiscale.sources.vectors import LINES, POLYGONS, Features, VectorFile, in_cells, simple_parts
from uhiscale.sources.zones import named_shapes


class LineLengths(Burner):
    """Metres of line in each cell."""

    dimension = LINES

    def __init__(self, file: VectorFile, grid: GeoBox) -> None:
        super().__init__(file, grid, [Band("length", "m")])
        self.cell_size = cell_size(grid)

    def values(self, features: Features, owners: np.ndarray) -> np.ndarray:
        return np.ones(len(owners))

    def burn(self, index: FeatureIndex, chunk: Window) -> np.ndarray:
        lines, _ = index.near(chunk)
        starts = np.append(0, np.cumsum(shapely.get_num_coordinates(lines)))
        points = shapely.get_coordinates(lines) - (chunk.left, chunk.top)
        return line_lengths(points, starts, self.cell_size, chunk.shape)[np.newaxis]


def lengths_by_zone(
    lines: VectorFile, zones: VectorFile, grid: GeoBox, label: str | None = None
) -> dict[str, list[object]]:
    """Columns of a table with each zone's area and length of line, measured in the grid's CRS."""
    names, shapes = named_shapes(zones, label)
    height, width = cell_size(grid)

    def in_metres(geometries: np.ndarray, file: VectorFile) -> np.ndarray:
        placed = in_cells(geometries, file.crs, grid)
        return np.asarray(shapely.transform(placed, lambda points: points * (width, height)))

    areas, owners = simple_parts(in_metres(shapes, zones), POLYGONS)
    shapely.prepare(areas)
    count = len(shapes)
    lengths = np.zeros(count)
    for batch in lines.batches():
        parts, _ = simple_parts(in_metres(batch.geometries, lines), LINES)
        area, part = shapely.STRtree(parts).query(areas, "intersects")
        pieces, cut = parts[part], ~shapely.contains_properly(areas[area], parts[part])
        pieces[cut] = shapely.intersection(pieces[cut], areas[area[cut]])
        lengths += np.bincount(owners[area], shapely.length(pieces), count)
    return {
        "zone": names.tolist(),
        "area_km2": (np.bincount(owners, shapely.area(areas), count) / 1e6).tolist(),
        "length_m": lengths.tolist(),
    }
