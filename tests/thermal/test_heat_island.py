import geopandas
import numpy as np
import pytest
import shapely
import xarray as xr

import uhiscale
from tests.support import NORTH, UTM, WEST, array, nothing_computed, with_gaps
from uhiscale.api.heat_island import (
    class_temperatures,
    heat_intensity,
    heat_levels,
    level_areas,
    rank_districts,
)
from uhiscale.lcz.legend import LCZ_BAND
from uhiscale.raster.arrays import attributes_of
from uhiscale.raster.layer import Band, Category
from uhiscale.sources.rasters import PRODUCTS
from uhiscale.thermal.surfaces import built_codes, countryside_codes, surfaces_of, water_codes

NAN = np.nan


def boxes(**columns):
    """Zones that span all of 20 rows, between two columns each."""
    shapes = [
        shapely.box(WEST + 30 * a, NORTH - 600, WEST + 30 * b, NORTH) for a, b in columns.values()
    ]
    return geopandas.GeoDataFrame({"name": list(columns)}, geometry=shapes, crs=UTM)


def test_the_papers_levels_by_hand():
    found = heat_levels(array([[20, 23.9, 24.1, 29, 33, 36.1, 40, NAN]]), trim=0)
    np.testing.assert_array_equal(found.level, [[1, 1, 2, 3, 4, 5, 5, NAN]])
    np.testing.assert_allclose(found.normalised[0, 3:5], [0.45, 0.65])
    areas = level_areas(found)
    np.testing.assert_allclose(areas.area_km2, np.array([2, 1, 1, 1, 2]) * 0.0009)
    assert areas.name[4] == "strong heat island"
    assert (heat_levels(array(np.full((3, 3), 30.5))).level == 3).all()


def test_levels_by_mean_and_deviation():
    celsius = with_gaps(0, (60, 60)) - 270
    scores = (celsius - np.nanmean(celsius)) / np.nanstd(celsius)
    found = heat_levels(array(celsius + 273.15), "deviation")
    np.testing.assert_allclose(found.deviation, scores, atol=1e-3)
    assert np.mean(found.level.values == np.digitize(scores, [-1, -0.5, 0.5, 1]) + 1) > 0.79


@pytest.mark.parametrize("scheme", ["normalised", "deviation"])
@pytest.mark.parametrize("stray", [-60, 95, 1e6])
def test_one_stray_cell_does_not_move_the_levels(scheme, stray):
    celsius = with_gaps(1, (200, 200), 0) - 270
    before = heat_levels(array(celsius), scheme).level
    celsius[7, 7] = stray
    assert (heat_levels(array(celsius), scheme).level != before).mean() < 0.002


def test_dates_are_graded_apart_or_on_one_scale_and_lazily():
    warmth = np.linspace(20, 30, 600, dtype=np.float32).reshape(20, 30)
    years = (
        array([warmth, warmth + 10]).assign_coords(band=["2010", "2020"]).assign_attrs(units="°C")
    )
    apart = heat_levels(years).level
    np.testing.assert_array_equal(apart[0], apart[1])
    with nothing_computed():
        lazy = heat_levels(years.chunk(band=1, x=(4, 26)), shared_scale=True)
    xr.testing.assert_equal(lazy, heat_levels(years, shared_scale=True))
    areas = level_areas(lazy.level).set_index(["period", "level"]).share
    assert areas["2010", 5] == areas["2020", 1] == 0
    assert areas["2020", 5] == pytest.approx(0.4, abs=0.01)


@pytest.fixture
def strip():
    """From the west: a city, a lake, near fields, a hill of fields, and far fields."""

    def columns(*values):
        return array(np.tile(np.repeat(values, 10), (20, 1)).astype(np.float32))

    lcz = columns(2, 17, 14, 14, 14).assign_attrs(attributes_of(LCZ_BAND))
    return (
        columns(36, 20, 30, 24, 27).assign_attrs(units="°C"),
        lcz,
        columns(100, 90, 120, 400, 110),
    )


def test_intensity_against_each_kind_of_reference(strip):
    warmth, lcz, height = strip

    def intensity(cover=lcz, **how):
        return float(heat_intensity(warmth, cover, **how).intensity)

    assert intensity() == 36 - 27
    assert intensity(rural="D", water="G") == 36 - 27
    assert intensity(elevation=height) == 36 - 28.5
    assert intensity(elevation=height, elevation_range=15) == 36 - 27
    assert intensity(ring=600) == 36 - 30
    assert intensity(ring=900, zones=boxes(city=(0, 10))) == 36 - 27
    assert intensity(None, ring=600, zones=boxes(city=(0, 10)), water=[]) == 36 - 25
    assert intensity(lcz.drop_attrs(deep=False), rural=14, water=17) == 36 - 27
    with nothing_computed():
        lazy = heat_intensity(warmth.chunk(x=17), lcz)
    xr.testing.assert_equal(lazy, heat_intensity(warmth, lcz))
    np.testing.assert_array_equal(lazy.above_rural, warmth - 27)
    for how, message in (
        ({"rural": 11}, "Fewer than 10 cells"),
        ({"rural": 17}, "`water` too"),
        ({"urban": 3}, "No cell of the city"),
        ({"cover": lcz.drop_attrs(deep=False)}, "no rural reference"),
        ({"cover": None, "ring": 600, "zones": boxes(city=(0, 10))}, "must leave out water"),
    ):
        with pytest.raises(ValueError, match=message):
            intensity(**how)


def test_finer_cover_counts_by_area():
    warmth = array(np.tile([30.5, 39.5], (20, 1)))
    cover = array(np.tile([1, 3, 3, 1, 1, 3], (60, 1)), cell=10)
    table = class_temperatures(warmth, cover)
    np.testing.assert_allclose(table[["mean", "area_km2"]], [[36.5, 0.018], [33.5, 0.018]])
    assert heat_intensity(warmth, cover, rural=3).intensity == pytest.approx(3)
    assert heat_intensity(warmth, cover + 20, rural="23").equals(
        heat_intensity(warmth, cover + 20, rural=23)
    )


def test_known_legends_tell_their_surfaces():
    nlcd = PRODUCTS["nlcd-landcover"].band
    for band, built, water, countryside in (
        (LCZ_BAND, [1, 2, 3, 4, 5, 6, 7, 8, 10], [17], [14]),
        (nlcd, [22, 23, 24], [11], [71, 81, 82]),
        (Band("plain"), [], [], []),
    ):
        assert (built_codes(band), water_codes(band), countryside_codes(band)) == (
            built,
            water,
            countryside,
        )
        assert len(surfaces_of(band)) == len(band.legend)


def test_names_that_only_contain_a_word_of_the_city_are_not_the_city():
    names = ["Broad-leaved forest", "broadleaf trees", "non-urban", "undeveloped", "unsealed soil"]
    names += ["green urban areas", "non-irrigated arable land", "streets", "roads", "airfield"]
    band = Band("cover", legend=tuple(map(Category, range(10), names)))
    assert (built_codes(band), countryside_codes(band)) == ([7, 8, 9], [6])
    assert [surfaces_of(band).get(code) for code in (0, 2, 4)] == ["vegetation", None, "soil"]


def test_districts_by_hand(strip):
    warmth, lcz, _ = strip
    warmth[:5, :10], warmth[:, 40:] = NAN, NAN
    # Cells of 300 m with 100 people each, and none known in the lake.
    people = array(np.tile([100, NAN, 100, 100, 100], (2, 1)), cell=300)
    zones = boxes(shore=(5, 20), hole=(40, 50), centre=(-10, 10), fields=(20, 40))
    table = rank_districts(warmth, zones, people, hot=30)
    assert table.zone.tolist() == ["centre", "fields", "shore", "hole"]
    assert table["rank"].fillna(0).tolist() == [1, 2, 3, 0]
    np.testing.assert_allclose(table["mean"], [36, 27, (75 * 36 + 200 * 20) / 275, NAN])
    np.testing.assert_allclose(table.valid_share, [150 / 400, 1, 275 / 300, 0])
    assert table.people.tolist() == [200, 400, 100, 200]
    assert table.people_seen.tolist() == [150, 400, 75, 0]
    assert table.people_exposed.tolist() == [150, 200, 75, 0]
    with pytest.raises(ValueError, match="Give it in °C"):
        rank_districts(warmth, zones, hot=303)
    with pytest.raises(ValueError, match="Choose one of: mean"):
        rank_districts(warmth.to_dataset(name="mean"), zones)
    dense = rank_districts(warmth, zones, people, population_per="hectare")
    assert dense.people[1] == 3600
    classes = class_temperatures(warmth, lcz)
    assert classes.name.tolist() == ["LCZ 2 compact mid-rise", "LCZ D low plants", "LCZ G water"]
    np.testing.assert_allclose(classes[["mean", "valid_share"]].T, [[36, 27, 20], [0.75, 2 / 3, 1]])


@pytest.mark.parametrize("cell", [0.002, 0.0001])
def test_people_in_degrees_are_neither_gained_nor_lost(cell):
    side = round(0.01 / cell)
    people = array(
        np.full((side, side), 1e5 / side**2), cell=cell, west=-98.99, north=30.365, crs="EPSG:4326"
    )
    warmth = array(np.full((100, 100), 30.5))
    assert rank_districts(warmth, warmth * 0, people).people[0] == pytest.approx(1e5, rel=0.003)


def test_sealed_ground_in_muenster_is_7_1_k_warmer_than_forest(data):
    warmth = uhiscale.open_raster(data / "muenster/lst_summer_mean.tif")
    cover = uhiscale.open_raster(data / "muenster/landcover_10m.tif")
    means = class_temperatures(warmth, cover).set_index("class")["mean"]
    np.testing.assert_allclose(means, [36.3, 29.5, 29.2, 32.1], atol=0.1)
    assert means[1] - means[3] == pytest.approx(7.1, abs=0.1)
    found = heat_intensity(warmth, cover, urban=1, rural=3)
    assert float(found.intensity) == pytest.approx(means[1] - means[3])
