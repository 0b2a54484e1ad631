import math
import re
import shutil
import tarfile

import numpy as np
import pytest
import xarray as xr

import uhiscale
from tests.support import WEST, grid, nothing_computed, read, tif
from tests.thermal.products import product as write_product
from uhiscale.sources.landsat.metadata import parse_metadata

LEVEL_2 = "landsat/LC08_L2SP_008059_20191201_20200825_02_T1"
CLEAR, CLOUD, SHADOW, SNOW, FILL = 21824, 22280, 23888, 30048, 1
NAN = np.nan


def mtl(fields):
    lines = "".join(f"  {key} = {value}\n" for key, value in fields.items())
    return f"GROUP = L1_METADATA_FILE\n{lines}END_GROUP = L1_METADATA_FILE\nEND\n"


def scene(folder, day, row="039", on=None, **bands):
    """A Level-2 product of some bands, each given as one row of counts."""
    name = f"LC08_L2SP_027{row}_{day.replace('-', '')}_20240101_02_T1"
    fields = {"SPACECRAFT_ID": "LANDSAT_8", "SENSOR_ID": "OLI_TIRS", "DATE_ACQUIRED": day}
    fields |= {"PROCESSING_LEVEL": "L2SP", "COLLECTION_NUMBER": "02"}
    for token, counts in bands.items():
        tif(folder / f"{name}_{token}.TIF", np.array([counts], np.uint16), on)
        key = token.removeprefix("SR_B")
        quantity, gain, offset = (
            ("TEMPERATURE", 0.00341802, 149) if key == "ST_B10" else ("REFLECTANCE", 2.75e-5, -0.2)
        )
        fields |= {f"{quantity}_MULT_BAND_{key}": gain, f"{quantity}_ADD_BAND_{key}": offset}
        fields[f"FILE_NAME_BAND_{key}"] = f"{name}_{token}.TIF"
    (folder / f"{name}_MTL.txt").write_text(mtl(fields))


def reflectance(counts):
    return np.array(counts) * 2.75e-5 - 0.2


def test_level_2_check_values_and_masks(tmp_path):
    quality = [CLEAR, CLOUD, SHADOW, SNOW, FILL, CLEAR]
    counts = [10000] * 5 + [0]
    scene(tmp_path, "2020-07-01", SR_B4=counts, ST_B10=[44000] * 6, QA_PIXEL=quality)
    with nothing_computed():
        opened = uhiscale.open_landsat(tmp_path)
    np.testing.assert_allclose(opened.red[0, 0], [0.075, NAN, NAN, 0.075, NAN, NAN], rtol=1e-6)
    assert float(opened.thermal[0, 0, 0]) + 273.15 == pytest.approx(299.39, abs=0.005)
    assert opened.thermal.attrs["units"] == "°C"
    assert uhiscale.open_landsat(tmp_path, mask=["snow"]).red.count() == 3


def test_same_day_scenes_are_masked_then_merged(tmp_path):
    scene(tmp_path, "2020-07-01", "040", SR_B4=[9000, 9000, 0], QA_PIXEL=[CLEAR, CLOUD, FILL])
    east = grid(1, 3, west=WEST + 30)
    scene(tmp_path, "2020-07-01", "039", east, SR_B4=[12000, 13000, 14000], QA_PIXEL=[CLEAR] * 3)
    merged = uhiscale.open_landsat(tmp_path).red
    np.testing.assert_allclose(merged, [[reflectance([9000, 12000, 13000, 14000])]], rtol=1e-6)


def test_composites_indices_and_dates(tmp_path):
    for day, red, quality in (
        ("2019-12-20", 9000, CLEAR),
        ("2020-01-10", 10000, CLEAR),
        ("2020-02-10", 14000, CLEAR),
        ("2020-02-26", 40000, CLOUD),
        ("2020-07-01", 12000, CLEAR),
    ):
        scene(tmp_path, day, SR_B4=[red], SR_B5=[20000], QA_PIXEL=[quality])

    def red(**settings):
        return uhiscale.open_landsat(tmp_path, **settings).red.squeeze(["y", "x"]).to_series()

    assert red(composite="season").to_dict() == pytest.approx({"DJF": 0.075, "JJA": 0.13})
    assert red(composite="year", statistic="mean").to_dict() == pytest.approx(
        {"2019": 0.0475, "2020": 0.13}
    )
    assert red(composite="all", statistic="max").item() == pytest.approx(0.185)
    assert red(months=[12, 1], start="2020-01-01").index.astype(str).tolist() == ["2020-01-10"]
    ndvi = uhiscale.open_landsat(tmp_path, indices=["NDVI"], composite="season").ndvi
    assert float(ndvi[0, 0, 0]) == pytest.approx(0.275 / 0.425)


def test_an_mtl_from_before_2012_where_b10_is_blue(tmp_path):
    stem = "L5027039_03920080731"
    fields = {"SPACECRAFT_ID": '"Landsat5"', "SENSOR_ID": '"TM"', "ACQUISITION_DATE": "2008-07-31"}
    fields["SUN_ELEVATION"] = 30
    for band, low, high in ((1, -1.52, 193), (6, 1.238, 15.303)):
        tif(tmp_path / f"{stem}_B{band}0.TIF", np.array([[150]], np.uint8))
        fields |= {f"BAND{band}_FILE_NAME": f'"{stem}_B{band}0.TIF"', f"QCALMAX_BAND{band}": 255}
        fields |= {f"LMIN_BAND{band}": low, f"LMAX_BAND{band}": high, f"QCALMIN_BAND{band}": 1}
    (tmp_path / f"{stem}_MTL.txt").write_text(mtl(fields))
    opened = uhiscale.open_landsat(tmp_path).compute()

    radiance = -1.52 + 194.52 * 149 / 254
    assert opened.blue.item() == pytest.approx(math.pi * radiance * 1.01503**2 / 1983 / 0.5, 1e-4)
    kelvin = 1260.56 / math.log(607.76 / (1.238 + 14.065 * 149 / 254) + 1)
    assert opened.thermal.item() == pytest.approx(kelvin - 273.15, abs=1e-3)

    del fields["LMIN_BAND6"]
    (tmp_path / f"{stem}_MTL.txt").write_text(mtl(fields))
    with pytest.raises(ValueError, match=r"MTL\.txt, a pre-2012 MTL, has no RADIANCE_MINIMUM"):
        uhiscale.open_landsat(tmp_path)


def test_a_night_scene_gives_only_its_thermal_bands(town, tmp_path):
    night = shutil.copytree(next((town / "scenes").iterdir()), tmp_path / "night")
    path = next(night.glob("*MTL.txt"))
    path.write_text(re.sub("SUN_ELEVATION = .*", "SUN_ELEVATION = -20", path.read_text()))
    assert list(uhiscale.open_landsat(night)) == ["thermal", "thermal2"]


@pytest.mark.parametrize(
    "rename",
    [
        lambda name: f"clip_{name.replace('.TIF', '_austin.tif')}",
        str.lower,
        lambda name: name[41:],
        lambda name: re.sub(r"_B(\d+)", r"_band\1", name),
    ],
)
def test_renamed_copies(town, tmp_path, rename):
    original = next((town / "scenes").iterdir())
    for file in original.iterdir():
        shutil.copy(file, tmp_path / rename(file.name))
    (tmp_path / "._B4.TIF").write_text("left by macOS")
    xr.testing.assert_equal(uhiscale.open_landsat(tmp_path), uhiscale.open_landsat(original))


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_archives_are_read_in_place(town, tmp_path, kind):
    original = next((town / "scenes").iterdir())
    archive = shutil.make_archive(tmp_path / "my scene", kind, original)
    xr.testing.assert_equal(uhiscale.open_landsat(archive), uhiscale.open_landsat(original))
    assert len(list(tmp_path.iterdir())) == 1


def test_an_mtl_or_some_bands_can_be_named(town):
    folder = next((town / "scenes").iterdir())
    whole = uhiscale.open_landsat(folder)
    xr.testing.assert_equal(uhiscale.open_landsat(folder / "*MTL.txt"), whole)
    xr.testing.assert_equal(uhiscale.open_landsat(folder / "*_B[45].TIF"), whole[["red", "nir"]])


def test_damaged_products_are_named(town, tmp_path):
    copy = shutil.copytree(next((town / "scenes").iterdir()), tmp_path / "scene")
    with tarfile.open(tmp_path / "cut.tar.gz", "w:gz") as tar:
        tar.add(copy, ".")
    for path, message in (
        (tmp_path / "cut.tar.gz", r"cut\.tar\.gz is cut short"),
        (next(copy.glob("*_B5.TIF")), r"_B5\.TIF cannot be read"),
        (next(copy.glob("*MTL.txt")), r"MTL\.txt cannot be read as an MTL"),
    ):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(ValueError, match=message):
            uhiscale.open_landsat(path)


def test_a_band_that_is_already_scaled_is_not_scaled_again(tmp_path):
    scene(tmp_path, "2020-07-01", ST_B10=[44000], SR_B4=[10000])
    for value in (26.24, 299.39, 44000):
        tif(next(tmp_path.glob("*B10.TIF")), np.array([[value]], np.float32))
        assert float(uhiscale.open_landsat(tmp_path).thermal.max()) == pytest.approx(
            26.24, abs=0.01
        )
    tif(next(tmp_path.glob("*B4.TIF")), np.array([[0.075]], np.float32))
    with pytest.raises(ValueError, match="no longer holds the counts"):
        uhiscale.open_landsat(tmp_path)


def test_the_three_mtl_formats_agree_and_keep_the_levels_apart(data):
    parsed = [parse_metadata(p.read_bytes(), p.name) for p in (data / LEVEL_2).glob("*MTL.*")]
    assert len(parsed) == 3
    for metadata in parsed:
        assert metadata.number("REFLECTANCE_MULT_BAND_4") == 2.75e-5
        assert float(metadata.level_1["REFLECTANCE_MULT_BAND_4"]) == 2e-5
        assert (metadata.level, metadata.acquired) == (2, parsed[0].acquired)


def test_a_real_level_2_product(data):
    opened = uhiscale.open_landsat(
        data / LEVEL_2, bands=["red", "thermal", "uncertainty"]
    ).compute()
    clear = read(next((data / LEVEL_2).glob("*QA_PIXEL.TIF"))) & 31 == 0
    counts = read(next((data / LEVEL_2).glob("*SR_B4.TIF")))
    expected = np.where(clear & (counts > 0), reflectance(counts), NAN)
    np.testing.assert_allclose(opened.red[0], expected, atol=1e-6)
    assert opened.thermal.count() == 21_323
    assert 1 < opened.uncertainty.median() < 8


def test_every_reference_product_loads_with_plausible_values(data):
    landsat = data / "landsat"
    products = [*landsat.glob("mini/*"), *landsat.glob("montana/*")]
    products += [landsat / name for name in ("marburg", "mendoza", "para-tm")]
    assert len(products) == 16
    for product in products:
        opened = uhiscale.open_landsat(product, indices=["ndvi"], mask=[]).compute()
        assert {"blue", "green", "red", "nir", "swir1", "swir2", "thermal"} <= set(opened), product
        assert 0 < opened.red.median() < 0.7, product
        assert -40 < opened.thermal.median() < 50, product
        assert abs(opened.ndvi).max() <= 1, product


def test_sensors_stack_by_role(data):
    opened = uhiscale.open_landsat(data / "landsat/montana")
    assert opened.time.dt.year.values.tolist() == [1997, 2007, 2015]
    assert (opened.coastal.count(["y", "x"]) > 0).values.tolist() == [False, False, True]
    quality = read(next(data.glob("landsat/montana/lc8*/*BQA.TIF")))
    assert opened.red[2].notnull().values[quality == 2720].all()
    assert opened.red[2].isnull().values[quality & 16 > 0].all()


def test_new_york_with_its_prefixes_and_undeclared_fill(data):
    thermal = uhiscale.open_landsat(data / "new-york").thermal.compute()
    np.testing.assert_allclose(
        thermal.median(["y", "x"]) + 273.15, [304.0, 298.6, 299.8], atol=0.06
    )


def test_the_rounded_gain_of_old_files_is_not_used(data):
    counts = read(data / "landsat/para-tm/LT52240631988227CUB02_B6.TIF").astype(float)
    kelvin = 1260.56 / np.log(607.76 / (1.238 + 14.065 * (counts - 1) / 254) + 1)
    thermal = uhiscale.open_landsat(data / "landsat/para-tm").thermal[0]
    np.testing.assert_allclose(thermal, kelvin - 273.15, atol=1e-3)


def test_surface_reflectance_from_before_collection_2(data):
    opened = uhiscale.open_landsat(data / "landsat/mendoza/*sr_band*")
    counts = read(data / "landsat/mendoza/LC82320832016040LGN00_sr_band4.tif")
    np.testing.assert_allclose(opened.red[0], counts / 10_000, rtol=1e-6)
    assert opened.processing.item() == "surface"


def test_bands_with_no_mtl_are_uncalibrated(data):
    opened = uhiscale.open_landsat(data / "hong-kong/landsat_8")
    counts = read(next(data.glob("hong-kong/landsat_8/*2013333*/*_B10.tif")))
    np.testing.assert_array_equal(opened.thermal.sel(time="2013-11-29").fillna(0), counts)
    assert set(opened.processing.values) == {"uncalibrated"}
    assert 10 < uhiscale.open_landsat(data / "muenster/scenes").thermal.mean() < 40
    with pytest.raises(ValueError, match="ndvi needs reflectance"):
        uhiscale.open_landsat(data / "hong-kong/landsat_8", indices=["ndvi"])


def test_mss_and_lone_mtls_are_refused_with_the_reason(data):
    files = list((data / "landsat/metadata-only").iterdir())
    assert len(files) == 10
    for path in files:
        with pytest.raises(ValueError, match="MSS" if "LM5" in path.name else "no band files"):
            uhiscale.open_landsat(path)


def test_levels_do_not_share_a_composite(data):
    with pytest.raises(ValueError, match="measure different things"):
        uhiscale.open_landsat(data / "landsat/mini/*_090084_*", composite="all")


def test_a_truncated_scene_is_skipped_only_on_request_and_then_named(town, tmp_path):
    scenes = shutil.copytree(town / "scenes", tmp_path / "scenes")
    band = min(scenes.glob("*/*_B5.TIF"))
    band.write_bytes(band.read_bytes()[: band.stat().st_size * 9 // 10])
    with pytest.raises(ValueError, match=band.name):
        uhiscale.open_landsat(scenes).compute()
    with pytest.warns(UserWarning, match=f"Skipped: .*{band.name}"):
        opened = uhiscale.open_landsat(scenes, skip_unusable=True).compute()
    assert opened.sizes["time"] == len(list(scenes.iterdir())) - 1


def test_landsat_5_8_and_9_stack_by_meaning_and_not_by_number(tmp_path):
    write_product(tmp_path, "2000-07-01", 5, level=2, SR_B3=10_000, SR_B4=20_000)
    for day, satellite in (("2020-07-01", 8), ("2022-07-01", 9)):
        write_product(tmp_path, day, satellite, level=2, SR_B3=8000, SR_B4=10_000, SR_B5=20_000)
    opened = uhiscale.open_landsat(tmp_path).squeeze()
    np.testing.assert_allclose([opened.red, opened.nir], [[0.1] * 3, [0.3] * 3], rtol=1e-6)
    assert opened.green.notnull().values.tolist() == [False, True, True]
