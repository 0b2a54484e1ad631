"""Any GDAL raster as a layer on its own grid."""

import atexit
import copy
import os
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from weakref import WeakSet

import numpy as np
import rasterio
from odc.geo.geobox import GeoBox
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.blocks import plain_layout, read_blocks
from uhiscale.raster.grid import parse_crs
from uhiscale.raster.layer import Band, Category, Layer
from uhiscale.raster.windows import Window

# Fill values that files use without declaring them, and that nothing in a city measures.
_CUSTOMARY_FILL = (-9999, -32768)
_LARGEST_VALUE = 1e30
_OPEN_FILES = 128

_per_thread = threading.local()
_open_files: WeakSet[rasterio.DatasetReader] = WeakSet()


class RasterFile(Layer):
    """A raster with its nodata, mask, scale and offset applied.

    `crs` serves a file that has none. `nodata` is missing as well as the file's own value,
    unless that is one of `never_nodata`. `archive` is the real file behind a GDAL virtual path.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        crs: object = None,
        nodata: float | None = None,
        never_nodata: Sequence[float] = (),
        variable: str | None = None,
        archive: Path | None = None,
    ) -> None:
        self.path = str(path) if archive else os.path.abspath(path)
        on_disk = archive or Path(self.path)
        if not on_disk.exists():
            raise UhiscaleError(f"{path} does not exist.")
        status = on_disk.stat()
        self.stamp = status.st_size, status.st_mtime_ns
        with self.opened() as file:
            if variable or not file.count:
                self.path = _subdataset(file, variable)
        with self.opened() as file:
            self.files = [on_disk] if archive else [on_disk, *map(Path, file.files)]
            self.indexes = [
                index
                for index, meaning in zip(file.indexes, file.colorinterp, strict=True)
                if meaning != ColorInterp.alpha
            ]
            self.dtype = np.dtype(file.dtypes[0])
            self.masked = MaskFlags.per_dataset in file.mask_flag_enums[0]
            self.layout = plain_layout(file, self.stamp)
            self.scaling = list(zip(file.scales, file.offsets, strict=True))
            declared = [] if file.nodata is None or file.nodata in never_nodata else [file.nodata]
            fill = [*(declared or _CUSTOMARY_FILL), *([] if nodata is None else [nodata])]
            self.fill = [value for value in fill if _can_hold(self.dtype, value)]
            super().__init__(_grid_of(file, crs), _bands_of(file, self.indexes, on_disk.stem))
            legends = [_class_names(file, index) for index in self.indexes]
        colours = self.colours() if any(legends) else {}
        self.bands = tuple(
            replace(band, legend=tuple(Category(c, own[c], colours.get(c)) for c in sorted(own)))
            for band, own in zip(self.bands, legends, strict=True)
        )

    @contextmanager
    def opened(self) -> Iterator[rasterio.DatasetReader]:
        """The file, kept open so that GDAL's block cache serves neighbouring windows."""
        if not hasattr(_per_thread, "open"):
            _per_thread.open = lru_cache(_OPEN_FILES)(_open)
        try:
            yield _per_thread.open(self.path, self.stamp)
        except RasterioError as error:
            # GDAL keeps the error until it opens a file, and rasterio would raise it for any other.
            _per_thread.open.cache_clear()
            raise UhiscaleError(
                f"{self.path} cannot be read as a raster. If it is cut short or damaged, "
                f"fetch it again. GDAL says: {error.__cause__ or error}"
            ) from error

    def colours(self) -> dict[int, str]:
        """The first band's colour table, if it has one."""
        with self.opened() as file:
            if file.colorinterp[0] != ColorInterp.palette:
                return {}
            return {code: "#" + bytes(rgba[:3]).hex() for code, rgba in file.colormap(1).items()}

    def stored(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The values in a window inside the grid as the file has them, and which are fill."""
        plain = read_blocks(self.layout, window, self.opened) if self.layout else None
        if plain is None:
            with self.opened() as file:
                stored = file.read(self.indexes, window=window.ranges)
        else:
            stored = plain[np.newaxis]
        missing = np.zeros(stored.shape, bool)
        if self.masked:
            with self.opened() as file:
                missing |= file.read_masks(1, window=window.ranges) == 0
        for value in self.fill:
            missing |= stored == self.dtype.type(value)
        if self.dtype.kind == "f":
            missing |= ~(np.abs(stored) <= _LARGEST_VALUE)
        return stored, missing

    def _fill(self, window: Window, out: np.ndarray) -> None:
        stored, missing = self.stored(window)
        with np.errstate(over="ignore"):
            out[...] = stored
        np.copyto(out, np.nan, where=missing)
        for plane, index in zip(out, self.indexes, strict=True):
            scale, offset = self.scaling[index - 1]
            if (scale, offset) != (1, 0):
                plane[...] = plane * scale + offset

    def _select(self, indices: Sequence[int]) -> Layer:
        chosen = copy.copy(self)
        chosen.indexes = [self.indexes[index] for index in indices]
        chosen.bands = tuple(self.bands[index] for index in indices)
        return chosen


def _open(path: str, _stamp: object) -> rasterio.DatasetReader:
    # Left to itself, GDAL writes an index beside a compressed archive.
    with warnings.catch_warnings(), rasterio.Env(CPL_VSIL_GZIP_WRITE_PROPERTIES=False):
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        file = rasterio.open(path)
    _open_files.add(file)
    return file


@atexit.register
def _close_files() -> None:
    """Left to the interpreter's last moments, rasterio's logging fails and prints of it."""
    for file in list(_open_files):
        file.close()


def _subdataset(file: rasterio.DatasetReader, variable: str | None) -> str:
    by_name = {name.rsplit(":", 1)[-1].strip("/"): name for name in file.subdatasets}
    if file.count and not by_name:
        return str(file.name)
    if not variable:
        raise UhiscaleError(f"{file.name} holds {', '.join(by_name)}. Choose one with `variable`.")
    return str(by_name[choose(variable, by_name, f"variable in {file.name} named")])


def _grid_of(file: rasterio.DatasetReader, stated_crs: object) -> GeoBox:
    if file.transform.is_identity or file.transform.is_degenerate:
        raise UhiscaleError(f"{file.name} is not georeferenced. Export it with its position.")
    if file.crs and (file.crs.is_projected or file.crs.is_geographic):
        return GeoBox(file.shape, file.transform, parse_crs(file.crs.to_wkt(version="WKT2_2019")))
    if stated_crs is None:
        raise UhiscaleError(f"{file.name} has no CRS. State it with `crs` or --crs, as EPSG:32614.")
    return GeoBox(file.shape, file.transform, parse_crs(stated_crs))


def _bands_of(file: rasterio.DatasetReader, indexes: list[int], stem: str) -> list[Band]:
    names = [file.descriptions[index - 1] for index in indexes]
    if not all(names) or len(set(names)) < len(names):
        names = [stem] if len(indexes) == 1 else [f"band {index}" for index in indexes]
    units = [file.units[index - 1] or "" for index in indexes]
    return list(map(Band, names, units))


def _class_names(file: rasterio.DatasetReader, index: int) -> dict[int, str]:
    """As uhiscale writes them. A legend of bare codes says nothing that the values do not."""
    tags = (
        (re.fullmatch(r"CLASS_(-?\d{1,7})", key), name) for key, name in file.tags(index).items()
    )
    names = {int(code[1]): name for code, name in tags if code}
    return names if any(name != str(code) for code, name in names.items()) else {}


def _can_hold(dtype: np.dtype, value: float) -> bool:
    if dtype.kind == "f":
        return abs(value) <= _LARGEST_VALUE
    return float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
