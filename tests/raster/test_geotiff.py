import numpy as np
import pytest
import rasterio
from PIL import Image

import uhiscale
from tests.support import array, with_gaps
from uhiscale.raster import tiff


@pytest.mark.parametrize("shape", [(1, 1), (512, 513), (3, 9001), (2100, 1030), (17, 30, 2050)])
@pytest.mark.parametrize("largest_classic", [0, 4_000_000_000])
def test_gdal_reads_back_every_cell_and_overview(tmp_path, monkeypatch, shape, largest_classic):
    monkeypatch.setattr(tiff, "_LARGEST_CLASSIC", largest_classic)
    values = np.atleast_3d(with_gaps(0, shape).T).T
    uhiscale.write_raster(array(values).assign_attrs(units="°C"), tmp_path / "a.tif")
    assert (tmp_path / "a.tif").read_bytes()[2] == (42 if largest_classic else 43)
    with rasterio.open(tmp_path / "a.tif") as file:
        np.testing.assert_array_equal(file.read(), values)
        assert (file.units[-1], file.crs.to_epsg(), np.isnan(file.nodata)) == ("°C", 32614, True)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        overviews = len(file.overviews(1))
        starts = [
            int(file.get_tag_item("BLOCK_OFFSET_0_0", "TIFF", 1, n))
            for n in (None, *range(overviews))
        ]
    assert starts == sorted(starts, reverse=True)
    expected = array(values)
    for level in range(overviews):
        expected = expected.coarsen(y=2, x=2, boundary="pad").mean()
        with rasterio.open(tmp_path / "a.tif", overview_level=level) as file:
            np.testing.assert_allclose(file.read(), expected, rtol=1e-6)
    assert max(expected.shape) <= 512


def test_a_reader_other_than_gdal_opens_a_class_map(tmp_path):
    classes = np.random.default_rng(0).integers(1, 4, (700, 600))
    uhiscale.write_raster(array(classes).assign_attrs(flag_values=[1, 2, 3]), tmp_path / "a.tif")
    with Image.open(tmp_path / "a.tif") as image:
        np.testing.assert_array_equal(image, classes)
        image.seek(1)
        np.testing.assert_array_equal(image, classes[::2, ::2])
