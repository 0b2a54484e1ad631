"""The synthetic city's samples, roads, catchments and building footprints."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely

from uhiscale.atomic import replacing, write_text
from uhiscale.lcz.legend import SYMBOLS
from uhiscale.raster.grid import WGS84, transformed
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.synthetic.ground import City, axes
from uhiscale.synthetic.history import COVER_NAMES, COVER_OF_ZONE, roads

# As many as the Austin study had. In a large city they label about 250,000 cells, as it did.
MOST_POLYGONS = 411
_MOST_POINTS = 600
_RADIUS_IN_DISTRICTS = 0.358


def write_areas(city: City, folder: Path) -> None:
    """Polygons in two sets of districts: `training.kml`, and `validation.kml` to test maps on."""
    block = Window(0, 0, *(city.size // city.district_cells,) * 2)
    districts = city.districts(block)
    lcz, centres = districts.lcz.ravel(), districts.centres.reshape(2, -1).T
    shuffled = np.argsort(city.noise("areas", *axes(block)).ravel())
    # Classes take turns, so that rare ones are well represented.
    turn = np.empty(len(lcz), int)
    for code in np.unique(lcz):
        own = shuffled[lcz[shuffled] == code]
        turn[own] = np.arange(len(own))
    for name, is_own in (("training", turn % 3 != 2), ("validation", turn % 3 == 2)):
        chosen = np.flatnonzero(is_own)[np.argsort(turn[is_own], kind="stable")]
        chosen = chosen[: min(MOST_POLYGONS, len(lcz) // 3)]
        _write_kml(city, lcz[chosen], centres[chosen], folder / f"{name}.kml")


def _write_kml(city: City, lcz: np.ndarray, centres: np.ndarray, path: Path) -> None:
    def add(
        parent: ElementTree.Element, *tags: str, text: str | None = None
    ) -> ElementTree.Element:
        for tag in tags:
            parent = ElementTree.SubElement(parent, tag)
        parent.text = text
        return parent

    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    top = add(root, "Document", "Folder")
    add(top, "name", text="Synthetic city")
    angles, radius = np.linspace(0, 2 * math.pi, 12), _RADIUS_IN_DISTRICTS * city.district_cells
    for code, symbol in SYMBOLS.items():
        folder = add(top, "Folder")
        add(folder, "name", text=symbol)
        for row, column in centres[lcz == code]:
            ring = city.grid.affine @ (
                column + radius * np.cos(angles),
                row + radius * np.sin(angles),
            )
            points = zip(*transformed(ring, city.grid.crs, WGS84), strict=True)
            text = " ".join(f"{longitude:.7f},{latitude:.7f},0" for longitude, latitude in points)
            add(
                folder,
                "Placemark",
                "Polygon",
                "outerBoundaryIs",
                "LinearRing",
                "coordinates",
                text=text,
            )
    ElementTree.indent(root)
    with replacing(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="UTF-8", xml_declaration=True)


def write_land(city: City, folder: Path) -> None:
    """Roads, four catchments, and two sets of points labelled with the latest cover."""
    half = city.size / 2
    quarters = [shapely.box(x, y, x + half, y + half) for y in (0, half) for x in (0, half)]
    corners = ["north-west", "north-east", "south-west", "south-east"]
    _write_geojson(city, folder / "catchments.geojson", quarters, "name", corners)
    lines = [shapely.LineString(own[:, ::-1]) for own in roads(city)]
    _write_geojson(city, folder / "roads.geojson", lines, "road", range(1, len(lines) + 1))
    for name, places, covers in zip(("training", "validation"), *cover_samples(city), strict=True):
        write_cover_points(city, folder / f"cover_{name}.geojson", places, covers)


def cover_samples(city: City) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Two sets of districts' centres as (point, row or column), and the latest cover there."""
    block = Window(0, 0, *(city.size // city.district_cells,) * 2)
    districts = city.districts(block)
    shuffled = np.argsort(city.noise("cover samples", *axes(block)).ravel())[: 2 * _MOST_POINTS]
    places, covers = districts.centres.reshape(2, -1).T, COVER_OF_ZONE[districts.lcz.ravel()]
    halves = shuffled[::2], shuffled[1::2]
    return [places[own] for own in halves], [covers[own] for own in halves]


def write_cover_points(city: City, path: Path, places: np.ndarray, covers: Iterable[int]) -> None:
    names = [COVER_NAMES[code] for code in covers]
    _write_geojson(city, path, shapely.points(places[:, ::-1]), "class", names)


def _write_geojson(city: City, path: Path, shapes: Any, field: str, values: Iterable[Any]) -> None:
    def in_degrees(cells: np.ndarray) -> np.ndarray:
        points = transformed(city.grid.affine @ tuple(cells.T), city.grid.crs, WGS84)
        return np.column_stack(points).round(7)

    features = [
        {"type": "Feature", "properties": {field: value}, "geometry": shape.__geo_interface__}
        for shape, value in zip(shapely.transform(shapes, in_degrees), values, strict=True)
    ]
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))


def write_footprints(city: City, folder: Path) -> None:
    """A turned square in most built cells. A fifth have storeys but no height."""
    import pyogrio.raw

    with replacing(folder / "footprints.gpkg") as draft:
        named = draft.with_suffix(".gpkg")
        for tile in Window(0, 0, city.size, city.size).tiles(CHUNK):
            ground = city.ground(tile)
            angle, east, north, luck = (
                city.noise(f"footprint {name}", *axes(tile)) for name in ("turn", "x", "y", "luck")
            )
            built = (ground.height > 0) & (luck < 0.5)
            rows, columns = np.nonzero(built)
            radius = np.sqrt(ground.shares[0][built] / 2)[:, None]
            corners = angle[built][:, None] + np.arange(4) * math.pi / 2
            x = (tile.left + columns + 0.5 + 0.1 * east[built])[:, None] + radius * np.cos(corners)
            y = (tile.top + rows + 0.5 + 0.1 * north[built])[:, None] + radius * np.sin(corners)
            height = np.round(ground.height[built].astype(float), 1)
            pyogrio.raw.write(
                named,
                shapely.to_wkb(shapely.polygons(np.stack(city.grid.affine @ (x, y), axis=-1))),
                [
                    np.where(luck[built] < -0.7, np.nan, height),
                    np.ceil(height / 3).astype(np.int32),
                ],
                ["HEIGHT", "FLOORS"],
                layer="footprints",
                geometry_type="Polygon",
                crs=city.grid.crs.to_wkt(),
                append=named.exists(),
                layer_options={"SPATIAL_INDEX": "NO"},
            )
        named.rename(draft)
