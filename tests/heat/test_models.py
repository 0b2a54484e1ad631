import numpy as np
import pytest
import shapely
import xarray as xr
from scipy import ndimage

import uhiscale
from tests.support import NORTH, WEST, array, grid, vector
from uhiscale.config.heat import EditSettings
from uhiscale.heat.ground import Ground
from uhiscale.heat.predictors import Predictors
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.layer import Category, Stack
from uhiscale.raster.legends import cover_band

NAMES = {1: "built", 2: "grass", 3: "trees", 4: "water"}
WARMING = np.array([0, 12, 5, 1, -2.0])
SIDE = 120


def celsius_of(codes):
    """Each cell's mean warming, blurred as a thermal sensor would."""
    mean = WARMING[codes].reshape(SIDE, 3, SIDE, 3).mean(axis=(1, 3))
    return 25 + ndimage.uniform_filter(mean, 3, mode="nearest")


def as_cover(codes, cell=10):
    return array(codes.astype(np.float32), cell=cell).assign_attrs(kind="classes")


@pytest.fixture(scope="module")
def codes():
    random, shape = np.random.default_rng(0), (4, 3 * SIDE, 3 * SIDE)
    fields = 25 * ndimage.gaussian_filter(random.normal(size=shape), (0, 12, 12))
    return 1 + (fields + 0.4 * random.normal(size=shape)).argmax(axis=0)


@pytest.fixture(scope="module")
def temperature(codes):
    values = celsius_of(codes) + np.random.default_rng(1).normal(0, 0.5, (SIDE, SIDE))
    values[:10, :10] = np.nan
    return array(values).assign_attrs(units="°C")


@pytest.fixture(scope="module")
def model(temperature, codes):
    return uhiscale.heat_model(
        temperature, as_cover(codes), names=NAMES, trees=15, cells=5000, protocols="paper"
    )


def box(tmp_path, left, top, right, bottom):
    shape = shapely.box(WEST + 30 * left, NORTH - 30 * bottom, WEST + 30 * right, NORTH - 30 * top)
    return vector(tmp_path / "plan.gpkg", [shape], name=["plan"])


def test_it_finds_the_truth_under_the_noise_also_in_the_holes(model, codes):
    scores = model.scores.set_index(["model", "held_out"]).rmse
    assert 0.48 < scores["trend-forest", "blocks"] < 0.58 < 2 < scores["the mean", "blocks"]
    assert scores["trend-forest", "cells, as in the paper"] < 0.65
    assert np.abs(model.maps.predicted - celsius_of(codes))[:10, :10].mean() < 0.3
    assert model.importance.index[0] == "built"
    curve = model.dependence.query("driver == 'trees'").predicted_celsius
    assert curve.is_monotonic_decreasing


def test_intervals_hold_their_share_of_new_observations(model, codes):
    again = celsius_of(codes) + np.random.default_rng(2).normal(0, 0.5, (SIDE, SIDE))
    inside = (model.maps.lower <= again) & (again <= model.maps.upper)
    assert 0.87 < inside.mean() < 0.93
    assert 0.87 < model.coverage < 0.93


def test_temperature_that_is_random_by_block_is_not_explained(codes):
    blocks = np.kron(np.random.default_rng(0).normal(30, 2, (12, 12)), np.ones((10, 10)))
    scores = uhiscale.heat_model(
        array(blocks),
        as_cover(codes),
        model="random-forest",
        block=300,
        neighbourhoods=[90, 210],
        trees=15,
    ).scores.r2
    assert scores[0] < 0.05
    assert scores[1] > scores[0] + 0.1


def test_planted_trees_cool_as_they_truly_would_and_only_nearby(model, codes, tmp_path):
    plan = box(tmp_path, 0, 0, 60, SIDE)
    outcome = model.scenario({"where": plan, "add": {"trees": 20}}, zones=plan)
    shares = np.array(
        [(codes == own).reshape(SIDE, 3, SIDE, 3).mean(axis=(1, 3)) for own in (1, 2)]
    )
    taken = shares * np.minimum(0.2 / np.maximum(shares.sum(axis=0), 1e-9), 1)
    planted = np.tensordot(WARMING[3] - WARMING[1:3], taken, 1)[:, :60].mean()
    assert outcome.districts.mean_change_k["plan"] == pytest.approx(planted, rel=0.15)
    assert not outcome.maps.change[:, 77:].any()
    assert outcome.maps.change[:, 60].mean() < -0.1


def test_no_edit_and_a_coarser_copy_of_the_cover_change_exactly_nothing(model, codes, temperature):
    coarser = uhiscale.align(as_cover(codes), temperature)
    for outcome in (
        model.scenario(),
        model.scenario(cover=coarser),
        model.scenario({"add": {"trees": 0}}),
    ):
        assert (outcome.maps.change == 0).all()
        np.testing.assert_array_equal(outcome.maps.temperature, temperature.astype(np.float32))


def test_an_edit_is_the_same_as_a_map_of_it_even_of_part_of_the_city(model, codes, tmp_path):
    planned = codes.copy()
    planned[90:151, 60:182] = 3
    edit = {"where": box(tmp_path, 20, 30, 182 / 3, 151 / 3), "becomes": "Trees"}
    mapped = model.scenario(cover=as_cover(planned)[:200, :200]).maps.change
    np.testing.assert_allclose(
        model.scenario(edit).maps.change[32:48, 22:58], mapped[32:48, 22:58], atol=0.4
    )
    truth = celsius_of(planned) - celsius_of(codes)
    assert mapped.sum() == pytest.approx(truth.sum(), rel=0.1)


def test_ground_beyond_the_samples_is_marked(model):
    assert model.maps.unfamiliar.mean() < 0.02
    assert model.scenario({"becomes": "water"}).maps.unfamiliar.min() == 1


def test_shares_stay_consistent_and_a_layer_of_classes_is_set_as_a_class():
    ground = Ground.of(
        grid(1, 3),
        None,
        {"trees": ArrayLayer(array([[10.0, 90, 0]])), "roofs": ArrayLayer(array([[0.6, 0.1, 0]]))},
        {"use": ArrayLayer(as_cover(np.array([[7, 9, 9]]), 30))},
        {},
    )

    def after(**edit):
        return (
            Predictors(())
            .features(ground, [EditSettings(**edit).on(ground.grid, None)[0]])
            .read()[:, 0]
        )

    np.testing.assert_allclose(
        after(add={"trees": 30})[:2], [[0.4, 1, 0.3], [0.4, 0, 0]], atol=1e-6
    )
    np.testing.assert_allclose(
        after(add={"trees": "-20%"}, instead_of="roofs")[:2],
        [[0, 0.7, 0], [0.7, 0.3, 0]],
        atol=1e-6,
    )
    assert after(set={"use": 7})[2:].tolist() == [[1, 1, 1], [0, 0, 0]]


@pytest.mark.parametrize("scope", [{"grid": "300m"}, {"window": "210m"}])
def test_pattern_explains_and_forecasts(temperature, codes, scope):
    cover = uhiscale.align(as_cover(codes), temperature)
    model = uhiscale.heat_model(temperature, cover, names=NAMES, trees=20, cells=2000, **scope)
    assert model.scores.r2[0] > 0.6
    assert model.importance.index[0].endswith("of built")
    grown = cover.where(cover != 2, 1)
    future = model.forecast(grown, 2030, runs=xr.concat([grown, cover], "band"))
    assert future.maps.change.mean() > 0.5
    np.testing.assert_allclose(future.maps.spread, abs(future.maps.change) / np.sqrt(2), atol=1e-4)
    areas = future.levels.set_index(["period", "level"])
    assert areas.area_km2["2030", 5] > areas.area_km2["observed", 5]
    np.testing.assert_array_equal(areas.from_celsius["2030"], areas.from_celsius["observed"])


def test_lazy_layers_give_lazy_maps_with_the_same_values(temperature, codes, model):
    lazy = uhiscale.heat_model(
        temperature, as_cover(codes).chunk(97), names=NAMES, trees=15, cells=5000
    )
    assert lazy.maps.predicted.chunks
    xr.testing.assert_equal(lazy.maps.compute(), model.maps)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"add": {"tress": 20}}, "Did you mean 'trees'"),
        ({"add": {"trees": 200}}, "less than or equal to 100"),
        ({"becomes": {"trees": 60, "grass": 60}}, "120 %"),
        ({"add": "trees"}, "percentages by class"),
        ("trees", "An edit is a dict"),
        ({"set": {"roads": 0}}, "no layer 'roads'"),
        ({"only": "north", "becomes": 3}, "needs `where`"),
    ],
)
def test_a_bad_edit_is_named(model, edit, message):
    with pytest.raises(ValueError, match=message):
        model.scenario(edit)


def test_bad_arguments_are_named(model, temperature):
    with pytest.raises(ValueError, match="repeats"):
        model.compare(0)
    with pytest.raises(ValueError, match="layers by name"):
        uhiscale.heat_model(temperature, layers=temperature)


def test_a_class_that_the_model_never_saw_is_refused(model, codes):
    with pytest.raises(ValueError, match=r"code 5 in [\d,]+ cells"):
        model.scenario(cover=as_cover(codes + 1))


def test_trees_warm_nothing_though_districts_differ_for_other_reasons(temperature, codes, tmp_path):
    weather = 40 * ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(SIDE, SIDE)), 5)
    model = uhiscale.heat_model(
        temperature + weather, as_cover(codes), names=NAMES, trees=15, cells=5000
    )
    edit = {"where": box(tmp_path, 30, 30, 60, 60), "becomes": "trees"}
    beyond = model.scenario(edit).maps.change.values[30:60, 65:75]
    assert np.abs(np.diff(beyond, axis=0)).max() < 0.05


def shares_after(shares, **edit):
    layers = {name: ArrayLayer(array([own]), classes=False) for name, own in shares.items()}
    ground = Ground.of(next(iter(layers.values())).grid, None, layers, {}, {})
    edits = [EditSettings(**edit).on(ground.grid, None)[0]]
    return Predictors(()).features(ground, edits).read()[:, 0]


@pytest.mark.parametrize(
    ("add", "expected"),
    [
        ({"trees": 20, "grass": -20}, [[0.2, 0.2], [0.8, 0.6], [0, 0.2]]),
        ({"grass": -20, "trees": 20}, [[0.2, 0.2], [0.8, 0.6], [0, 0.2]]),
        ({"trees": 20, "grass": 20}, [[0, 0.1], [1, 0.9], [0, 0]]),
    ],
)
def test_several_shares_move_at_once(add, expected):
    shares = {"trees": [0, 0], "grass": [1, 0.8], "roofs": [0, 0.2]}
    np.testing.assert_allclose(shares_after(shares, add=add), expected, atol=1e-6)


def test_no_trees_grow_on_a_share_of_water_or_in_a_gap():
    shares = {"trees": [0, 0, 0.5], "Water": [1, 0, np.nan]}
    np.testing.assert_allclose(
        shares_after(shares, add={"trees": 20}), [[0, 0.2, np.nan], [1, 0, np.nan]], atol=1e-6
    )
    with pytest.raises(ValueError, match="adds up to 1 %"):
        shares_after(shares, becomes={"trees": 0.6, "water": 0.4})


def test_one_park_in_a_large_map_is_known_to_be_in_percent():
    values = np.zeros((500, 500))
    values[:5, :5] = 80
    ground = Ground.of(grid(500, 500), None, {"trees": ArrayLayer(array(values))}, {}, {})
    assert ground.shares["trees"].read().max() == pytest.approx(0.8)


def test_a_cover_of_part_of_the_map(temperature, codes):
    whole = uhiscale.align(as_cover(codes), temperature)
    model = uhiscale.heat_model(temperature, whole[:, :60], model="linear", cells=2000)
    future = model.forecast(whole, 2030)
    assert (future.maps.change[:, :60] == 0).all()
    areas = future.levels.set_index("period").area_km2
    np.testing.assert_array_equal(areas["2030"], areas["observed"])


def test_shares_of_a_small_part_still_give_the_whole_sample(temperature, codes):
    built = array((codes == 1).reshape(SIDE, 3, SIDE, 3).mean(axis=(1, 3)))[-20:, -20:]
    model = uhiscale.heat_model(temperature, shares={"built": built}, model="linear", cells=300)
    assert 240 < len(model._brief.observe().celsius) < 360


def test_a_metric_that_a_class_lacks_leaves_no_hole(temperature, codes):
    model = uhiscale.heat_model(
        temperature, as_cover(codes), grid="150m", metrics=["AREA_MN", "PLAND"], trees=5
    )
    assert model.maps.predicted.notnull().all()


def test_layers_are_set_by_name_in_every_part_of_a_district(tmp_path):
    use = Stack([ArrayLayer(array([[7.0, 9, 9]]))], [cover_band("use", (Category(7, "park"),))])
    cover, roads = ArrayLayer(as_cover(np.array([[1, 2, 2]]), 30)), ArrayLayer(array([[5.5] * 3]))
    ground = Ground.of(grid(1, 3), cover, {}, {"roads": roads, "use": use}, {1: "roads"})
    cells = [shapely.box(WEST + 30 * n, NORTH - 30, WEST + 30 * n + 30, NORTH) for n in range(3)]
    plan = vector(tmp_path / "plan.gpkg", cells, name=["Docks", "Hill", "Docks"])
    edit = EditSettings(where=plan, only="docks", set={"roads": 0, "use": "Park"})
    after = Predictors(()).features(ground, [edit.on(ground.grid, None)[0]]).read()[:, 0]
    assert Predictors(()).drivers(ground)[3].name == "park of use"
    assert after.tolist() == [[1, 0, 0], [0, 1, 1], [0, 5.5, 0], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("kind", ["mc-rfr", "random-forest", "trend-forest", "linear"])
@pytest.mark.parametrize("edge", ["outline", "map"])
def test_coarse_cells_that_are_barely_observed_hardly_train(codes, kind, edge):
    """Beyond eight by eight whole cells lies a hot rim, one tenth of a cell wide."""
    values = celsius_of(codes)
    values[80:], values[:, 80:] = 45, 45
    values[81:], values[:, 81:] = np.nan, np.nan
    side = SIDE if edge == "outline" else 81
    truth = values[:80, :80].reshape(8, 10, 8, 10).mean(axis=(1, 3))
    made = uhiscale.heat_model(
        array(values[:side, :side]).assign_attrs(units="°C"),
        as_cover(codes),
        grid="300m",
        metrics="PLAND",
        model=kind,
        trees=40,
    )
    assert abs((made.maps.predicted.values[:8, :8] - truth).mean()) < 0.6
