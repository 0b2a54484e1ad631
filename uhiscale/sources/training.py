"""Training areas: labelled polygons from KML, a vector file or a label raster."""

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
_CLASS_FIELDS = ("class", "class_id", "label", "value", "code")
_NO_LABEL = ("", "none", "nan")


@dataclass
class TrainingAreas:
    """Polygons in cell coordinates, each with its class. Each part of a multipolygon is one."""

    polygons: np.ndarray
    labels: np.ndarray
    files: list[Path]
    # Where the classes were found, and what was left out.
    origin: str
    warnings: list[str]


@dataclass
class _Labelled:
    geometries: np.ndarray
    labels: np.ndarray
    crs: CRS
    files: list[Path]
    origin: str
    warnings: list[str] = field(default_factory=list)


def read_training(
    path: Path,
    grid: GeoBox,
    parse: LabelParser,
    *,
    class_field: str | None = None,
    layer: str | None = None,
    crs: object = None,
    points: bool = False,
) -> TrainingAreas:
    """The labelled polygons of a file that lie on a grid. With `points`, each is its cell."""
    suffix = path.suffix.lower()
    is_kml = suffix in (".kml", ".kmz")
    if is_kml and not (points and not any(own.polygons for own in read_placemarks(path))):
        found = _from_kml(path, parse, class_field)
    elif suffix in RASTER_SUFFIXES:
        found = _from_raster(RasterFile(path, crs=crs), grid, parse)
    else:
        found = _from_vectors(
            VectorFile(path, layer, crs, "`training_layer` or --training-layer"), parse, class_field
        )
    if len(found.labels) > MOST_AREAS:
        raise UhiscaleError(f"{path} has more than {MOST_AREAS:,} training areas. Use fewer.")

    shapes, features = simple_parts(found.geometries, POLYGONS, repair=False)
    polygons = np.full(len(shapes), None)
    pieces, owners = simple_parts(in_cells(shapes, found.crs, grid), POLYGONS)
    if len(pieces):
        shapely.multipolygons(pieces, indices=owners, out=polygons)
    if points:
        spots, marked = simple_parts(in_cells(found.geometries, found.crs, grid), 0)
        x, y = np.floor(shapely.get_coordinates(spots)).T
        polygons = np.concatenate([polygons, shapely.box(x, y, x + 1, y + 1)])
        features = np.concatenate([features, marked])
    if not len(polygons):
        useless = " or points. Lines" if points else ". Points and lines"
        raise UhiscaleError(f"{path} holds no polygons{useless} cannot train; buffer them.")
    labels = found.labels[features]
    kept = (labels != 0) & shapely.intersects(polygons, shapely.box(0, 0, grid.width, grid.height))
    if not kept.any():
        raise UhiscaleError(
            f"None of the {np.count_nonzero(labels)} labelled polygons in {path} lies on the grid "
            f"({describe(grid)}). Check that they show the same place, and check their CRS."
        )
    counts = {
        "lines, points or empty shapes": len(found.labels) - len(np.unique(features)),
        "polygons with no class": np.sum(labels == 0),
        "polygons outside the grid": np.sum((labels != 0) & ~kept),
    }
    skipped = "; ".join(f"{what}: {count}" for what, count in counts.items() if count)
    warnings = [f"Skipped in {path.name}: {skipped}."] * bool(skipped) + found.warnings
    return TrainingAreas(polygons[kept], labels[kept], found.files, found.origin, warnings)


def _from_vectors(file: VectorFile, parse: LabelParser, class_field: str | None) -> _Labelled:
    fields = [file.field(class_field)] if class_field else file.fields
    features = file.read(fields)
    labels, origin = _labels(features.columns, parse, file.path, chosen=bool(class_field))
    return _Labelled(features.geometries, labels, file.crs, file.files, origin)


def _from_kml(path: Path, parse: LabelParser, class_field: str | None) -> _Labelled:
    placemarks = read_placemarks(path)
    geometries = np.array([shapely.MultiPolygon(placemark.polygons) for placemark in placemarks])
    drawn = [placemark for placemark in placemarks if placemark.polygons]
    classes = (
        {} if class_field else {p.folders: _folder_class(p.folders, parse, path) for p in drawn}
    )
    if any(classes.values()) or not drawn:
        labels = np.array([classes.get(p.folders) or 0 for p in placemarks], int)
        # A folder that holds the class folders may also hold an outline of the city.
        outer = {own[:n] for own, code in classes.items() if code for n in range(len(own))}
        warnings = [
            f"The folder {own[-1]!r} names no class, so its polygons are not used."
            for own, code in classes.items()
            if code is None and own not in outer
        ]
        return _Labelled(geometries, labels, WGS84, [path], "their folders", warnings)
    names = dict.fromkeys(name for placemark in placemarks for name in placemark.attributes)
    if class_field:
        names = {choose(class_field, names, f"attribute in {path} named"): None}
    columns = {
        name: np.array([p.attributes.get(name, "") if p.polygons else "" for p in placemarks])
        for name in names
    }
    labels, origin = _labels(columns, parse, path, chosen=bool(class_field))
    return _Labelled(geometries, labels, WGS84, [path], origin)


def _folder_class(folders: tuple[str, ...], parse: LabelParser, path: Path) -> int | None:
    named = [(name, code) for name in folders if (code := parse(name)) is not None]
    for name, code in named[1:]:
        # Folders "a", "b" and so on inside a class only group its polygons.
        if code != named[0][1] and not (len(name) == 1 and name.islower()):
            raise UhiscaleError(
                f"In {path}, the folder {name!r} lies inside the folder {named[0][0]!r}, and each "
                "names another class. Rename one of them."
            )
    return named[0][1] if named else None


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
    return _Labelled(geometries, labels, file.grid.crs, file.files, "the raster's values")


def _traced(file: RasterFile, tile: Window, codes: list[int]) -> list[tuple[shapely.Geometry, int]]:
    values = file.select([0]).read(tile)[0]
    corner = rasterio.Affine.translation(tile.left, tile.top)
    shapes = rasterio.features.shapes(values, np.isin(values, codes), transform=corner)
    return [(shapely.geometry.shape(shape), int(code)) for shape, code in shapes]


def _labels(
    columns: Mapping[str, np.ndarray], parse: LabelParser, path: Path, *, chosen: bool
) -> tuple[np.ndarray, str]:
    """Each feature's class, from the attribute that was chosen or that evidently holds them."""
    parsed = {name: _parsed(column, parse) for name, column in columns.items()}
    by_name = {name.strip().lower(): name for name in columns}
    usual = [own for name, own in by_name.items() if name in _CLASS_FIELDS or "lcz" in name]
    # Row numbers and areas can pass for classes, so other attributes count only if they are text.
    texts = [name for name, column in columns.items() if column.dtype.kind in "OU"]
    candidates = list(columns) if chosen else usual or texts
    fitting = [name for name in candidates if None not in parsed[name] and any(parsed[name])]
    if len({tuple(parsed[name]) for name in fitting}) == 1:
        return np.array(parsed[fitting[0]]), f"the attribute {fitting[0]}"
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
