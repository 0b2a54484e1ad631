"""Landsat scenes from a catalogue."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import shapely

from uhiscale.api.arguments import as_list
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import WGS84, transformed
from uhiscale.sources.calendar import parse_day, parse_month
from uhiscale.sources.landsat.sensors import DEFAULT_ROLES, SENSORS, TEMPERATURE_LAYERS
from uhiscale.sources.paths import PathLike, one_path
from uhiscale.sources.stac.download import download, usable
from uhiscale.sources.stac.search import Query, search
from uhiscale.sources.stac.service import Service
from uhiscale.sources.vectors import VectorFile, read_outline

_PLANETARY_COMPUTER = "https://planetarycomputer.microsoft.com/api"
_WIDEST_DEGREES = 20


def fetch(
    folder: PathLike,
    *,
    start: date | str,
    end: date | str | None = None,
    bounds: Sequence[float] | str | None = None,
    outline: PathLike | None = None,
    months: Sequence[int | str] | str = (),
    clouds: float = 20,
    bands: Sequence[str] | str = (),
    satellites: Sequence[int] | str = (),
    api: str | None = None,
    collection: Sequence[str] | str = "landsat-c2-l2",
    token_url: str | None = None,
    crs: object = None,
    dry_run: bool = False,
    say: Callable[[str], None] = lambda _: None,
) -> list[Path]:
    """Fetch Level-2 products, cut to an area, and return their folders. It resumes.

    `bounds` are west, south, east and north in degrees. `clouds` is the most that a whole scene
    may have, in percent. A year as `start` or `end` means the whole of it.
    """
    query = Query(
        _area(bounds, outline, crs),
        _day(start, "01-01"),
        _day(end, "12-31") if end else date.today(),
        list(map(parse_month, _each(months))),
        clouds,
        [int(choose(own, map(str, SENSORS), "Landsat")) for own in _each(satellites)],
    )
    if query.start > query.end:
        raise UhiscaleError(f"The start, {query.start}, is after the end, {query.end}.")
    offered = (*DEFAULT_ROLES[:-1], *TEMPERATURE_LAYERS)
    roles = [choose(own, offered, "band") for own in _each(bands)] or [
        *DEFAULT_ROLES,
        "uncertainty",
    ]
    collections = _each(collection) or ["landsat-c2-l2"]
    if api is None:
        api = f"{_PLANETARY_COMPUTER}/stac/v1"
    if api.startswith(f"{_PLANETARY_COMPUTER}/"):
        token_url = token_url or f"{_PLANETARY_COMPUTER}/sas/v1/token/{collections[0]}"
    products = usable(search(api, collections, query), roles, say)
    if not dry_run:
        return download(products, roles, query.bounds, Path(folder), Service(token_url), say)
    for product in products:
        say(f"{product.identifier.text} has {product.clouds:.0f} % cloud")
    return []


def _each(values: Any) -> list[str]:
    texts = re.split(r"[,;\s]+", values) if isinstance(values, str) else as_list(values)
    return [str(own) for own in texts if own != ""]


def _day(value: date | str, within_year: str) -> date:
    return parse_day(f"{value}-{within_year}" if re.fullmatch(r"\d{4}", str(value)) else value)


def _area(bounds: Any, outline: PathLike | None, crs: object) -> tuple[float, float, float, float]:
    if (bounds is None) == (outline is None):
        raise UhiscaleError("Give either the bounds or an outline.")
    if outline is not None:
        file = VectorFile(one_path(outline), crs=crs)
        x, y = transformed(tuple(shapely.get_coordinates(read_outline(file)).T), file.crs, WGS84)
        bounds = x.min(), y.min(), x.max(), y.max()
    try:
        west, south, east, north = map(float, _each(bounds))
    except ValueError:
        west = south = east = north = 0
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise UhiscaleError(f"The bounds {bounds} are not west, south, east, north in degrees.")
    if max(east - west, north - south) > _WIDEST_DEGREES:
        raise UhiscaleError(f"The area is more than {_WIDEST_DEGREES}° across. Fetch it in parts.")
    return west, south, east, north
