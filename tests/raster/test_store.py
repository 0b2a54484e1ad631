import numpy as np
import pytest
import rasterio
import xarray as xr

import uhiscale
from tests.support import NORTH, WEST, array, grid, tif, with_gaps
from uhiscale.lcz.legend import LCZ_BAND
from uhiscale.raster import layer as layers
from uhiscale.raster import store
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.focal import Focal, Neighbourhood
from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.legends import plain_legend
from uhiscale.raster.store import open_store, write_store

VALUES = with_gaps(0, (600, 1100))
VALUES[:512, :512] = np.nan


class Watched(Layer):
    def __init__(self, fails_at=None):
        super().__init__(grid(*VALUES.shape), [Band("heat", "°C")])
        self.windows, self.fails_at = [], fails_at

    def _fill(self, window, out):
        if window[:2] == self.fails_at:
            raise InterruptedError
        self.windows.append(window)
        out[0] = VALUES[window.slices()]


def test_a_store_opens_here_and_in_xarray_with_every_cell_in_its_place(tmp_path):
    write_store(Watched(), tmp_path / "a.zarr", "")
    ours = uhiscale.open_raster(tmp_path / "a.zarr")
    theirs = xr.open_zarr(tmp_path / "a.zarr", consolidated=False).heat
    for opened in (ours, theirs):
        np.testing.assert_array_equal(opened, VALUES)
        assert opened.odc.geobox == grid(*VALUES.shape)
        assert opened.attrs["units"] == "°C"


def test_an_interrupted_store_is_refused_and_then_finished_from_where_it_stopped(tmp_path):
    path = tmp_path / "a.zarr"
    with pytest.raises(InterruptedError):
        write_store(Watched(fails_at=(0, 1024)), path, "")
    assert not path.exists()
    with pytest.raises(ValueError, match="incomplete"):
        open_store(tmp_path / "a.zarr.partial")

    write_store(Watched(), path, "")
    (path / "heat/c/1/2").unlink()
    (path / "heat/c/0/0").write_bytes(b"")
    with pytest.raises(ValueError, match="incomplete"):
        open_store(path)
    second = Watched()
    np.testing.assert_array_equal(write_store(second, path, "").read()[0], VALUES)
    assert sorted(window[:2] for window in second.windows) == [(0, 0), (512, 1024)]


def test_bands_with_any_names_stay_inside_the_store(tmp_path):
    bands = [Band("../../up"), Band("x")]
    write_store(Stack([Watched(), Watched()], bands), tmp_path / "in" / "a.zarr", "")
    assert open_store(tmp_path / "in" / "a.zarr").bands == tuple(bands)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_derived_layer_reads_within_its_budget_and_gives_the_same(monkeypatch):
    source = Watched()
    layer = Focal(source, [Neighbourhood(source.grid, source.bands, ["std"], 330)], kept=True)
    whole = layer.read()
    source.windows.clear()
    monkeypatch.setattr(layers, "VALUE_BUDGET", 50_000)
    np.testing.assert_array_equal(layer.read(), whole)
    assert max(window.cells for window in source.windows) <= 50_000


def test_a_class_map_is_a_cog_with_colours_names_and_nodata(tmp_path):
    classes = np.where(np.isnan(VALUES), np.nan, np.nan_to_num(VALUES).astype(int) % 17 + 1)
    write_geotiff(Stack([ArrayLayer(array(classes))], [LCZ_BAND]), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.dtypes, file.nodata, file.descriptions) == (("uint8",), 0, ("lcz",))
        assert file.colormap(1)[17] == (0x6A, 0x6A, 0xFF, 255)
        assert file.tags(1)["CLASS_11"] == "LCZ A dense trees"
        assert (file.transform, file.crs.to_epsg()) == (grid(1, 1).affine, 32614)
        assert file.overviews(1)
        np.testing.assert_array_equal(file.read(1), np.nan_to_num(classes))
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


@pytest.mark.parametrize("codes", [(0, 3, 17), (0, 3, 255), (-1, 0, 70000)])
def test_no_class_vanishes_into_nodata(tmp_path, codes):
    values = np.array([[*codes, np.nan]] * 2)
    layer = Stack([ArrayLayer(array(values))], [Band("a", "", True, plain_legend(codes))])
    write_geotiff(write_store(layer, tmp_path / "a.zarr", ""), tmp_path / "a.tif")
    np.testing.assert_array_equal(uhiscale.open_raster(tmp_path / "a.tif"), values)


def test_a_dataset_is_written_with_its_names(tmp_path):
    uhiscale.write_raster(
        uhiscale.focal(array(VALUES).chunk(400), ["min", "max"], 30), tmp_path / "a.tif"
    )
    np.testing.assert_array_equal(uhiscale.open_raster(tmp_path / "a.tif").sel(band="max"), VALUES)


def test_a_marker_keeps_its_ground_through_a_crop_uneven_chunks_a_store_and_a_geotiff(
    tmp_path, monkeypatch
):
    values = VALUES.copy()
    values[550, 700] = 999
    opened = uhiscale.open_raster(tif(tmp_path / "a.tif", values))
    cropped = opened[7:, 13:].chunk(y=(100, 1, 492), x=333)
    written, write = [], store._write
    monkeypatch.setattr(store, "_write", lambda *own: written.append(own[1]) or write(*own))
    stored = write_store(ArrayLayer(cropped), tmp_path / "b.zarr", "")
    chunks = [chunk for window in written for chunk in window.tiles(512)]
    assert sorted(chunks) == sorted(stored.extent.tiles(512))

    np.testing.assert_array_equal(uhiscale.open_raster(tmp_path / "b.zarr"), values[7:, 13:])
    x, y = WEST + 30 * 700.5, NORTH - 30 * 550.5
    for own in (opened, xr.open_zarr(tmp_path / "b.zarr", consolidated=False)[stored.arrays[0]]):
        assert own.sel(x=x, y=y) == 999
    write_geotiff(stored, tmp_path / "c.tif")
    with rasterio.open(tmp_path / "c.tif") as file:
        assert file.xy(*np.argwhere(file.read(1) == 999)[0]) == (x, y)
