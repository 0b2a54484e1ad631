import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import array, tif
from uhiscale.api.landchange import transitions
from uhiscale.landchange.demand import Land, Trend, allowed_transitions, markov_demand, own_demand
from uhiscale.landchange.demand_table import read_demand
from uhiscale.landchange.markov import rescaled
from uhiscale.landchange.outlook import look_ahead
from uhiscale.raster.files import RasterFile
from uhiscale.raster.layer import Category

LEGEND = Category(1, "crops"), Category(2, "woods"), Category(3, "built")
TREND = Trend(np.array([[0.9, 0.1, 0], [0.05, 0.8, 0.15], [0, 0, 1]]), 7)


def land(protected=(0, 0, 0), forbidden=()):
    cells = np.array([5000, 4000, 1000])
    return Land(LEGEND, 2017, cells, np.array(protected), allowed_transitions(forbidden, LEGEND))


def totals(demand):
    flows = sum(leg.flows for leg in demand.legs)
    return (land().cells + flows.sum(axis=0) - flows.sum(axis=1)).tolist()


def test_the_worked_example():
    np.testing.assert_allclose(
        rescaled(TREND.matrix, 13 / 7)[0], [0.826346, 0.161531, 0.012123], atol=1e-6
    )
    np.testing.assert_allclose(rescaled(TREND.matrix, 1 / 7)[0], [0.983552, 0.016448, 0], atol=1e-6)
    demand = markov_demand(land(), TREND, 2030)
    assert totals(demand) == [4455, 3467, 2078]
    np.testing.assert_array_equal(
        sum(map(demand.flows_in, range(2018, 2031))), demand.legs[0].flows
    )


@given(st.integers(0, 999), st.floats(0, 30))
def test_any_matrix_rescales_to_probabilities(seed, intervals):
    cells = np.random.default_rng(seed).random((4, 4)).round(1) ** 6 + np.eye(4)[[1, 0, 3, 3]] / 99
    matrix = rescaled(cells / cells.sum(axis=1, keepdims=True), intervals)
    assert matrix.min() >= 0
    np.testing.assert_allclose(matrix.sum(axis=1), 1)


def test_a_class_of_one_date_only_is_kept_and_named(tmp_path):
    before, after = (
        np.tile(np.uint8([[1, 1, 2, 2, 3]]), (4, 1)),
        np.tile(np.uint8([[1, 1, 2, 4, 1]]), (4, 1)),
    )
    matrix = transitions(array(before), array(after), 1.5)
    assert matrix.index.tolist() == matrix.columns.tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(matrix.sum(axis=1), 1)
    assert matrix.loc[4, 4] == 1
    covers = {
        y: RasterFile(tif(tmp_path / f"{y}.tif", v)) for y, v in ((2000, before), (2010, after))
    }
    assert "2000.tif has the code 3 in 4 cells" in look_ahead(covers, 2015).warnings[0]
    with pytest.raises(ValueError, match=r"2010\.tif has the code 4 in 4 cells"):
        look_ahead(covers, 2015, names={1: "a", 2: "b", 3: "c"})


def test_forbidden_transitions_leave_markov_demand():
    flows = markov_demand(land(forbidden=["Woods -> 3", "any > crops"]), TREND, 2024).legs[0].flows
    assert flows.tolist() == [[0, 500, 0], [0, 0, 0], [0, 0, 0]]


def test_protected_land_shifts_flows_before_it_stops_them():
    usual, shifted = (markov_demand(land((0, held, 0)), TREND, 2024) for held in (0, 3600))
    assert totals(shifted) == totals(usual) == [4700, 3700, 1600]
    assert shifted.legs[0].flows[1].sum() <= 400
    with pytest.raises(ValueError, match=r"woods would keep 100 cells more .*3,800 are protected"):
        markov_demand(land((0, 3800, 0)), TREND, 2024)


@pytest.mark.parametrize("trend", [None, TREND])
def test_own_demand_is_met_in_each_of_its_years(trend):
    wanted = {2020: {"Built": 1300}, 2040: {1: 4000, 2: 3000, 3: 3000}}
    demand = own_demand(land(forbidden=["built > any"]), wanted, 2030, trend)
    first, second = demand.legs
    assert (first.end, second.end, first.flows[:, 2].sum(), totals(demand)[2]) == (
        2020,
        2030,
        300,
        2150,
    )
    assert (first.flows.sum() == 300) == (trend is None)


def test_round_figures_are_fitted_to_the_map():
    assert totals(own_demand(land(), {2030: {1: 4008, 2: 4008, 3: 2004}}, 2030)) == [
        4000,
        4000,
        2000,
    ]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({2025: {3: 1200}}, "does not reach 2030"),
        ({2030: {3: np.nan}}, "built in 2030 is blank"),
        ({2030: {}}, "2030 is blank"),
        ({2030: {"urban": 5}}, "no class 'urban'"),
        ({2030: {1: 45, 2: 35, 3: 20}}, "adds up to 100 cells, but the map has 10,000"),
        ({2030: {3: 900}}, "built would keep 100 cells more than the 900"),
        ({2030: {3: 9000}}, "built would lack 3,000 cells"),
    ],
)
def test_impossible_demand_is_refused_with_its_cause(wanted, message):
    with pytest.raises(ValueError, match=message):
        own_demand(land(forbidden=["3 > any", "2 > any"]), wanted, 2030, TREND)


def test_a_class_that_shrinks_goes_where_the_trend_sent_it():
    trend = Trend(np.array([[0.9, 0, 0.1], [0, 1, 0], [0, 0, 1]]), 13)
    [leg] = own_demand(land(), {2030: {"crops": 4200}}, 2030, trend).legs
    assert leg.flows.tolist() == [[0, 0, 800], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("cells", [9, 450])
def test_without_a_trend_even_a_small_demand_is_shared_by_area(cells):
    [leg] = own_demand(land(), {2030: {"built": 1000 + cells}}, 2030).legs
    assert leg.flows.tolist() == [[0, 0, cells * 5 // 9], [0, 0, cells * 4 // 9], [0, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "year,1,2,Notes\n2030,0.9,1.8,\n",
        "year,1,2,Source,Total area\n2030,0.9,1.8,2019 plan,9\n",
        ",Year,1_ha,2 km2\n0,2030,90,1.8\n",
        "class,name,2030\n1,crops,0.9\n2,woods,1.8\n",
        "Table 2\n\nLand use;2030 (ha)\n1;90,0\n2;180,0\nTotal;270,0\n",
        "year,class,area_km2\n2030,1,0.9\n2030,2,1.8\n",
    ],
)
def test_every_layout_of_demand_reads_alike(tmp_path, text):
    (path := tmp_path / "demand.csv").write_text(text)
    assert read_demand(path, "km2", 900) == {2030: pytest.approx({"1": 1000, "2": 2000})}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("year,built,woods\n2030,ca. 2,3\n", "built is 'ca. 2', which is not a number"),
        ("year,built\n2030,2\n2030,3\n", "built in 2030 twice"),
        ("year,built\n2030,2\n,3\n", "needs a whole year"),
        ("class,area\nbuilt,2\n", "headings must be years, but one is 'area'"),
        ("year,class,low,high\n2030,built,2,3\n", "one column of areas"),
    ],
)
def test_no_part_of_a_table_of_demand_is_passed_over(tmp_path, text, message):
    (path := tmp_path / "demand.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_demand(path, "km2", 900)


def test_a_table_of_demand_is_read_as_people_save_it(tmp_path):
    path = tmp_path / "demand.csv"
    path.write_text("Plan B\n\nYear;Built (ha);2;Total;Note\n2030;90,9;3,6;9;as of 2019\n")
    assert read_demand(path, "km2", 900) == {2030: pytest.approx({"Built": 1010, "2": 4000})}
    path.write_text("year,built,woods\n2025,1,2\n2030,,2\n")
    with pytest.raises(ValueError, match="line 3: built is ''"):
        read_demand(path, "km2", 900)
