import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from scipy.spatial.distance import cdist, pdist

from uhiscale import UhiscaleError
from uhiscale.api.transect import segment_transect
from uhiscale.kernels.som import sammon_stress, train_stage
from uhiscale.transect.segments import sammon


@pytest.fixture(scope="module")
def climates():
    """Three of them, in turn."""
    centres = np.array([[20, 18, 70], [22, 30, 60], [24, 22, 45]]).repeat(200, axis=0)
    values = centres + np.random.default_rng(0).normal(0, 0.3, centres.shape)
    return pd.DataFrame(values, columns=["air_temperature", "surface_temperature", "humidity"])


@pytest.mark.parametrize("reach", [0, 2, 9])
def test_training_equals_a_slow_reference(reach):
    random = np.random.default_rng(reach)
    weights, samples = random.random((3, 35), np.float32), random.random((60, 3), np.float32)
    pulls = random.random((2 * reach + 1,) * 2, np.float32) / 2
    expected, scratch = weights.copy(), np.empty(35, np.float32)
    for sample in samples:
        nearest = np.argmin(((expected.T - sample) ** 2).sum(axis=1))
        for node in range(35):
            offsets = np.subtract(divmod(node, 7), divmod(nearest, 7))
            if np.abs(offsets).max() <= reach:
                expected[:, node] += pulls[*offsets + reach] * (sample - expected[:, node])
    train_stage(weights, 7, samples, pulls, scratch, scratch.view(np.int32))
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_clusters_find_the_climates_and_repeat_from_a_seed(climates):
    first, again, other = (
        segment_transect(climates, climates.columns, nodes=(8, 10), seed=n) for n in (1, 1, 2)
    )
    assert (
        first.clusters(3).tolist()
        == other.clusters(3).tolist()
        == [1] * 200 + [2] * 200 + [3] * 200
    )
    assert np.array_equal(first.weights, again.weights)
    assert first.colours == again.colours
    assert np.array_equal(first.partitions[9], again.partitions[9])
    assert not np.array_equal(first.weights, other.weights)
    lattice = first.weights.reshape(8, 10, 3)
    assert np.linalg.norm(np.diff(lattice, axis=1), axis=2).mean() < pdist(first.weights).mean() / 3
    colours = [list(bytes.fromhex(own[1:])) for own in first.colours]
    assert np.corrcoef(pdist(colours), pdist(first.weights))[0, 1] > 0.7


def test_temperatures_are_normalised_together(climates):
    def spans(**options):
        return np.ptp(
            segment_transect(climates, climates.columns, nodes=6, **options).weights, axis=0
        )

    assert spans() == pytest.approx([0.33, 0.93, 0.95], abs=0.08)
    assert spans(kinds={"surface_temperature": "own"})[0] > 0.7


def test_gaps_flags_and_constants(climates):
    table = climates.assign(flag=["stop"] + [""] * 599, still=1.0)
    table.loc[0, "humidity"], table.loc[1, "humidity"] = 1e6, np.nan
    found = segment_transect(table, ["humidity", "still"], nodes=4)
    assert found.clusters(2)[:3].tolist() == [0, 0, 2]
    assert found.values[:, 0].max() < 75
    assert set(segment_transect(table, "still", nodes=4).clusters(1)) == {0, 1}
    with pytest.raises(UhiscaleError, match="Did you mean 'humidity'"):
        segment_transect(table, "humid")


def test_sammons_mapping_lowers_the_stress_of_a_projection():
    weights = np.random.default_rng(0).random((30, 4))
    distances = cdist(weights, weights)

    def part(number):
        return lambda flat: np.ravel(sammon_stress(flat.reshape(-1, 2), distances)[number])

    assert check_grad(part(0), part(1), weights[:, :2].ravel()) < 1e-3
    places, stress = sammon(weights)
    wanted = pdist(weights)
    assert stress == pytest.approx(np.sum((pdist(places) - wanted) ** 2 / wanted) / wanted.sum())
    assert stress < part(0)(weights[:, :2].copy())[0] / wanted.sum() / 2
    assert sammon(weights[:, :2])[1] < 1e-9
