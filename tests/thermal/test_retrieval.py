import numpy as np
import pandas as pd
import pytest
import xarray as xr

import uhiscale
from tests.support import WEST, array, grid, nothing_computed, read, tif
from tests.thermal.products import (
    CLEAR,
    CLOUD,
    EXAMPLE,
    FILL,
    HALF_GREEN,
    level_1_counts,
    level_2_counts,
    product,
)
from uhiscale.api.retrieval import surface_temperature
from uhiscale.api.thermal import open_temperature
from uhiscale.sources.landsat.calibration import to_celsius
from uhiscale.thermal.atmosphere import PROFILES, standard_profile, vapour_from_air
from uhiscale.thermal.emissivity import from_ndvi
from uhiscale.thermal.vapour import ratio_vapour

pytestmark = pytest.mark.filterwarnings("ignore:For ")
NAN = np.nan
SUMMER = {"water_vapour": 1.5, "air_temperature": 25, "atmosphere": "mid-latitude summer"}
WINTER = {"water_vapour": 1, "air_temperature": 5, "atmosphere": "mid-latitude-winter"}
PATH = {"transmittance": 0.85, "upwelling": 1.2, "downwelling": 2.0}


def kelvin(folder, **settings):
    return open_temperature(folder, **settings).values.squeeze().astype(float) + 273.15


@pytest.mark.parametrize(
    ("satellite", "method", "settings", "expected"),
    [
        (8, "radiative-transfer", PATH, 307.6268),
        (8, "mono-window", SUMMER, 307.9137),
        (8, "mono-window", {**SUMMER, "transmittance": 0.871555}, 306.9706),
        (8, "single-channel", SUMMER, 307.8465),
        # ψ = (1.176471, -3.411765, 2), γ = 6.877569 and δ = 234.01273.
        (8, "single-channel", PATH, 307.7343),
        (8, "split-window", SUMMER, 307.7070),
        (5, "mono-window", {**SUMMER, "emissivity": 0.97}, 305.5578),
        (5, "mono-window", {**WINTER, "emissivity": 0.97}, 307.8470),
        (8, "mono-window", WINTER, 310.9087),
        (5, "single-channel", {**SUMMER, "emissivity": 0.97}, 308.2605),
    ],
)
def test_worked_examples(tmp_path, satellite, method, settings, expected):
    product(tmp_path, satellite=satellite, **(EXAMPLE if satellite == 8 else {"B6": 150}))
    assert kelvin(tmp_path, method=method, **settings) == pytest.approx(expected, abs=0.002)
    bands = uhiscale.open_landsat(tmp_path).compute()
    found = surface_temperature(bands, method, **settings)
    assert found.item() + 273.15 == pytest.approx(expected, abs=0.002)
    assert found.method.item() == method


def test_worked_examples_of_emissivity_and_vapour():
    red, nir = np.float32([[0.13, 0.2, 0.03, 0.06, NAN, 0.3], [0.27, 0.22, 0.4, 0.04, 0.3, 0.28]])
    for channel, expected in (
        ("e6", [0.987, 0.972, 0.99, 0.99, NAN, 0.9685]),
        ("e10", [0.975, 0.9698, 0.987, 0.992, NAN, 0.9652]),
        ("e11", [0.980, 0.9766, 0.989, 0.998, NAN, 0.9739]),
    ):
        np.testing.assert_allclose(from_ndvi(red, nir, channel), expected, atol=1e-6)
    assert vapour_from_air(25, 50) == pytest.approx(1.7235, abs=1e-4)
    first = np.arange(300.0, 305)
    assert ratio_vapour(first, 0.9 * first + 28.5) == pytest.approx(1.8388, abs=1e-4)
    assert ratio_vapour(first * 0, first) is None
    assert ratio_vapour(first, first[[1, 0, 3, 2, 4]]) is None


def test_plancks_law_is_inverted_to_float32s_precision():
    radiance = np.geomspace(0.01, 300, 50_000).astype(np.float32)
    exact = 1321.0789 / np.log(774.8853 / radiance.astype(float) + 1)
    np.testing.assert_allclose(to_celsius(radiance, (774.8853, 1321.0789)) + 273.15, exact, 1e-6)
    assert np.isnan(to_celsius(np.float32([0, -1, -1e4, NAN]), (774.8853, 1321.0789))).all()


def test_standard_atmospheres():
    for place, name in (
        ((41, 7), "mid-latitude-summer"),
        ((-41, 1), "mid-latitude-summer"),
        ((-41, 7), "mid-latitude-winter"),
        ((52, 4), "us-standard"),
        ((-4, 8), "tropical"),
        ((65, 7), "subarctic-summer"),
    ):
        assert standard_profile(*place) == name
    for profile in PROFILES.values():
        for is_tirs in (False, True):
            steps = np.diff([profile.transmittance(w, is_tirs) for w in np.arange(0.2, 5, 0.01)])
            assert np.abs(steps).max() < 0.02


@pytest.mark.parametrize("method", ["split-window", "mono-window", "single-channel"])
def test_landsat_8_and_9_agree_by_their_own_constants(tmp_path, method):
    warmth, found = np.linspace(285, 325, 200), []
    for satellite in (8, 9):
        ten, eleven = (level_1_counts(warmth - n, satellite, f"1{n}") for n in (0, 1))
        folder = product(
            tmp_path / str(satellite), satellite=satellite, B10=ten, B11=eleven, **HALF_GREEN
        )
        found.append(kelvin(folder, method=method, **SUMMER))
    assert np.abs(found[0] - found[1]).max() < 0.01


@pytest.mark.parametrize(
    ("satellite", "settings", "method", "atmosphere"),
    [
        (5, {}, "mono-window", "standard mid-latitude-summer"),
        (5, {"water_vapour": "15 mm"}, "single-channel", "given"),
        (5, {"water_vapour": 4}, "mono-window", "given, standard mid-latitude-summer"),
        (
            5,
            {"air_temperature": "77F", "humidity": 50},
            "mono-window",
            "vapour from humidity, given",
        ),
        (5, PATH, "radiative-transfer", "given"),
        (8, {}, "split-window", "standard mid-latitude-summer"),
    ],
)
def test_the_best_method_is_chosen_and_recorded(tmp_path, satellite, settings, method, atmosphere):
    product(tmp_path, satellite=satellite, **(EXAMPLE if satellite == 8 else {"B6": 150}))
    found = open_temperature(tmp_path, **settings)
    assert (found.method.item(), found.atmosphere.item()) == (method, atmosphere)
    assert found.emissivity.item() == ("ndvi" if satellite == 8 else "0.98")


def test_vapour_from_the_two_bands_by_every_way_in(tmp_path):
    warmth = np.random.default_rng(0).uniform(295, 315, (70, 120))
    ten, eleven = level_1_counts(warmth, 8, "10"), level_1_counts(0.9 * warmth + 28.5, 8, "11")
    ten[0, 0] = 0
    product(tmp_path, B10=ten, B11=eleven, **HALF_GREEN)
    expected = kelvin(tmp_path, water_vapour=1.8388) - 273.15
    roles = {"thermal": "B10", "thermal2": "B11", "red": "B4", "nir": "B5"}
    counts = xr.Dataset(
        {r: array(read(next(tmp_path.glob(f"*{b}.TIF")))) for r, b in roles.items()}
    )
    mtl = next(tmp_path.glob("*MTL.txt"))
    with nothing_computed():
        lazy = [
            open_temperature(tmp_path),
            surface_temperature(uhiscale.open_landsat(tmp_path)),
            surface_temperature(counts.chunk(x=(7, 113), y=33), mtl=mtl),
        ]
    immediate = surface_temperature(counts, mtl=mtl, water_vapour="bands")
    assert [bool(own.chunks) for own in (*lazy, immediate)] == [True, True, True, False]
    for found in (*lazy, immediate):
        found = found.compute()
        np.testing.assert_allclose(found.squeeze(), expected, atol=0.001)
        assert found.water_vapour.item() == pytest.approx(1.8388, abs=0.002)
        assert found.atmosphere.item() == "vapour from the thermal bands"
    with pytest.raises(ValueError, match="counts with no calibration"):
        surface_temperature(counts)


def test_weather_by_date(tmp_path):
    for day in ("2020-07-01", "2020-07-17", "2020-08-02"):
        product(tmp_path, day, 5, B6=150)
    text = "Station 7\n\nDate;Temperature (°F);RH [%]\n01.07.2020;77,0;50\n17.07.2020;86;-999\n"
    (tmp_path / "weather.csv").write_text(text)
    with pytest.warns(UserWarning, match="For 2020-08-02, the weather table has no row"):
        found = open_temperature(tmp_path, weather=tmp_path / "weather.csv")
    np.testing.assert_allclose(found.air_temperature, [25, 30, 21.05])
    np.testing.assert_allclose(found.water_vapour, [1.7235, 2.92, 2.92], atol=1e-4)
    frame = pd.DataFrame(
        {"tcwv (kg/m²)": [15.0], "air_temp_K": 300.15}, pd.to_datetime(["2020-07-17"])
    )
    day = open_temperature(tmp_path, weather=frame)[1]
    assert (day.water_vapour, day.air_temperature) == pytest.approx((1.5, 27))
    for rows, message in (
        ("date,temp\n2020-07-01,298.15", "line 2: temp is 298.15 °C.*kelvin"),
        ("date,temp (mph)\n2020-07-01,20", "not understood"),
        ("date,temp\n2021-07-01,20", "no row for any scene"),
        ("date,temp\n2020-07-01,20\n2020-07-01,22", "line 3.*has a row already"),
        ("date,wind\n2020-07-01,20", "none of the columns"),
    ):
        (tmp_path / "weather.csv").write_text(rows)
        with pytest.raises(ValueError, match=message):
            open_temperature(tmp_path, weather=tmp_path / "weather.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"air_temperature": 298}, "kelvin or Fahrenheit"),
        ({"air_temperature": "25 K"}, "is the unit right"),
        ({"air_temperature": 25, "humidity": 0.5}, "fraction"),
        ({"water_vapour": 15}, "mm or kg/m²"),
        ({"transmittance": 85}, "write 85 %"),
        ({"humidity": 50}, "without `air_temperature`"),
        ({"upwelling": 1.2}, "without `transmittance`"),
        ({"emissivity": 97}, "outside 0.5 to 1"),
        ({"emissivity": "ndvi"}, "lacks the red band"),
        ({"water_vapour": "bands"}, "cannot give water vapour"),
        ({"method": "split-window"}, "one thermal band"),
        ({"method": "usgs"}, "no surface temperature from the USGS"),
        ({"method": "radiative-transfer"}, "needs `transmittance`"),
        ({"water_vapor": 1}, "Did you mean 'water_vapour'"),
    ],
)
def test_settings_that_cannot_work_name_the_cause(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        open_temperature(product(tmp_path, satellite=5, B6=150), **settings)


def test_emissivity_from_finer_cover_and_from_a_raster(tmp_path):
    product(tmp_path, satellite=5, B6=[150, 150])
    cover = array(np.tile([1, 1, 1, 2], (2, 1)), cell=15)
    expected = [kelvin(tmp_path, emissivity=own)[0] for own in (0.973, (0.973 + 0.9) / 2)]
    by_class = {"emissivity": cover, "class_emissivity": {1: "built", 2: 0.9}}
    np.testing.assert_allclose(kelvin(tmp_path, **by_class), expected, atol=1e-3)
    bands = uhiscale.open_landsat(tmp_path).compute()
    np.testing.assert_allclose(
        surface_temperature(bands, **by_class)[0, 0] + 273.15, expected, atol=1e-3
    )
    raster = tif(tmp_path / "e" / "e.tif", np.float32([[0.973, 0]]))
    np.testing.assert_allclose(kelvin(tmp_path, emissivity=raster), [expected[0], NAN], atol=1e-3)
    with pytest.raises(ValueError, match="classes 2 of values have no emissivity"):
        kelvin(tmp_path, emissivity=cover, class_emissivity={1: "built"})
    with pytest.raises(ValueError, match="values near 9730"):
        kelvin(tmp_path, emissivity=array([[9730.5, 9730]]))


def test_level_2_is_never_retrieved_again_and_keeps_hot_roofs(tmp_path):
    product(tmp_path, level=2, ST_B10=[44_000, level_2_counts(85), 0])
    np.testing.assert_allclose(kelvin(tmp_path), [299.39, 358.15, NAN], atol=0.005)
    with pytest.raises(ValueError, match="holds surface temperature already"):
        open_temperature(tmp_path, method="mono-window")
    product(tmp_path, **EXAMPLE)
    assert open_temperature(tmp_path).method.item() == "usgs"
    assert kelvin(tmp_path, method="split-window", **SUMMER)[0] == pytest.approx(307.707, abs=0.002)


def test_bands_in_memory_are_corrected_exactly_once(tmp_path):
    bands = uhiscale.open_landsat(product(tmp_path / "a", level=2, ST_B10=44_000), composite="all")
    assert float(surface_temperature(bands, sensor=8).max()) == pytest.approx(26.24, abs=0.005)
    older = product(tmp_path / "b", B10=1)
    next(older.glob("*.TIF")).unlink()
    mtl = next(older.glob("*MTL.txt"))
    mtl.write_text(mtl.read_text().replace("NUMBER = 02", "NUMBER = 01"))
    for band, count in (("sr_band4", 1300), ("sr_band5", 2700), ("bt_band10", 3037)):
        tif(older / mtl.name.replace("MTL.txt", f"{band}.tif"), np.int16([[count]]))
    found = surface_temperature(uhiscale.open_landsat(older), "mono-window", **SUMMER)
    assert float(found.max()) + 273.15 == pytest.approx(307.97, abs=0.01)


def test_a_real_cell_of_the_level_2_layers(tmp_path):
    layers = {"ST_TRAD": 9017, "ST_URAD": 4954, "ST_DRAD": 2094, "ST_ATRAN": 3601, "ST_EMIS": 9841}
    product(tmp_path, level=2, ST_B10=47_720, **layers)
    assert kelvin(tmp_path) == pytest.approx(312.1079, abs=0.001)
    assert kelvin(tmp_path, method="radiative-transfer") == pytest.approx(312.2386, abs=0.001)
    assert kelvin(tmp_path, emissivity=0.9841) == pytest.approx(312.2386, abs=0.001)


def test_unusable_scenes_name_the_cause(tmp_path):
    product(tmp_path / "a", "2020-07-01", level=2, SR_B4=9000)
    product(tmp_path / "b", "2020-07-02", level=2, ST_B10=44_000, QA_PIXEL=[CLOUD, FILL])
    next(product(tmp_path / "c", "2020-07-03", **EXAMPLE).glob("*MTL.txt")).unlink()
    causes = {"a": "no thermal band", "b": "wholly under cloud", "c": "counts with no calibration"}
    for folder, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            open_temperature(tmp_path / folder)
    product(tmp_path / "d", "2020-07-04", level=2, ST_B10=44_000, QA_PIXEL=CLEAR)
    with pytest.warns(UserWarning, match="Left out") as heard:
        assert open_temperature(tmp_path, skip_unusable=True).sizes["time"] == 1
    assert all(cause in str(own.message) for cause, own in zip(causes.values(), heard, strict=True))


def test_a_days_scenes_are_masked_then_merged_and_count_once(tmp_path):
    west, east = level_2_counts([[20, 20, 20], [30, 31, 32]])
    product(tmp_path, level=2, row="040", ST_B10=west, QA_PIXEL=[CLEAR, CLEAR, FILL])
    product(tmp_path, level=2, on=grid(1, 3, west=WEST + 30), ST_B10=east)
    np.testing.assert_allclose(open_temperature(tmp_path), [[[20, 20, 31, 32]]], atol=0.002)


@pytest.mark.parametrize("name", ["lst.tif", "LC08_L2SP_027039_20200701_20240101_02_T1_ST_B10.TIF"])
@pytest.mark.parametrize("convert", [np.float32, lambda c: c + 273.15, level_2_counts])
def test_ready_rasters_in_any_unit(tmp_path, name, convert):
    celsius = np.array([[26.24, 31.5, 72.3, NAN]])
    path = tif(tmp_path / name, np.nan_to_num(convert(celsius)))
    np.testing.assert_allclose(open_temperature(path)[0], celsius, atol=0.002)


@pytest.mark.parametrize(
    ("values", "units", "message"),
    [
        (np.uint16([28_000, 30_000]), None, "no calibration"),
        (np.uint8([140, 150]), None, "no calibration"),
        (np.float32([0.2, 0.7]), None, "like an index"),
        (np.float32([86.5, 95]), None, "state the `units`"),
        (np.float32([26.5, 31]), "usgs-counts", "cannot be a surface's temperature"),
    ],
)
def test_rasters_that_are_not_plainly_temperature(tmp_path, values, units, message):
    with pytest.raises(ValueError, match=message):
        open_temperature(tif(tmp_path / "a.tif", values[None]), units=units)


def test_stated_units_and_frost(tmp_path):
    path = tif(tmp_path / "a 2020-01-05.tif", np.float32([[86, 95]]))
    found = open_temperature(path, units="Fahrenheit")
    np.testing.assert_allclose(found.sel(time="2020-01-05"), [[30, 35]], atol=1e-4)
    frost = np.float32([[-3, -0.5, 0, 0.5, 4]])
    np.testing.assert_array_equal(open_temperature(tif(tmp_path / "b.tif", frost))[0], frost)


@pytest.mark.parametrize(
    ("folder", "limit"),
    [
        ("LC08_L2SP*", 0.2),
        ("mini/LC08_L2SP*", 0.2),
        ("mini/LE07_L2SP*", 0.5),
        ("mini/LT05_L2SP*", 0.5),
    ],
)
def test_radiative_transfer_agrees_with_the_usgs(data, folder, limit):
    path = data / "landsat" / folder
    error = kelvin(path, method="radiative-transfer") - kelvin(path, method="usgs")
    assert np.isfinite(error).sum() > 100
    assert 0 < np.sqrt(np.nanmean(error**2)) < limit


def test_every_reference_product_gives_plausible_temperature(data):
    landsat = data / "landsat"
    folders = [*landsat.glob("mini/*"), *landsat.glob("montana/*"), data / "muenster/scenes"]
    for path in folders + [landsat / name for name in ("marburg", "mendoza", "para-tm")]:
        assert -60 < np.nanmedian(open_temperature(path, mask=[])) < 55, path
    with pytest.raises(ValueError, match="counts with no calibration"):
        open_temperature(data / "hong-kong/landsat_8")


@pytest.mark.parametrize(
    ("crs", "at", "heading", "clock", "expected"),
    [
        ("EPSG:32756", "23:50", "date", "", 21),
        ("EPSG:32760", "22:05", "date", " 11:05+13:00", 21),
        ("EPSG:32701", "21:50", "date", "", 21),
        ("EPSG:32604", "21:00", "date", "", 20),
        ("EPSG:32756", "23:50", "date (UTC)", "", 20),
        ("EPSG:32756", "23:50", "date_utc", "", 20),
        ("EPSG:32756", "23:50", "time", "T23:50Z", 20),
    ],
)
def test_weather_is_that_of_the_local_day_unless_dated_in_utc(
    tmp_path, crs, at, heading, clock, expected
):
    on = grid(1, 1, north=6_250_000, crs=crs)
    product(tmp_path, "2016-01-20", 5, on=on, at=f"{at}:23.05Z", B6=150)
    days = [19, 20, 21]
    weather = pd.DataFrame({heading: [f"2016-01-{n}{clock}" for n in days], "temp": days})
    counts = xr.Dataset(
        {"thermal": uhiscale.open_raster(next(tmp_path.glob("*.TIF")), kind="quantity")}
    )
    for found in (
        open_temperature(tmp_path, weather=weather),
        surface_temperature(uhiscale.open_landsat(tmp_path), weather=weather),
        surface_temperature(counts, mtl=next(tmp_path.glob("*MTL.txt")), weather=weather),
    ):
        assert found.air_temperature.item() == expected


def test_the_day_before_never_stands_in_for_the_local_day(tmp_path):
    sydney = grid(1, 1, north=6_250_000, crs="EPSG:32756")
    product(tmp_path, "2016-01-20", 5, on=sydney, at="23:50:23.05Z", B6=150)
    with pytest.raises(ValueError, match=r"day: 2016-01-21\..*`date \(UTC\)`"):
        open_temperature(tmp_path, weather=pd.DataFrame({"date": ["2016-01-20"], "temp": [20]}))


def test_a_winter_day_in_fahrenheit_is_not_taken_for_a_heatwave(tmp_path):
    product(tmp_path, "2016-01-20", 5, on=grid(1, 1, north=4_500_000), B6=150)

    def air(heading):
        weather = pd.DataFrame({"date": ["2016-01-20"], heading: [41]})
        return open_temperature(tmp_path, weather=weather).air_temperature.item()

    assert (air("temp (F)"), air("temp (C)")) == pytest.approx((5, 41))
    with pytest.raises(ValueError, match="41 with no unit"):
        air("temp")


@pytest.mark.parametrize("fill", [-99, -999, 9999, 65535])
def test_undeclared_fill_is_no_temperature_however_much_there_is(tmp_path, fill):
    path = tif(tmp_path / "a.tif", [[30.5, 75.5, fill, fill, fill, 31.5, fill]])
    expected = [30.5, 75.5, NAN, NAN, NAN, 31.5, NAN]
    np.testing.assert_array_equal(open_temperature(path).squeeze(), expected)


def test_every_band_of_a_ready_raster_must_hold_temperature(tmp_path):
    with pytest.raises(ValueError, match=r"'band 2' of .* like an index"):
        open_temperature(tif(tmp_path / "a.tif", [[[30.5, 31.5]], [[0.2, 0.6]]]))


def test_a_band_that_was_converted_beside_its_mtl_is_not_scaled_again(tmp_path):
    [band] = product(tmp_path / "2", level=2, ST_B10=303).glob("*.TIF")
    with pytest.raises(ValueError, match="no longer holds the counts"):
        open_temperature(band.parent)
    tif(band.with_name("new.tif"), np.int16([[30]])).replace(band)
    assert open_temperature(band.parent).values.item() == 30
    [band] = product(tmp_path / "1", satellite=5, B6=150).glob("*.TIF")
    tif(band.with_name("new.tif"), np.float32([[28.7]])).replace(band)
    with pytest.raises(ValueError, match="no longer holds the counts"):
        open_temperature(band.parent)


def test_a_winter_that_was_opened_by_its_months_stays_together(tmp_path):
    for day in ("2019-12-20", "2020-01-21"):
        product(tmp_path, day, level=2, ST_B10=40_000)
    with pytest.warns(UserWarning, match="no quality band masks the clouds"):
        days = open_temperature(tmp_path, months=[12, 1, 2])
    assert uhiscale.composite_temperature(days, by="year").period.values.tolist() == ["2020"]
    with pytest.raises(ValueError, match="choose Landsat scenes"):
        open_temperature([tmp_path, tif(tmp_path / "more/a.tif", [[30.5]])], months=1)


def test_weather_that_would_be_misread_is_refused(tmp_path):
    product(tmp_path, satellite=5, B6=150)
    weather = pd.DataFrame({"date": ["2020-07-01"], "temp": 25, "humidty (%)": 50})
    with pytest.raises(ValueError, match="Name it humidity"):
        open_temperature(tmp_path, weather=weather)
    with pytest.raises(ValueError, match="more than air"):
        open_temperature(tmp_path, **PATH | {"upwelling": 8.5})


def test_lazy_bands_of_two_sensors_keep_their_records(tmp_path):
    product(tmp_path, "2010-07-01", 5, B6=150, B3=11_500, B4=18_500)
    bands = uhiscale.open_landsat(product(tmp_path, **EXAMPLE))
    with nothing_computed():
        found = surface_temperature(bands)
    expected = open_temperature(tmp_path)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    for name in ("method", "atmosphere", "water_vapour"):
        assert found[name].values.tolist() == expected[name].values.tolist()
    assert found.sensor.values.tolist() == bands.sensor.values.tolist()
