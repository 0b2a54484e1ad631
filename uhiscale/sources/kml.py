"""Placemarks of a KML or KMZ file with the folders around them, which GDAL flattens away."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import shapely

from uhiscale.errors import UhiscaleError

LARGEST_KML = 256 << 20
DEEPEST_FOLDER = 50


class Placemark(NamedTuple):
    # From the outermost inwards.
    folders: tuple[str, ...]
    # Its name, and any extended data.
    attributes: dict[str, str]
    # In degrees. Empty if the placemark is a point or a line.
    polygons: list[shapely.Polygon]


def read_placemarks(path: Path) -> list[Placemark]:
    try:
        return [p for text in _documents(path) for p in _within(ElementTree.fromstring(text), ())]
    except (
        ElementTree.ParseError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        # A password, or a compression that zipfile lacks.
        RuntimeError,
        LookupError,
        ValueError,
    ) as error:
        raise UhiscaleError(f"{path} cannot be read as KML: {error}. Save it again.") from error


def _documents(path: Path) -> Iterator[bytes]:
    too_large = ValueError(f"it holds more than {LARGEST_KML >> 20} MB of text")
    if path.suffix.lower() != ".kmz":
        if path.stat().st_size > LARGEST_KML:
            raise too_large
        yield path.read_bytes().lstrip()
        return
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(".kml") and "__MACOSX" not in member.filename
        ]
        if not members:
            raise ValueError("the archive holds no .kml file")
        if sum(member.file_size for member in members) > LARGEST_KML:
            raise too_large
        yield from (archive.read(member).lstrip() for member in members)


def _within(
    parent: ElementTree.Element, folders: tuple[str, ...], depth: int = 0
) -> Iterator[Placemark]:
    if depth > DEEPEST_FOLDER:
        raise ValueError(f"its folders nest more than {DEEPEST_FOLDER} deep")
    for element in parent:
        tag, name = element.tag.rpartition("}")[2], element.findtext("{*}name", "").strip()
        if tag in ("Folder", "Document"):
            named = (*folders, name) if depth or tag == "Folder" else folders
            yield from _within(element, named, depth + 1)
        elif tag == "Placemark":
            data = {
                d.get("name", ""): d.findtext("{*}value", "")
                for d in element.iterfind(".//{*}Data")
            }
            data |= {d.get("name", ""): d.text or "" for d in element.iterfind(".//{*}SimpleData")}
            polygons = filter(None, map(_polygon, element.iterfind(".//{*}Polygon")))
            yield Placemark(folders, {"name": name, **data}, list(polygons))


def _polygon(element: ElementTree.Element) -> shapely.Polygon | None:
    outer, inner = (
        [_points(ring.text or "") for ring in element.iterfind(f"{{*}}{side}//{{*}}coordinates")]
        for side in ("outerBoundaryIs", "innerBoundaryIs")
    )
    if not outer or len(set(outer[0])) < 3:
        return None
    return shapely.Polygon(outer[0], [ring for ring in inner if len(set(ring)) >= 3])


def _points(text: str) -> list[tuple[float, float]]:
    points = []
    for point in re.sub(r"\s*,\s*", ",", text).split():
        parts = point.split(",")
        if len(parts) not in (2, 3) or abs(float(parts[0])) > 360 or abs(float(parts[1])) > 90:
            raise ValueError(f"{point[:60]!r} is not longitude,latitude")
        points.append((float(parts[0]), float(parts[1])))
    return points
