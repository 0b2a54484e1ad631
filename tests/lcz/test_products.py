import zipfile
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from PIL import Image
from scipy import ndimage

import uhiscale
from tests.support import NORTH, UTM, WEST, array, lcz_steps, read, study, tif, vector
from uhiscale.lcz.filter import Filtered
from uhiscale.lcz.scores import SIMILARITY, accuracies
from uhiscale.learn.scores import Confusion
from uhiscale.raster.arrays import ArrayLayer


def test_the_generators_measures_by_hand():
    cells = np.array([[8, 2, 0], [1, 15, 4], [0, 2, 18]])
    expected = {"OA": 0.82, "OAu": 0.8846, "OAbu": 0.88, "OAw": 0.925}
    assert accuracies(Confusion(np.array([2, 6, 14]), cells)) == pytest.approx(expected, abs=1e-4)
    # Paved ground is neither built nor natural, and two natural classes are on one side.
    assert accuracies(Confusion(np.array([11, 14, 15]), cells))["OAbu"] == 1
    assert (12 * SIMILARITY[3]).round().tolist() == [
        8,
        7,
        6,
        12,
        11,
        10,
        9,
        6,
        9,
        7,
        6,
        7,
        6,
        4,
        1,
        4,
        4,
    ]


def test_the_filter_is_each_classes_own_gaussian_on_any_tiles():
    kernels = {1: (100, 200), 6: (150, 300), 8: (250, 500), 14: (75, 200), 17: (25, 50)}
    codes = np.random.default_rng(0).choice([*kernels, np.nan], (40, 50))
    layer = Filtered(ArrayLayer(array(codes, cell=25), classes=True))

    def blurred(mask, sigma, radius):
        return ndimage.gaussian_filter(1.0 * mask, sigma / 25, mode="constant", radius=radius // 25)

    shares = [blurred(codes == c, *own) / blurred(codes > 0, *own) for c, own in kernels.items()]
    expected = np.where(codes > 0, np.array(list(kernels))[np.argmax(shares, axis=0)], np.nan)
    for tile in layer.extent.tiles(17):
        np.testing.assert_array_equal(layer.read(tile)[0], expected[tile.slices()])


def test_an_existing_map_in_degrees_gives_every_product(data, tmp_path, client):
    path = next((data / "lcz").glob("*[Zz]aragoza*.tif"))
    folder = (
        uhiscale.run(study(tmp_path, {"map": {"do": "lcz-map", "path": str(path)}}), client=client)
        / "map"
    )
    shares = pd.read_csv(folder / "areas.csv", index_col=0).share_percent
    assert shares[14] == pytest.approx(100 * np.mean(read(path)[read(path) > 0] == 14), abs=0.5)
    with rasterio.open(folder / "100m.tif") as coarse, rasterio.open(folder / "w2w.tif") as w2w:
        assert coarse.res == (100, 100)
        assert (w2w.crs.to_epsg(), w2w.count, w2w.nodata, w2w.dtypes) == (4326, 1, 0, ("uint8",))
        codes, north = w2w.read(1), w2w.bounds.top
    assert set(np.unique(codes)) <= set(range(18))
    with zipfile.ZipFile(folder / "overlay.kmz") as archive:
        assert float(ElementTree.parse(archive.open("doc.kml")).find(".//{*}north").text) == north
        pixels = np.array(Image.open(archive.open("lcz.png")).convert("RGBA"))
    assert (pixels[codes == 17] == [0x6A, 0x6A, 0xFF, 255]).all()
    assert not pixels[codes == 0, 3].any()
    with rasterio.open(folder / "overlay.kmz") as overlay:
        assert overlay.bounds.top == pytest.approx(north)
    entries = ElementTree.parse(folder / "colours.qml").iter("paletteEntry")
    assert {own.get("value"): own.get("color") for own in entries}["1"] == "#8c0000"


def test_two_maps_are_compared_whatever_their_codes(tmp_path, client):
    first, second = (
        np.array([[2, 6, 14, 14, 0]], np.uint8),
        np.array([[2, 2, 104, 6, 107]], np.uint8),
    )
    steps = {
        name: {"do": "raster", "path": str(tif(tmp_path / f"{name}.tif", own))}
        for name, own in (("a", first), ("b", second))
    }
    path = study(tmp_path, steps | {"both": {"do": "lcz-compare", "maps": ["a", "b"]}})
    output = uhiscale.run(path, client=client)
    assert read(output / "both.tif").tolist() == [[100, 58, 100, 58, 255]]
    scores = pd.read_csv(output / "both/agreement.csv", index_col=0).value
    assert (scores.OA, scores.OAbu) == (0.5, 0.75)
    assert uhiscale.compare_lcz_maps(array(first), array(second))[0].OAw == pytest.approx(
        scores.OAw
    )
    tif(tmp_path / "b.tif", second + 40)
    with pytest.raises(ValueError, match="code 42 in 2 cells"):
        uhiscale.run(path, client=client)


def test_each_fault_of_a_training_polygon_is_found(tmp_path):
    looks = np.repeat([0.0, 10], 100) + np.random.default_rng(0).normal(0, 0.3, (60, 200))
    boxes = [(x, 0, x + 8, 8) for x in range(0, 200, 10)]
    faulty = {
        "small": (0, 20, 3, 23),
        "thin": (10, 20, 70, 22),
        "overlapping": (20, 4, 28, 12),
        "odd": (120, 20, 130, 30),
        "few": (40, 40, 50, 50),
        "small, empty": (60.6, 40.6, 60.9, 40.9),
    }
    left, top, right, bottom = 30 * np.array([*boxes, *faulty.values()]).T
    shapes = shapely.box(WEST + left, NORTH - bottom, WEST + right, NORTH - top)
    areas = vector(tmp_path / "areas.gpkg", shapes, lcz=[6] * 10 + [14] * 10 + [6, 6, 6, 6, 1, 6])
    with pytest.warns(UserWarning, match="separate polygon|No cells"):
        result = uhiscale.classify_lcz(
            {"a": array(looks)}, areas, trees=1, repeats=0, neighbourhoods=[]
        )
    assert result.training_areas.faults.tolist() == ["", "", "overlapping", *[""] * 17, *faulty]
    assert result.training_areas.resembles[23] == "D"


def test_the_checked_polygons_can_train_again(town, tmp_path, client):
    first = uhiscale.run(study(tmp_path, lcz_steps(town)), client=client)
    checked = first / "lcz/training_areas.gpkg"
    assert geopandas.read_file(checked).crs == UTM
    steps = lcz_steps(town, training=str(checked))
    second = uhiscale.run(study(tmp_path, steps), tmp_path / "again", client=client)
    np.testing.assert_array_equal(read(second / "lcz.tif"), read(first / "lcz.tif"))
