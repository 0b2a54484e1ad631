"""Zones to report by: polygons, which may overlap, or the codes of a raster."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.align import align
from uhiscale.raster.grid import describe, overlap_of
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.windows import Window
from uhiscale.sources.burning import at_centres
from uhiscale.sources.feature_index import meets
from uhiscale.sources.rasters import RASTER_SUFFIXES, open_source
from uhiscale.sources.vectors import POLYGONS, VectorFile, in_cells, simple_parts

_NAME_FIELDS = ("zone", "district", "id")


@dataclass(frozen=True)
class Zones:
    """Layers of zone codes. No two zones of one layer overlap."""

    layers: list[Layer]
    files: list[Path]
    # For polygons, whose codes count from 0: their names and shapes as the file has them.
    names: np.ndarray | None = None
    shapes: np.ndarray | None = None
    crs: CRS | None = None

    @property
    def codes(self) -> np.ndarray | None:
        """A raster's are not known until it is read."""
        return None if self.names is None else np.arange(len(self.names))

    def name(self, codes: np.ndarray) -> np.ndarray:
        return codes if self.names is None else self.names[codes]


def open_zones(
    path: Path, grid: GeoBox, field: str | None = None, layer: str | None = None, crs: object = None
) -> Zones:
    if path.suffix.lower() in RASTER_SUFFIXES:
        source = open_source(path, crs=crs)
        return replace(raster_zones(source.file, grid), files=source.files)
    file = VectorFile(path, layer, crs, "`zone_layer` or --zone-layer")
    names, shapes = named_shapes(file, field)
    return replace(polygon_zones(shapes, file.crs, names, grid, str(path)), files=file.files)


def name_field(fields: Sequence[str], chosen: str | None, where: str) -> str | None:
    """The attribute that was chosen, or else one that is named like a name."""
    if chosen:
        return choose(chosen, fields, f"attribute in {where} named")
    by_name = {own.lower(): own for own in fields}
    usual = ["name", *(own for own in by_name if "name" in own), *_NAME_FIELDS]
    return next((by_name[own] for own in usual if own in by_name), None)


def named_shapes(file: VectorFile, field: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's name, or else its number from 1, and its shape."""
    field = name_field(file.fields, field, str(file.path))
    features = file.read([field] if field else [])
    numbers = np.arange(1, len(features.geometries) + 1)
    if field is None:
        return numbers, features.geometries
    return distinct_names(features.columns[field]), features.geometries


def distinct_names(names: np.ndarray) -> np.ndarray:
    """Names that repeat or are missing gain their feature's number, so that each is one zone's."""
    if names.dtype.kind in "iu" and len(np.unique(names)) == len(names):
        return names
    texts = ["" if name is None or name != name else str(name) for name in names.tolist()]
    counts = Counter(texts)
    unique = [t if t and counts[t] == 1 else f"{t} #{n}".strip() for n, t in enumerate(texts, 1)]
    return (
        np.array(unique, object)
        if len(set(unique)) == len(unique)
        else distinct_names(np.array(unique))
    )


def raster_zones(layer: Layer, grid: GeoBox) -> Zones:
    overlap_of(layer.grid, grid, f"The zones of {layer.bands[0].name}")
    first = layer.select([0])
    return Zones([align(Stack([first], [replace(first.bands[0], holds_classes=True)]), grid)], [])


def polygon_zones(
    shapes: np.ndarray, crs: CRS, names: np.ndarray, grid: GeoBox, what: str
) -> Zones:
    """A cell belongs to every polygon that holds its centre."""
    parts, owners = simple_parts(in_cells(shapes, crs, grid), POLYGONS)
    if not shapely.intersects(parts, shapely.box(0, 0, grid.width, grid.height)).any():
        raise UhiscaleError(
            f"{what} has no polygons on the grid ({describe(grid)}). "
            "Check that it shows the same place, and check its CRS."
        )
    sheets = _sheets(parts, owners, len(shapes))[owners]
    layers: list[Layer] = [
        _Codes(grid, parts[sheets == n], owners[sheets == n]) for n in np.unique(sheets)
    ]
    return Zones(layers, [], names, shapes, crs)


def _sheets(parts: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """The lowest number for each zone that no earlier zone which overlaps it has."""
    first, second = shapely.STRtree(parts).query(parts, "intersects")
    first, second = (own[owners[first] > owners[second]] for own in (first, second))
    # Shared sides become slivers when polygons are reprojected.
    overlapping = shapely.area(shapely.intersection(parts[first], parts[second])) > 0.01
    earlier = defaultdict(set)
    for later, other in zip(owners[first[overlapping]], owners[second[overlapping]], strict=True):
        earlier[later].add(other)
    sheets = np.zeros(count, int)
    for zone in sorted(earlier):
        taken = {sheets[other] for other in earlier[zone]}
        sheets[zone] = min(set(range(len(taken) + 1)) - taken)
    return sheets


class _Codes(Layer):
    def __init__(self, grid: GeoBox, polygons: np.ndarray, codes: np.ndarray) -> None:
        super().__init__(grid, [Band("zone", holds_classes=True)])
        self.polygons, self.codes, self.bounds = polygons, codes, shapely.bounds(polygons)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        near = meets(self.bounds, window)
        out[0] = at_centres(self.polygons[near], self.codes[near], window)
