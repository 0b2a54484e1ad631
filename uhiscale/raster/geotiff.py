"""Cloud Optimized GeoTIFFs, written a tile at a time."""

import errno
import zlib
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from uhiscale.atomic import replacing
from uhiscale.raster.layer import Layer, encode
from uhiscale.raster.windows import CHUNK, Window


def write_geotiff(layer: Layer, path: Path) -> None:
    """Write every band with its name and units, and a class map's colours and class names."""
    encodings = {band.encoding for band in layer.bands}
    dtype, nodata = encodings.pop() if len(encodings) == 1 else ("float32", np.nan)
    classes = any(band.holds_classes for band in layer.bands)
    # GDAL's COG driver can only copy, so a plain tiled file comes first.
    with replacing(path) as draft:
        plain = draft.with_stem(draft.stem + "-plain")
        try:
            checksums = _write_plain(layer, plain, dtype, nodata)
            rasterio.shutil.copy(
                plain,
                draft,
                driver="COG",
                compress="DEFLATE",
                level=1,
                predictor="NO" if classes else "YES",
                overview_resampling="NEAREST" if classes else "AVERAGE",
                bigtiff="IF_SAFER",
            )
            # GDAL does not report a disk that fills up as it closes a file.
            with rasterio.open(draft) as file:
                intact = all(
                    zlib.crc32(file.read(window=tile.ranges)) == checksum
                    for tile, checksum in checksums.items()
                )
            if not intact:
                raise RasterioError("what was read back differs from what was written")
        except (RasterioError, CPLE_BaseError) as error:
            reason = f"Writing failed; is the disk full? GDAL says: {error.__cause__ or error}"
            raise OSError(errno.EIO, reason, str(path)) from error
        finally:
            plain.unlink(missing_ok=True)


def _write_plain(layer: Layer, path: Path, dtype: str, nodata: float) -> dict[Window, int]:
    checksums = {}
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=layer.grid.width,
        height=layer.grid.height,
        count=len(layer.bands),
        dtype=dtype,
        nodata=nodata,
        crs=layer.grid.crs.to_wkt(),
        transform=layer.grid.affine,
        tiled=True,
        blockxsize=CHUNK,
        blockysize=CHUNK,
        interleave="band",
        photometric="MINISBLACK",
        bigtiff="IF_SAFER",
    ) as file:
        for index, band in enumerate(layer.bands, 1):
            file.set_band_description(index, band.name)
            file.set_band_unit(index, band.units)
            file.update_tags(index, **{f"CLASS_{c.code}": c.name for c in band.legend})
        colours = {c.code: tuple(bytes.fromhex(c.colour[1:])) for c in band.legend if c.colour}
        if colours and len(layer.bands) == 1 and dtype != "float32":
            file.write_colormap(1, colours)
        for tile in layer.extent.tiles():
            values = encode(layer.read(tile), dtype, nodata)
            file.write(values, window=tile.ranges)
            checksums[tile] = zlib.crc32(values.data)
    return checksums
