"""Layers in Zarr stores, written by many workers and resumed after any interruption.

One task owns each chunk, and a chunk's file appears whole or not at all, so the files are the
record of what is done. A store gets its final name only when none is missing.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.atomic import UNFINISHED
from uhiscale.errors import UhiscaleError
from uhiscale.raster.layer import Band, Category, Layer, encode
from uhiscale.raster.tasks import each_result, worker_threads
from uhiscale.raster.windows import CHUNK, Window

FORMAT_VERSION = 1
_COORDINATES = ("x", "y", "spatial_ref")
_OWN_FILE = re.compile(r"([^/]+/)?zarr\.json|[^/]+/c(/\d+){0,2}")


class StoredLayer(Layer):
    """A layer in a store, which need not exist until it is read."""

    def __init__(
        self, path: Path, grid: GeoBox, bands: Sequence[Band], arrays: Sequence[str] | None = None
    ) -> None:
        super().__init__(grid, bands)
        self.path = path
        self.arrays = list(arrays or _array_names(bands))

    def has_chunk(self, chunk: Window) -> bool:
        place = Path("c", str(chunk.top // CHUNK), str(chunk.left // CHUNK))
        files = (self.path / array / place for array in self.arrays)
        return all(file.exists() and file.stat().st_size for file in files)

    def missing_chunks(self) -> list[Window]:
        return [chunk for chunk in self.extent.tiles(CHUNK) if not self.has_chunk(chunk)]

    def _fill(self, window: Window, out: np.ndarray) -> None:
        import zarr

        # Zarr would read a missing chunk as nodata.
        if not all(map(self.has_chunk, window.tiles(CHUNK))):
            raise UhiscaleError(f"{self.path} is incomplete. Run its study again to finish it.")
        for plane, band, name in zip(out, self.bands, self.arrays, strict=True):
            plane[...] = zarr.open_array(self.path / name, mode="r")[window.slices()]
            np.copyto(plane, np.nan, where=plane == band.encoding[1])

    def _select(self, indices: Sequence[int]) -> Layer:
        bands, arrays = [self.bands[i] for i in indices], [self.arrays[i] for i in indices]
        return StoredLayer(self.path, self.grid, bands, arrays)


def write_store(layer: Layer, path: Path, label: str) -> StoredLayer:
    """Compute the chunks that the store of `layer` at `path` still lacks."""
    draft = StoredLayer(path.with_name(path.name + UNFINISHED), layer.grid, layer.bands)
    if path.exists():
        path.rename(draft.path)
    if not (draft.path / "zarr.json").exists():
        _create(draft)
    (_write_by_pieces if layer.task_side < CHUNK else _write_by_tiles)(layer, draft, label)
    for leftover in draft.path.rglob(f"*{UNFINISHED}"):
        leftover.unlink()
    draft.path.rename(path)
    return StoredLayer(path, layer.grid, layer.bands)


def open_store(path: Path) -> StoredLayer:
    """A finished store, as a layer."""
    import zarr

    record: Any = zarr.open_group(path, mode="r").attrs.get("uhiscale")
    if record is None:
        raise UhiscaleError(f"{path} is not a uhiscale store.")
    if record["format"] > FORMAT_VERSION:
        raise UhiscaleError(f"{path} has store format {record['format']}. Upgrade uhiscale.")
    grid = GeoBox(record["shape"], Affine(*record["transform"]), record["crs"])
    bands = [
        Band(**{**band, "legend": tuple(Category(*category) for category in band["legend"])})
        for band in record["bands"]
    ]
    store = StoredLayer(path, grid, bands, record["arrays"])
    if path.name.endswith(UNFINISHED) or store.missing_chunks():
        raise UhiscaleError(f"{path} is incomplete. Run its study again to finish it.")
    return store


def foreign_files(path: Path) -> list[Path]:
    """Files inside a store that are no part of it."""
    files = (file for file in path.rglob("*") if not file.is_dir())
    return [file for file in files if not _OWN_FILE.fullmatch(file.relative_to(path).as_posix())]


def _array_names(bands: Sequence[Band]) -> list[str]:
    names = [re.sub(r"[^a-z0-9]+", "_", band.name.lower()).strip("_")[:80] for band in bands]
    usable = len({*names, *_COORDINATES, ""}) == len(names) + len(_COORDINATES) + 1
    return names if usable else [f"band_{number}" for number in range(1, len(bands) + 1)]


def _create(store: StoredLayer) -> None:
    """Lay out arrays that xarray opens too. The group's record is written last."""
    import zarr
    from zarr.codecs import ZstdCodec

    def create(name: str, **settings: Any) -> None:
        zarr.create_array(store.path / name, overwrite=True, **settings)

    grid, wkt = store.grid, store.grid.crs.to_wkt()
    for name, axis in zip("yx", grid.coordinates.values(), strict=True):
        create(name, data=axis.values, chunks=axis.values.shape, dimension_names=[name])
    transform = " ".join(map(repr, grid.affine.to_gdal()))
    reference = {"crs_wkt": wkt, "spatial_ref": wkt, "GeoTransform": transform}
    create("spatial_ref", shape=(), dtype="int32", attributes=reference)
    for band, name in zip(store.bands, store.arrays, strict=True):
        dtype, nodata = band.encoding
        attributes = {"long_name": band.name, "units": band.units, "grid_mapping": "spatial_ref"}
        fill = {} if dtype == "float32" else {"_FillValue": nodata}
        create(
            name,
            shape=store.extent.shape,
            chunks=(store.extent & Window(0, 0, CHUNK, CHUNK)).shape,
            dtype=dtype,
            fill_value=nodata,
            compressors=ZstdCodec(level=1, checksum=True),
            dimension_names=["y", "x"],
            attributes={**attributes, **fill, "coordinates": "spatial_ref"},
        )
    record = {
        "format": FORMAT_VERSION,
        "crs": wkt,
        "transform": grid.affine[:6],
        "shape": store.extent.shape,
        "bands": [asdict(band) for band in store.bands],
        "arrays": store.arrays,
    }
    zarr.create_group(store.path, attributes={"uhiscale": record})


def _write_by_tiles(layer: Layer, store: StoredLayer, label: str) -> None:
    missing = set(store.missing_chunks())
    tiles = list(layer.extent.tiles(layer.task_side // CHUNK * CHUNK))
    # Large tasks read less halo. The last are small, so that the workers finish together.
    first_small, tasks = len(tiles) - worker_threads(), []
    for number, tile in enumerate(tiles):
        lacking = [chunk for chunk in tile.tiles(CHUNK) if chunk in missing]
        tasks += [tile] if number < first_small and len(lacking) == tile.chunks else lacking
    done, sizes = layer.extent.chunks - len(missing), [task.chunks for task in tasks]
    for _ in each_result(label, _write_tile, (layer, store), tasks, done, sizes):
        pass


def _write_by_pieces(layer: Layer, store: StoredLayer, label: str) -> None:
    """For a coarse layer, where one chunk is too much for a task: the driver writes each."""
    for number, chunk in enumerate(chunks := store.missing_chunks(), 1):
        values = np.empty((len(layer.bands), *chunk.shape), np.float32)
        pieces = list(chunk.tiles(layer.task_side))
        stage = f"{label}, part {number} of {len(chunks)}" if len(chunks) > 1 else label
        for index, piece in each_result(stage, type(layer).read, layer, pieces):
            values[:, *pieces[index].slices(chunk)] = piece
        _write(store, chunk, values)


def _write_tile(job: tuple[Layer, StoredLayer], window: Window) -> None:
    layer, store = job
    _write(store, window, layer.read(window))


def _write(store: StoredLayer, window: Window, values: np.ndarray) -> None:
    import zarr

    for plane, band, name in zip(values, store.bands, store.arrays, strict=True):
        array = zarr.open_array(store.path / name, mode="r+")
        array = array.with_config({"write_empty_chunks": True})
        array[window.slices()] = encode(plane, *band.encoding)
