"""Finding the products that a query asks for."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pystac_client import Client
from pystac_client.stac_api_io import StacApiIO

from uhiscale.errors import UhiscaleError
from uhiscale.sources.landsat.names import Identifier, band_token, identify
from uhiscale.sources.stac.service import RETRY, TIMEOUT_S, unsigned

MOST_ITEMS = 20_000
MTL = "MTL.txt"


class Query(NamedTuple):
    # West, south, east and north, in degrees.
    bounds: tuple[float, float, float, float]
    start: date
    end: date
    months: Sequence[int]
    # The most, in percent of a whole scene.
    clouds: float
    satellites: Sequence[int]


class RemoteProduct(NamedTuple):
    identifier: Identifier
    clouds: float
    # By how the file's name ends: "SR_B4", "QA_PIXEL" or `MTL`.
    hrefs: dict[str, str]


def search(api: str, collections: Sequence[str], query: Query) -> list[RemoteProduct]:
    """By date. A query that nothing meets is refused, with the reason."""
    products: dict[str, RemoteProduct] = {}
    for item in _items(api, collections, query):
        # Catalogues differ in their IDs and keys, but not in the names of the files.
        for href in (str(asset.get("href")) for asset in item.get("assets", {}).values()):
            name = urlsplit(href).path.rpartition("/")[2]
            identifier, ending = identify(name), _ending(name)
            if identifier and ending and (identifier.collection, identifier.level) == (2, 2):
                clouds = _clouds(item)
                own = products.setdefault(identifier.text, RemoteProduct(identifier, clouds, {}))
                own.hrefs[ending] = href
    found = sorted(
        products.values(), key=lambda own: (own.identifier.acquired, own.identifier.text)
    )
    wanted = [
        own
        for own in found
        if own.identifier.acquired.month in (query.months or range(1, 13))
        and own.identifier.satellite in (query.satellites or range(10))
    ]
    if clear := [own for own in wanted if own.clouds <= query.clouds]:
        return clear
    where = f"over this area from {query.start} to {query.end}"
    if wanted:
        raise UhiscaleError(
            f"No scene {where} has at most {query.clouds:g} % cloud. The clearest of "
            f"{len(wanted)} has {min(own.clouds for own in wanted):g} %. Raise the cloud limit."
        )
    if found:
        raise UhiscaleError(
            f"None of the {len(found)} scenes {where} is of those months and satellites."
        )
    raise UhiscaleError(
        f"{unsigned(api)} has no Level-2 scene in {', '.join(collections)} {where}. "
        "Check the dates, and that the bounds are west, south, east, north."
    )


def _clouds(item: dict[str, Any]) -> float:
    """A scene whose cover is not known, which the USGS marks by -1, may be all cloud."""
    percent = item.get("properties", {}).get("eo:cloud_cover")
    return percent if isinstance(percent, int | float) and percent >= 0 else 100


def _ending(name: str) -> str | None:
    if name.upper().endswith(".TIF"):
        return band_token(name)
    return MTL if name.upper().endswith(MTL.upper()) else None


def _items(api: str, collections: Sequence[str], query: Query) -> Iterator[dict[str, Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            catalogue = Client.open(api, stac_io=StacApiIO(max_retries=RETRY), timeout=TIMEOUT_S)
            pages = catalogue.search(
                collections=list(collections),
                bbox=query.bounds,
                datetime=f"{query.start}/{query.end}",
                limit=250,
            )
            items = list(islice(pages.items_as_dicts(), MOST_ITEMS + 1))
    # The client has no one error for a reply that is not what it should be.
    except Exception as error:
        raise UhiscaleError(
            f"{unsigned(api)} could not be searched as a STAC API: {unsigned(error):.300}"
        ) from None
    if len(items) > MOST_ITEMS:
        raise UhiscaleError(f"More than {MOST_ITEMS:,} scenes match. Narrow the area or the dates.")
    return iter(items)
