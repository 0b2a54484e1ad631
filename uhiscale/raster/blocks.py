"""Reading the deflated tiles of a TIFF of counts, as the USGS delivers them, without GDAL.

GDAL spends as long on its cache and on the predictor as on inflating. It still opens the file,
finds the tiles and reads every other layout.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import rasterio
from isal import isal_zlib
from isal.igzip_lib import IsalError

from uhiscale.kernels.counts import add_up_rows
from uhiscale.raster.windows import Window

_LARGEST_SIDE = 512
# Tiles that a window cuts through are kept for its neighbours, up to so many cells.
_KEPT_CELLS = 64 << 20
_LISTED = 8

Opener = Callable[[], AbstractContextManager[rasterio.DatasetReader]]


class Layout(NamedTuple):
    path: str
    # Tells a rewritten file from the one whose tiles are kept.
    stamp: object
    dtype: np.dtype
    side: int


def plain_layout(file: rasterio.DatasetReader, stamp: object) -> Layout | None:
    structure, (side, width) = file.tags(ns="IMAGE_STRUCTURE"), file.block_shapes[0]
    if not (
        file.driver == "GTiff"
        and file.dtypes in (("uint8",), ("uint16",), ("int16",))
        and structure.get("COMPRESSION") == "DEFLATE"
        # GDAL does not report the predictor of deflate's older code, so its silence proves nothing.
        and structure.get("PREDICTOR") == "2"
        and not file.tags(1, ns="IMAGE_STRUCTURE")
        and side == width < min(file.width, _LARGEST_SIDE + 1)
        and os.path.isfile(file.name)
    ):
        return None
    with open(file.name, "rb") as stream:
        order = "<" if stream.read(2) == b"II" else ">"
    dtype = np.dtype(file.dtypes[0])
    is_native = dtype.newbyteorder(order).isnative
    return Layout(file.name, stamp, dtype, side) if is_native else None


def read_blocks(layout: Layout, window: Window, opened: Opener) -> np.ndarray | None:
    """A window inside the grid. None if a tile is absent or damaged, which is for GDAL to judge."""
    out, side = np.empty(window.shape, layout.dtype), layout.side
    for part in window.tiles(side):
        row, column = part.top // side, part.left // side
        tile = Window(row * side, column * side, side, side)
        start, size = _place(layout, row, column, opened)
        try:
            values = (_inflated if part == tile else _keeping(side))(layout, start, size)
        except (IsalError, OSError, ValueError):  # type: ignore[misc]
            return None
        out[part.slices(window)] = values[part.slices(tile)]
    return out


def _place(layout: Layout, row: int, column: int, opened: Opener) -> list[int]:
    """A tile's first byte and its size. Hundreds of scenes cannot all stay open to be asked."""
    top, left = row - row % _LISTED, column - column % _LISTED
    places = _list_of(layout, top, left)
    if not places:
        with opened() as file:
            found = [
                int(file.get_tag_item(f"BLOCK_{item}_{x}_{y}", "TIFF", 1) or 0)
                for y in range(top, top + _LISTED)
                for x in range(left, left + _LISTED)
                for item in ("OFFSET", "SIZE")
            ]
        places.append(np.reshape(found, (_LISTED, _LISTED, 2)))
    return places[0][row - top, column - left].tolist()


@lru_cache(1 << 14)
def _list_of(_layout: Layout, _top: int, _left: int) -> list[np.ndarray]:
    """Room for the places of a square of tiles."""
    return []


def _inflated(layout: Layout, start: int, size: int) -> np.ndarray:
    length = layout.side**2 * layout.dtype.itemsize
    with open(layout.path, "rb", buffering=0) as stream:
        packed = os.pread(stream.fileno(), min(size, 2 * length), start)
    inflater = isal_zlib.decompressobj()
    values = np.frombuffer(inflater.decompress(packed, length + 1), layout.dtype)
    if not inflater.eof:
        raise ValueError("The tile is cut short.")
    return add_up_rows(values.reshape(layout.side, layout.side))


@cache
def _keeping(side: int) -> Callable[[Layout, int, int], np.ndarray]:
    return lru_cache(_KEPT_CELLS // side**2)(_inflated)
