import numpy as np
import pytest

from tests.support import array
from uhiscale.api.landchange import validate_change
from uhiscale.api.reading import open_raster
from uhiscale.kernels.agreement import change_parts

PARTS = ["hits", "misses", "wrong_hits", "false_alarms"]


def test_dongguans_simulated_maps(data):
    start, observed, a, b = (
        open_raster(data / f"dongguan/{name}.tif", crs=32649).compute()
        for name in ("lu_2001", "lu_2006", "peer_sim_2006_a", "peer_sim_2006_b")
    )
    first, second = (validate_change(start, observed, own, 2).loc[1] for own in (a, b))
    assert first.loc["model", PARTS].tolist() == [12_202, 68_907, 18_267, 11_891]
    merits = [own.figure_of_merit["model"] for own in (first, second)]
    assert merits == pytest.approx([0.1097, 0.0944], abs=5e-5)


def test_the_parts_the_disagreements_and_the_baselines():
    # Hits, misses, wrong hits, false alarms, persistence, and cells that one map lacks.
    rows = [(1, 2, 2), (1, 2, 1), (1, 2, 3), (1, 1, 2), (1, 1, 1), (1, np.nan, 2)]
    cells = np.repeat(rows, np.array([30, 50, 5, 40, 275, 100]) * 40, axis=0)
    maps = np.random.default_rng(0).permutation(cells).T.reshape(3, 100, 200)
    table = validate_change(*map(array, maps))
    fine = table.loc[1]
    assert fine.figure_of_merit["model"] == pytest.approx(0.24)
    assert fine.loc["model", PARTS].tolist() == [1200, 2000, 200, 1600]
    assert fine.loc["model"].filter(like="disagreement").tolist() == pytest.approx([15 / 400, 0.2])
    assert fine.loc["no change", PARTS].tolist() == [0, 85 * 40, 0, 0]
    expected = 85 * 0.34 / (85 + 315 * 0.35)
    assert fine.figure_of_merit["random"] == pytest.approx(expected, abs=0.015)
    assert table.figure_of_merit[32, "model"] > 0.7


def test_a_near_miss_is_a_hit_in_a_coarser_cell():
    start, observed, simulated = np.zeros((3, 3, 5), np.uint8)
    observed[0, 0] = simulated[1, 1] = observed[2, 4] = simulated[0, 2] = 1
    parts = [change_parts(start, observed, simulated, 2, factor).tolist() for factor in (1, 2, 8)]
    assert parts == [[0, 2, 0, 2], [1, 1, 0, 1], [2, 0, 0, 0]]
