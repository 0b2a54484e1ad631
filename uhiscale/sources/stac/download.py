"""Cutting products to an area as they are fetched. Only the blocks that it touches are read."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import rasterio
import requests
from odc.geo.geobox import GeoBox
from rasterio.errors import RasterioError

from uhiscale.atomic import UNFINISHED, replacing, write_text
from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import WGS84, shared_window
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat.metadata import LARGEST_MTL, parse_metadata
from uhiscale.sources.landsat.sensors import BAND_NUMBERS, SENSORS, TEMPERATURE_LAYERS
from uhiscale.sources.stac.search import MTL, RemoteProduct
from uhiscale.sources.stac.service import TIMEOUT_S, Service, unsigned

FORMAT_VERSION = 1
_TRANSFERS, _ATTEMPTS = 8, 4
# Cells beyond the area, for resampling.
_MARGIN = 2
_GDAL_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S,
    # A second attempt must not be served what a broken one left.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
}


class _Transfer(NamedTuple):
    href: str
    path: Path


def download(
    products: Sequence[RemoteProduct],
    roles: Sequence[str],
    bounds: tuple[float, float, float, float],
    folder: Path,
    service: Service,
    say: Callable[[str], None],
) -> list[Path]:
    """A folder for each product, which is hidden until it is whole. Files that are there stay."""
    area, failures = GeoBox.from_bbox(bounds, WGS84, shape=(1, 1), tight=True), []
    places = [folder / own.identifier.text for own in products]
    drafts = [own if own.exists() else own.with_name(f".{own.name}{UNFINISHED}") for own in places]
    transfers = [_transfers(own, roles, draft) for own, draft in zip(products, drafts, strict=True)]
    _claim(folder, bounds)
    outside = []
    threads = ThreadPoolExecutor(_TRANSFERS)
    try:
        started = [[threads.submit(_fetch, service, area, one) for one in own] for own in transfers]
        for number, (place, draft, futures) in enumerate(
            zip(places, drafts, started, strict=True), 1
        ):
            try:
                for future in futures:
                    future.result()
                draft.rename(place)
                outcome = "fetched" if futures else "was there"
            except _OutsideError:
                outside += [draft] * (draft != place)
                outcome = "lies outside the area"
            except UhiscaleError as error:
                failures.append(error)
                outcome = f"failed: {error}"
            say(f"{number}/{len(places)} {place.name} {outcome}")
    finally:
        threads.shutdown(cancel_futures=True)
    for draft in outside:
        shutil.rmtree(draft, ignore_errors=True)
    if failures:
        raise UhiscaleError(
            f"{len(failures)} of {len(places)} products could not be fetched. {failures[0]} "
            "Run the same command again to get what is missing."
        )
    if not (fetched := [place for place in places if place.exists()]):
        raise UhiscaleError("No scene that was found has a cell in the area. Check the bounds.")
    if others := [own for own in folder.glob("L*/") if own not in fetched]:
        say(f"Steps that read {folder} will also find {len(others)} products of another query.")
    return fetched


def usable(
    products: Sequence[RemoteProduct], roles: Sequence[str], say: Callable[[str], None]
) -> list[RemoteProduct]:
    """Those that a step could read for these roles. Some have no surface temperature."""
    lacks = [_lack(product, roles) for product in products]
    for product, lack in zip(products, lacks, strict=True):
        if lack:
            say(f"{product.identifier.text} is left out: the catalogue lists no {lack}")
    if all(lacks):
        raise UhiscaleError(f"The catalogue lists no {lacks[0]} for {products[0].identifier.text}.")
    return [product for product, lack in zip(products, lacks, strict=True) if not lack]


def _lack(product: RemoteProduct, roles: Sequence[str]) -> str | None:
    if lacking := {MTL, "QA_PIXEL"} - product.hrefs.keys():
        return min(lacking)
    if "thermal" in roles and not _band_endings(product, ["thermal"]):
        return "surface temperature"
    return None if _band_endings(product, roles) else f"{roles[0]} band"


def _band_endings(product: RemoteProduct, roles: Sequence[str]) -> list[str]:
    numbers, endings = BAND_NUMBERS[SENSORS[product.identifier.satellite]], []
    for role in roles:
        endings += [
            f"{kind}_B{number}" for number in numbers.get(role, ()) for kind in ("SR", "ST")
        ]
        endings += TEMPERATURE_LAYERS.get(role, ())[:1]
    return [own for own in endings if own in product.hrefs]


class _OutsideError(Exception):
    """A scene's outline in the catalogue is rough, and may touch an area that its cells do not."""


def _claim(folder: Path, bounds: tuple[float, ...]) -> None:
    record, path = {"format": FORMAT_VERSION, "bounds": list(bounds)}, folder / "fetch.json"
    if not (path.exists() and any(folder.glob("*/*.TIF"))):
        write_text(path, json.dumps(record))
    elif path.read_text() != json.dumps(record):
        raise UhiscaleError(f"{folder} holds scenes cut to another area. Choose another folder.")


def _transfers(product: RemoteProduct, roles: Sequence[str], folder: Path) -> list[_Transfer]:
    name = product.identifier.text
    transfers = [
        _Transfer(product.hrefs[own], folder / f"{name}_{own}{'.TIF' * (own != MTL)}")
        for own in (MTL, "QA_PIXEL", *_band_endings(product, roles))
    ]
    for href, _ in transfers:
        if not href.startswith(("http://", "https://")):
            raise UhiscaleError(
                f"{unsigned(href)} is not open over HTTP. Use a catalogue that needs no account."
            )
    return [own for own in transfers if not own.path.exists()]


def _fetch(service: Service, area: GeoBox, transfer: _Transfer) -> None:
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt**2 / 4)
        try:
            if transfer.path.name.endswith(MTL):
                return _copy_metadata(service, transfer)
            # GDAL neither waits as a service asks nor renews a signature, so this goes first.
            with service.get(transfer.href, 1) as reply:
                return _cut(reply.url, area, transfer.path)
        except (requests.RequestException, RasterioError) as error:
            reason = unsigned(error.__cause__ or error)
    raise UhiscaleError(f"{unsigned(transfer.href)} failed {_ATTEMPTS} times: {reason:.300}.")


def _copy_metadata(service: Service, transfer: _Transfer) -> None:
    with service.get(transfer.href, LARGEST_MTL) as reply:
        content = b"".join(islice(reply.iter_content(1024), LARGEST_MTL // 1024))
    parse_metadata(content, unsigned(transfer.href))
    with replacing(transfer.path) as draft:
        draft.write_bytes(content)


def _cut(url: str, area: GeoBox, path: Path) -> None:
    with rasterio.Env(**_GDAL_SETTINGS), rasterio.open(f"/vsicurl/{url}", driver="GTiff") as source:
        grid = GeoBox(source.shape, source.transform, source.crs.to_wkt())
        if not (window := shared_window(grid, area)).cells:
            raise _OutsideError
        window = window.grown(_MARGIN, _MARGIN) & Window(0, 0, *source.shape)
        values, profile = source.read(1, window=window.ranges), source.meta
    profile |= {
        "height": window.height,
        "width": window.width,
        "transform": grid[window.slices()].affine,
    }
    # In memory first: GDAL does not always report a full disk.
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile, tiled=True, compress="DEFLATE", predictor=2) as file:
            file.write(values, 1)
        with replacing(path) as draft:
            draft.write_bytes(memory.read())
