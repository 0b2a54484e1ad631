"""Joining compressed blocks into one Cloud Optimized TIFF.

GDAL writes a TIFF from one process, which would leave a cluster waiting. So GDAL only makes an
empty file, whose tags are taken over here, and the blocks come ready-made from the workers.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from isal import isal_zlib

_SUBFILE, _WIDTH, _HEIGHT, _BLOCK_OFFSETS, _BLOCK_SIZES = 254, 256, 257, 324, 325
_NODATA, _FIRST_GEOTIFF_TAG = 42113, 33550
_LONG, _LONG8 = 4, 16
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, _LONG: 4, 5: 8, 11: 4, 12: 8, _LONG8: 8}
_LARGEST_CLASSIC = 4_000_000_000
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)

# For each tag, its type and its values as bytes.
Tags = dict[int, tuple[int, bytes]]


class Block(NamedTuple):
    """Where a packed block lies in a file of parts."""

    file: Path
    start: int
    size: int


class Level(NamedTuple):
    """The image or an overview, with its blocks by band, row and column."""

    shape: tuple[int, int]
    blocks: Sequence[Block]


def pack(block: np.ndarray) -> bytes:
    """A block deflated, floats with TIFF's predictor 3, between the leader and trailer of a COG."""
    if block.dtype.kind == "f":
        planes = block.astype(">f4").view(np.uint8).reshape(len(block), -1, 4).transpose(0, 2, 1)
        block = np.diff(planes.reshape(len(block), -1), prepend=np.uint8(0))
    data = isal_zlib.compress(block.astype(block.dtype.newbyteorder("<")).tobytes(), 1)
    return struct.pack("<I", len(data)) + data + data[-4:]


def read_tags(tiff: bytes) -> Tags:
    """The first directory of a little-endian classic TIFF."""
    [start] = struct.unpack_from("<I", tiff, 4)
    tags = {}
    for entry in range(struct.unpack_from("<H", tiff, start)[0]):
        place = start + 2 + 12 * entry
        tag, kind, count, offset = struct.unpack_from("<HHII", tiff, place)
        size = count * _TYPE_SIZES[kind]
        offset = offset if size > 4 else place + 8
        tags[tag] = kind, tiff[offset : offset + size]
    return tags


def join(file: BinaryIO, tags: Tags, levels: Sequence[Level]) -> None:
    """Write every directory, then the blocks, from the smallest overview to the image."""
    is_big = sum(block.size for level in levels for block in level.blocks) > _LARGEST_CLASSIC
    # The header's length does not depend on the offsets in it.
    file.write(_header(tags, levels, len(_header(tags, levels, 0, is_big)), is_big))
    for level in reversed(levels):
        for block in level.blocks:
            with block.file.open("rb") as parts:
                parts.seek(block.start)
                file.write(parts.read(block.size))


def _header(tags: Tags, levels: Sequence[Level], data_start: int, is_big: bool) -> bytes:
    number = "Q" if is_big else "I"
    magic = b"II+\0\x08\0\0\0" if is_big else b"II*\0"
    notice = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s" % (len(_LAYOUT), _LAYOUT)
    notice += b"\0" * (len(notice) % 2)
    header = magic + struct.pack(f"<{number}", len(magic) + struct.calcsize(number) + len(notice))
    header += notice
    for index, level in enumerate(levels):
        sizes = np.array([block.size for block in level.blocks])
        start = data_start + sum(b.size for smaller in levels[index + 1 :] for b in smaller.blocks)
        own = {t: v for t, v in tags.items() if not index or t < _FIRST_GEOTIFF_TAG or t == _NODATA}
        own |= {_HEIGHT: _numbers(level.shape[:1]), _WIDTH: _numbers(level.shape[1:])}
        own |= {_SUBFILE: _numbers([1])} if index else {}
        own[_BLOCK_OFFSETS] = _numbers(start + np.cumsum(sizes) - sizes + 4, is_big)
        own[_BLOCK_SIZES] = _numbers(sizes - 8)
        header += _directory(own, len(header), number, is_last=level is levels[-1])
    return header


def _numbers(values: Iterable[int], is_big: bool = False) -> tuple[int, bytes]:
    return _LONG8 if is_big else _LONG, np.array(values, "<u8" if is_big else "<u4").tobytes()


def _directory(tags: Tags, start: int, number: str, *, is_last: bool) -> bytes:
    """A directory followed by the values that are too long to lie in it."""
    width, table = struct.calcsize(number), struct.pack("<Q" if number == "Q" else "<H", len(tags))
    end, long_values = start + len(table) + len(tags) * (4 + 2 * width) + width, b""
    for tag, (kind, values) in sorted(tags.items()):
        table += struct.pack(f"<HH{number}", tag, kind, len(values) // _TYPE_SIZES[kind])
        if len(values) <= width:
            table += values.ljust(width, b"\0")
        else:
            table += struct.pack(f"<{number}", end + len(long_values))
            long_values += values + b"\0" * (len(values) % 2)
    return table + struct.pack(f"<{number}", 0 if is_last else end + len(long_values)) + long_values
