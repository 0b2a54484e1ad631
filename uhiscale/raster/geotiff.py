"""Cloud Optimized GeoTIFFs, compressed tile by tile on the workers."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from odc.geo.geobox import GeoBox

from uhiscale.atomic import UNFINISHED, replacing
from uhiscale.raster import tiff
from uhiscale.raster.layer import Band, Layer, encode
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import CHUNK, TILE, Window

_BANDS_AT_ONCE = 16
# A tile holds whole blocks of two levels, and hands what is left to the next round.
_LEVELS_A_ROUND = 2
_HANDED_ON = TILE >> _LEVELS_A_ROUND

# Level, band, row and column.
_Blocks = dict[tuple[int, int, int, int], tiff.Block]


class _Round(NamedTuple):
    layer: Layer
    folder: Path
    levels: range
    encoding: tuple[str, float]
    block: int
    is_last: bool


def write_geotiff(layer: Layer, path: Path, label: str = "export") -> None:
    """Write every band with its name and units, and a class map's colours and class names.

    Overviews take the mean of a quantity, and one cell in four of classes.
    """
    encodings = {band.encoding for band in layer.bands}
    encoding = encodings.pop() if len(encodings) == 1 else ("float32", np.nan)
    shapes = [layer.extent.shape]
    # TIFF wants a multiple of 16.
    block = min(-(-max(shapes[0]) // 16) * 16, CHUNK)
    while max(shapes[-1]) > CHUNK:
        shapes.append((-(-shapes[-1][0] // 2), -(-shapes[-1][1] // 2)))
    with (
        replacing(path) as draft,
        tempfile.TemporaryDirectory(UNFINISHED, ".", path.parent.absolute()) as folder,
    ):
        source, blocks = layer, _Blocks()
        for first in range(0, len(shapes), _LEVELS_A_ROUND):
            if first:
                source = _Reduced(layer, Path(folder), first, shapes[first])
            levels = range(first, min(first + _LEVELS_A_ROUND, len(shapes)))
            bands = range(0, len(layer.bands), _BANDS_AT_ONCE)
            tasks = [(tile, band) for tile in source.extent.tiles() for band in bands]
            job = _Round(source, Path(folder), levels, encoding, block, levels.stop == len(shapes))
            for _, packed in each_result("" if first else label, _pack_tile, job, tasks):
                blocks |= packed
        ordered = sorted(blocks.items())
        with draft.open("wb") as file:
            tiff.join(
                file,
                _tags(layer, block, *encoding),
                [
                    tiff.Level(shape, [own for key, own in ordered if key[0] == level])
                    for level, shape in enumerate(shapes)
                ],
            )


def _pack_tile(job: _Round, task: tuple[Window, int]) -> _Blocks:
    tile, first = task
    bands = range(first, min(first + _BANDS_AT_ONCE, len(job.layer.bands)))
    side = TILE if len(job.levels) > 1 else job.block
    planes = job.layer.select(bands).read(tile._replace(height=side, width=side))
    row, column = tile.top // TILE, tile.left // TILE
    path, blocks = job.folder / f"{job.levels[0]}-{first}-{row}-{column}", _Blocks()
    with replacing(path) as draft, draft.open("wb") as file:
        for band, plane in zip(bands, planes, strict=True):
            for halvings, level in enumerate(job.levels):
                own = Window(0, 0, *(-(-side >> halvings) for side in tile.shape))
                for block in own.tiles(CHUNK):
                    values = plane[block._replace(height=job.block, width=job.block).slices()]
                    start, size = file.tell(), file.write(tiff.pack(encode(values, *job.encoding)))
                    top, left = (tile[i] >> halvings for i in (0, 1))
                    blocks[level, band, top + block.top, left + block.left] = tiff.Block(
                        path, start, size
                    )
                plane = _halved(plane, job.layer.bands[band])
            if not job.is_last:
                reduced = _reduced_path(job.folder, job.levels.stop, band, row, column)
                with replacing(reduced) as own_draft:
                    own_draft.write_bytes(plane.tobytes())
    return blocks


def _halved(plane: np.ndarray, band: Band) -> np.ndarray:
    if band.holds_classes:
        return plane[::2, ::2]
    quarters = [plane[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    gaps = [np.isnan(quarter) for quarter in quarters]
    total = sum(np.where(gap, 0, quarter) for gap, quarter in zip(gaps, quarters, strict=True))
    with np.errstate(invalid="ignore"):
        mean = total / (4 - np.sum(gaps, axis=0, dtype=np.uint8))
    return np.asarray(np.round(mean) if band.small else mean)


def _reduced_path(folder: Path, level: int, band: int, row: int, column: int) -> Path:
    return folder / f"reduced-{level}-{band}-{row}-{column}"


class _Reduced(Layer):
    """An overview, from the pieces that the round before left."""

    def __init__(self, full: Layer, folder: Path, level: int, shape: tuple[int, int]) -> None:
        super().__init__(GeoBox(shape, full.grid.affine, full.grid.crs), full.bands)
        self.folder, self.level = folder, level

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for part in window.tiles(_HANDED_ON):
            row, column = part.top // _HANDED_ON, part.left // _HANDED_ON
            piece = Window(row * _HANDED_ON, column * _HANDED_ON, _HANDED_ON, _HANDED_ON)
            for band, plane in enumerate(out):
                path = _reduced_path(self.folder, self.level, band, row, column)
                values = np.fromfile(path, np.float32).reshape(piece.shape)
                plane[part.slices(window)] = values[part.slices(piece)]


def _tags(layer: Layer, block: int, dtype: str, nodata: float) -> tiff.Tags:
    """How GDAL describes such a file, taken from one of a single cell."""
    with rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            width=1,
            height=1,
            count=len(layer.bands),
            dtype=dtype,
            nodata=nodata,
            crs=layer.grid.crs.to_wkt(),
            transform=layer.grid.affine,
            tiled=True,
            blockxsize=block,
            blockysize=block,
            compress="DEFLATE",
            predictor=3 if dtype == "float32" else 1,
            interleave="band" if len(layer.bands) > 1 else "pixel",
            photometric="MINISBLACK",
            endianness="LITTLE",
            bigtiff="NO",
            sparse_ok=True,
        ) as file:
            for index, band in enumerate(layer.bands, 1):
                file.set_band_description(index, band.name)
                file.set_band_unit(index, band.units)
                file.update_tags(index, **{f"CLASS_{c.code}": c.name for c in band.legend})
            colours = {c.code: tuple(bytes.fromhex(c.colour[1:])) for c in band.legend if c.colour}
            if colours and len(layer.bands) == 1 and dtype != "float32":
                file.write_colormap(1, colours)
        return tiff.read_tags(memory.read())
