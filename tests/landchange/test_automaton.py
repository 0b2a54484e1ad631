import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests.support import array, nothing_computed
from uhiscale.api import landchange as api
from uhiscale.landchange import allocation, automaton
from uhiscale.landchange.allocation import Rule
from uhiscale.landchange.automaton import simulate, simulate_many
from uhiscale.landchange.demand import Demand, Leg
from uhiscale.landchange.simulation import ChangeProbability
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.legends import plain_legend
from uhiscale.raster.shelf import Shelf

DIAMOND = np.abs(np.indices((5, 5)) - 2).sum(axis=0) <= 2


def layer(values):
    return ArrayLayer(array(values), False)


def landscape(seed, shape=(41, 70), classes=3, share=0.3):
    random = np.random.default_rng(seed)
    cover = np.kron(random.integers(classes, size=shape), np.ones((3, 3)))[: shape[0], : shape[1]]
    cover[random.random(shape) < 0.05] = np.nan
    cells = np.array([np.sum(cover == own) for own in range(classes)])
    flows = (cells[:, None] * share / classes * (1 - np.eye(classes))).astype(int)
    return cover, random.random((classes, *shape), np.float32), flows


def demand_of(*legs):
    return Demand(plain_legend(range(len(legs[0][2]))), [Leg(*own) for own in legs])


def slowly(cover, suitability_of, demand, floor, protected, update_every=10**6):
    cover, first = cover.copy(), demand.legs[0].start
    for start, end, _ in demand.legs:
        free = ~np.isnan(cover) & ~protected
        for year in range(start, end):
            if (year - first) % update_every == 0:
                suitability = suitability_of(cover)
            quotas, weights = demand.flows_in(year + 1), []
            for own in range(len(quotas)):
                count = ndimage.convolve((cover == own) * 1, DIAMOND, mode="constant")
                weights.append(np.float32(floor) + np.float32((1 - floor) / 12) * np.float32(count))
            scores, before = suitability * weights, cover.copy()
            for claim in np.argsort(-scores, axis=None):
                target, *cell = np.unravel_index(claim, scores.shape)
                if free[*cell] and quotas[int(before[*cell]), target]:
                    quotas[int(before[*cell]), target] -= 1
                    cover[*cell], free[*cell] = target, False
    return cover


@pytest.mark.parametrize(
    ("side", "classes", "share", "floor"),
    [(1024, 3, 0.3, 0.5), (16, 2, 1.0, 0.1), (33, 4, 0.9, 1), (64, 19, 0.5, 0.25)],
)
def test_any_tiling_gives_the_plain_rules_map(side, classes, share, floor):
    cover, suitability, flows = landscape(side, classes=classes, share=share)
    demand = demand_of((2000, 2004, flows), (2004, 2006, flows.T // 2))
    protected = np.indices(cover.shape)[1] % 17 == 0
    run = simulate(
        layer(cover), layer(suitability), demand, Rule(floor), Shelf(), layer(protected), side=side
    )
    expected = slowly(cover, lambda _: suitability, demand, floor, protected)
    np.testing.assert_array_equal(run.cover().read()[0], expected)
    np.testing.assert_array_equal(run.cover(2000).read()[0], cover)


def test_suitability_follows_the_growing_city():
    cover, noise, flows = landscape(1)
    demand = demand_of((0, 5, flows), (5, 8, flows // 2))

    def near(now):
        shares = [ndimage.uniform_filter((now == own) * 1.0, 9) for own in range(3)]
        return (np.abs(shares) + noise / 10).astype(np.float32)

    def update(now):
        return layer(near(now.read()[0]))

    rule = Rule(update_every=2)
    run = simulate(layer(cover), layer(near(cover)), demand, rule, Shelf(), None, update, side=32)
    every, never = (slowly(cover, near, demand, 0.5, cover < 0, years) for years in (2, 99))
    np.testing.assert_array_equal(run.cover().read()[0], every)
    assert not np.array_equal(every, never, equal_nan=True)


@given(st.integers(0, 99), st.sampled_from([25, 40]), st.sampled_from([0, 1.0]), st.booleans())
def test_flat_suitability_meets_demand_to_the_cell_in_any_tiling(seed, side, floor, is_random):
    cover, _, flows = landscape(seed, share=seed / 70)
    rule, demand = Rule(floor, float(is_random), seed), demand_of((0, 3, flows))
    if demand.gaining:
        whole, tiled = (
            simulate(layer(cover), None, demand, rule, Shelf(), side=own).cover().read()[0]
            for own in (1024, side)
        )
        np.testing.assert_array_equal(whole, tiled)
        moved = [
            [np.sum((cover == i) & (whole == j)) * (i != j) for j in range(3)] for i in range(3)
        ]
        np.testing.assert_array_equal(moved, flows)


def test_cuts_that_are_too_high_cost_only_time(monkeypatch):
    cover, suitability, flows = landscape(5, (150, 200), share=0.8)
    inputs = layer(cover), layer(suitability**8), demand_of((0, 6, flows)), Rule(0.1)
    expected = simulate(*inputs, Shelf()).cover().read()
    monkeypatch.setattr(allocation, "_SAMPLED_CELLS", 40)
    high = np.uint64(np.float32(0.5).view(np.uint32)) << np.uint64(32)
    monkeypatch.setattr(allocation.Allocator, "_trend_cuts", lambda _, q: np.full(q.shape, high))
    np.testing.assert_array_equal(simulate(*inputs, Shelf()).cover().read(), expected)


def test_a_crowded_year_is_split_into_steps(monkeypatch):
    monkeypatch.setattr(automaton, "MOST_CHANGES", 100)
    cover, suitability, flows = landscape(2)
    run = simulate(layer(cover), layer(suitability), demand_of((0, 2, flows)), Rule(), Shelf())
    assert len(run.years) == 6
    assert np.sum(np.abs(run.cover(1).read()[0] - cover) > 0) == (flows // 2).sum()


def test_an_interrupted_run_resumes_to_the_same_map(tmp_path, monkeypatch):
    cover, suitability, flows = landscape(3)
    inputs = layer(cover), layer(suitability), demand_of((0, 4, flows), (4, 6, flows // 3)), Rule()
    expected, allocate, steps = simulate(*inputs, Shelf()), allocation.Allocator.allocate, []

    def failing(self, number, step):
        steps.append(number)
        changes = allocate(self, number, step)
        if steps.count(number) == 1 and number in (2, 5):
            raise KeyboardInterrupt
        return changes

    monkeypatch.setattr(allocation.Allocator, "allocate", failing)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            simulate(*inputs, Shelf(tmp_path), side=32)
    resumed = simulate(*inputs, Shelf(tmp_path), side=32)
    assert steps == [0, 1, 2, 2, 3, 4, 5, 5]
    np.testing.assert_array_equal(resumed.cover().read(), expected.cover().read())
    assert [path.name for path in tmp_path.iterdir()] == ["changes"]


def test_the_floor_decides_between_edge_growth_and_new_patches():
    cover, suitability = np.zeros((40, 40)), np.ones((1, 40, 40))
    cover[:, :5], suitability[0, 18:22, 30:34] = 1, 4
    demand = demand_of((0, 4, np.array([[0, 16], [0, 0]])))
    edge, patch = (
        simulate(layer(cover), layer(suitability), demand, Rule(floor), Shelf()).cover().read()[0]
        for floor in (0.01, 0.5)
    )
    assert (edge[:, 10:].sum(), patch[18:22, 30:34].sum()) == (0, 16)


def test_seeds_change_cells_in_proportion_to_their_scores():
    suitability = np.ones((1, 60, 100))
    suitability[0, :30] = 3
    inputs = layer(np.zeros((60, 100))), layer(suitability)
    demand = demand_of((0, 1, np.array([[0, 200], [0, 0]])))
    runs = simulate_many(20, *inputs, demand, Rule(1, randomness=1), Shelf())
    change, gain = ChangeProbability(runs).read()
    np.testing.assert_array_equal(change, gain)
    assert change.sum() == pytest.approx(200)
    assert change.max() < 0.5
    assert change[:30].sum() / change[30:].sum() == pytest.approx(3, rel=0.15)


FLOWS = pd.DataFrame([[50]], index=[0], columns=[2])


def test_the_function_is_lazy_and_leaves_other_classes_alone():
    cover, suitability, _ = landscape(4)
    now = api.simulate(array(cover), {2: array(suitability[2])}, FLOWS, 3)
    with nothing_computed():
        lazy = api.simulate(array(cover).chunk(13), {2: array(suitability[2]).chunk(9)}, FLOWS, 3)
    np.testing.assert_array_equal(lazy, now)
    assert ((now == 2).sum() - np.sum(cover == 2), (now == 1).sum()) == (50, np.sum(cover == 1))


@pytest.mark.parametrize(
    ("suitability", "protected", "message"),
    [
        ({2: -1.0}, 0, "class 2 .* negative or infinite in 100 cells"),
        ({2: np.nan}, 0, "class 2 .* has no values"),
        ({0: 1.0}, 0, "no suitability for class 2"),
        ({2: 1.0}, 6, "10 more cells should go from class 0 to class 2"),
    ],
)
def test_what_cannot_be_simulated_is_named(suitability, protected, message):
    cover = array(np.zeros((10, 10)))
    held = array(np.indices((10, 10))[0] < protected)
    with pytest.raises(ValueError, match=message):
        api.simulate(cover, {c: cover + v for c, v in suitability.items()}, FLOWS, protected=held)
