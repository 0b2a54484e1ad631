import struct

import numpy as np
import pytest
import rasterio

from tests.support import tif
from uhiscale.raster.files import RasterFile
from uhiscale.raster.windows import Window

TILED = {"tiled": True, "blockxsize": 32, "blockysize": 32, "compress": "DEFLATE"}


def counts(dtype, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, (70, 300), dtype)


@pytest.mark.parametrize(
    ("dtype", "profile", "is_plain"),
    [
        ("uint16", {"predictor": 2}, True),
        ("int16", {"predictor": 2, "bigtiff": "YES"}, True),
        ("uint8", {"predictor": 2}, True),
        ("uint16", {}, False),
        ("uint16", {"predictor": 2, "endianness": "BIG"}, False),
        ("uint16", {"nbits": 12}, False),
        ("uint16", {"predictor": 2, "blockysize": 16}, False),
        ("uint16", {"compress": "LZW"}, False),
    ],
)
def test_any_window_is_what_gdal_reads(tmp_path, dtype, profile, is_plain):
    for seed in (0, 1):
        path = tif(tmp_path / "a.tif", counts(dtype, seed), **TILED | profile)
        file = RasterFile(path)
        assert bool(file.layout) == is_plain
        with rasterio.open(path) as gdal:
            for window in (file.extent, Window(5, 31, 60, 2), Window(69, 299, 1, 1)):
                np.testing.assert_array_equal(
                    file.stored(window)[0], gdal.read(window=window.ranges)
                )


def test_absent_tiles_are_nodata_and_damaged_ones_name_the_file(tmp_path):
    values = counts("uint16") | 1
    values[:32, :32] = 0
    path = tif(tmp_path / "a.tif", values, nodata=0, sparse_ok=True, predictor=2, **TILED)
    np.testing.assert_array_equal(RasterFile(path).read()[0], np.where(values, values, np.nan))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    for name, damaged in (("flipped", content), ("cut", content[: len(content) // 3])):
        (tmp_path / f"{name}.tif").write_bytes(damaged)
        with pytest.raises(ValueError, match=f"{name}.tif cannot be read"):
            RasterFile(tmp_path / f"{name}.tif").read()


def test_the_older_code_for_deflate_keeps_its_predictor(tmp_path):
    path = tif(tmp_path / "a.tif", values := counts("uint16"), predictor=2, **TILED)
    newer, older = (struct.pack("<HHIH", 259, 3, 1, code) for code in (8, 32946))
    assert newer in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(newer, older))
    np.testing.assert_array_equal(RasterFile(path).read()[0], values)
