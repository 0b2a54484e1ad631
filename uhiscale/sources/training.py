"""Training areas: labelled polygons from KML, a vector file or a label raster."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
import shapely
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.classes import count_classes
from uhiscale.raster.files import RasterFile
from uhiscale.raster.grid import WGS84, describe, shared_window
from uhiscale.raster.windows import Window
from uhiscale.sources.kml import read_placemarks
from uhiscale.sources.rasters import RASTER_SUFFIXES
from uhiscale.sources.vectors import POLYGONS, VectorFile, in_cells, simple_parts

MOST_AREAS = 200_000
# A class for a label, 0 for a label that is no training data, None for one not understood.
LabelParser = Callable[[str], int | None]
_CLASS_FIELDS = ("lcz", "lcz_class", "lczclass", "class", "class_id", "label", "value", "code")
_NO_LABEL = ("", "none", "nan")


@dataclass
class TrainingAreas:
    """Polygons in cell coordinates, each with its class. A multipart polygon is one area."""

    polygons: np.ndarray
    labels: np.ndarray
    files: list[Path]
    # What was left out, and how often.
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass
class _Labelled:
    geometries: np.ndarray
    labels: np.ndarray
    crs: CRS
    files: list[Path]


def read_training(
    path: Path,
    grid: GeoBox,
    parse: LabelParser,
    *,
    class_field: str | None = None,
    layer: str | None = None,
    crs: object = None,
) -> TrainingAreas:
    """The labelled polygons of a file that lie on a grid."""
    suffix = path.suffix.lower()
    if suffix in (".kml", ".kmz"):
        found = _from_kml(path, parse, class_field)
    elif suffix in RASTER_SUFFIXES:
        found = _from_raster(RasterFile(path, crs=crs), grid, parse)
    else:
        found = _from_vectors(VectorFile(path, layer, crs), parse, class_field)
    if len(found.labels) > MOST_AREAS:
        raise UhiscaleError(f"{path} has more than {MOST_AREAS:,} training areas. Use fewer.")

    has_area = shapely.area(shapely.envelope(found.geometries)) > 0
    parts, owners = simple_parts(in_cells(found.geometries, found.crs, grid), POLYGONS)
    polygons = np.full(len(found.labels), None)
    shapely.multipolygons(parts, indices=owners, out=polygons)
    has_area &= shapely.get_dimensions(found.geometries) == POLYGONS
    labelled = has_area & (found.labels != 0)
    kept = labelled & shapely.intersects(polygons, shapely.box(0, 0, grid.width, grid.height))
    if not kept.any():
        raise UhiscaleError(
            f"None of the {labelled.sum()} labelled polygons in {path} lies on the grid "
            f"({describe(grid)}). Check that they show the same place, and check their CRS."
        )
    skipped = {
        "lines, points or empty shapes": int(np.sum(~has_area)),
        "polygons with no class": int(np.sum(has_area & ~labelled)),
        "polygons outside the grid": int(np.sum(labelled & ~kept)),
    }
    return TrainingAreas(polygons[kept], found.labels[kept], found.files, +Counter(skipped))


def _from_vectors(file: VectorFile, parse: LabelParser, class_field: str | None) -> _Labelled:
    fields = [file.field(class_field)] if class_field else file.fields
    features = file.read(fields)
    labels = _labels(features.columns, parse, file.path, chosen=bool(class_field))
    return _Labelled(features.geometries, labels, file.crs, file.files)


def _from_kml(path: Path, parse: LabelParser, class_field: str | None) -> _Labelled:
    placemarks = read_placemarks(path)
    if not any(placemark.polygons for placemark in placemarks):
        raise UhiscaleError(f"{path} holds no polygons.")
    # The outermost folder that names a class decides: those inside it may be called "a" or "2".
    classes = ([code for code in map(parse, p.folders) if code is not None] for p in placemarks)
    labels = np.array([own[0] if own else 0 for own in classes])
    if class_field or not labels.any():
        names = dict.fromkeys(name for placemark in placemarks for name in placemark.attributes)
        if class_field:
            names = {choose(class_field, names, f"attribute in {path} named"): None}
        columns = {
            name: np.array([p.attributes.get(name, "") if p.polygons else "" for p in placemarks])
            for name in names
        }
        labels = _labels(columns, parse, path, chosen=bool(class_field))
    geometries = np.array([shapely.MultiPolygon(placemark.polygons) for placemark in placemarks])
    return _Labelled(geometries, labels, WGS84, [path])


def _from_raster(file: RasterFile, grid: GeoBox, parse: LabelParser) -> _Labelled:
    """Each patch of one class is an area. Tiles are traced apart and their patches joined."""
    within = shared_window(file.grid, grid)
    counts = count_classes(file, within)
    classes = {code: parse(str(code)) for code in counts}
    if unknown := [code for code, label in classes.items() if label is None]:
        raise UhiscaleError(
            f"{file.path} has the code {unknown[0]} in {counts[unknown[0]]:,} cells, which is no "
            "class. If it marks unlabelled cells, set it to 0 or declare it as nodata."
        )
    pieces: dict[int, list[shapely.Geometry]] = {code: [] for code in classes if classes[code]}
    for tile in within.tiles():
        for shape, code in _traced(file, tile, list(pieces)):
            pieces[code].append(shape)
        if sum(map(len, pieces.values())) > MOST_AREAS:
            raise UhiscaleError(f"{file.path} has more than {MOST_AREAS:,} labelled patches.")
    patches = {code: shapely.get_parts(shapely.union_all(own)) for code, own in pieces.items()}
    geometries = shapely.transform(
        np.concatenate([np.empty(0, object), *patches.values()]),
        lambda cells: np.column_stack(file.grid.affine @ tuple(cells.T)),
    )
    labels = np.array([classes[code] for code, own in patches.items() for _ in own], int)
    return _Labelled(geometries, labels, file.grid.crs, file.files)


def _traced(file: RasterFile, tile: Window, codes: list[int]) -> list[tuple[shapely.Geometry, int]]:
    values = file.select([0]).read(tile)[0]
    corner = rasterio.Affine.translation(tile.left, tile.top)
    shapes = rasterio.features.shapes(values, np.isin(values, codes), transform=corner)
    return [(shapely.geometry.shape(shape), int(code)) for shape, code in shapes]


def _labels(
    columns: Mapping[str, np.ndarray], parse: LabelParser, path: Path, *, chosen: bool
) -> np.ndarray:
    """Each feature's class, from the attribute that was chosen or that evidently holds them."""
    parsed = {name: _parsed(column, parse) for name, column in columns.items()}
    by_name = {name.strip().lower(): name for name in columns}
    usual = [by_name[name] for name in _CLASS_FIELDS if name in by_name]
    # Row numbers and areas can pass for classes, so other attributes count only if they are text.
    texts = [name for name, column in columns.items() if column.dtype.kind in "OU"]
    candidates = list(columns) if chosen else usual or texts
    fitting = [name for name in candidates if None not in parsed[name] and any(parsed[name])]
    if len({tuple(parsed[name]) for name in fitting}) == 1:
        return np.array(parsed[fitting[0]])
    if not fitting and (chosen or usual) and None in parsed[candidates[0]]:
        row = parsed[candidates[0]].index(None)
        value = str(columns[candidates[0]][row])
        raise UhiscaleError(
            f"Feature {row + 1} of {path} has {candidates[0]} = {value!r}, which is no class. "
            "Correct it, or name the right attribute with `class_field` or --class-field."
        )
    raise UhiscaleError(
        f"{'Several attributes' if fitting else 'No attribute'} of {path} could hold the classes. "
        f"Name one with `class_field` or --class-field: {', '.join(fitting or columns) or 'none'}."
    )


def _parsed(column: Sequence[object] | np.ndarray, parse: LabelParser) -> list[int | None]:
    texts = [str(value).strip() for value in column]
    known = {text: 0 if text.lower() in _NO_LABEL else parse(text) for text in set(texts)}
    return [known[text] for text in texts]
