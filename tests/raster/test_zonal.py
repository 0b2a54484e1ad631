import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tests.support import array, with_gaps
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.zonal import zonal_statistics


def layer(values):
    return ArrayLayer(array(np.asarray(values, np.float32)), classes=False)


@given(st.integers(0, 99), st.integers(5, 40))
def test_statistics_are_those_of_pandas_for_any_tiling(seed, tile):
    values = with_gaps(seed, (2, 23, 31)) + 1e5
    zones = np.floor(with_gaps(seed + 1, (23, 31)) / 4) - 75
    found = zonal_statistics(layer(values), [layer(zones)], tile=tile)
    for band, plane in enumerate(values):
        groups = pd.Series(plane.ravel().astype(float)).groupby(zones.ravel())
        np.testing.assert_array_equal([found.codes, found.cells], groups.size().reset_index().T)
        expected = groups.agg(["count", "sum", "mean", lambda own: own.std(ddof=0), "min", "max"])
        np.testing.assert_allclose([own[band] for own in found[2:]], expected.T, 1e-9, 1e-9)


def test_overlapping_empty_and_absent_zones():
    values = layer([[1, 2], [6, np.nan]])
    sheets = [layer([[7, 7], [np.nan, 3]]), layer([[np.nan, 5], [5, np.nan]])]
    found = zonal_statistics(values, sheets, codes=[7, 5, 3, 9])
    assert found.cells.tolist() == [2, 2, 1, 0]
    assert found.sum.tolist() == [[3, 8, 0, 0]]
    np.testing.assert_array_equal(found.max, [[2, 6, np.nan, np.nan]])
    assert zonal_statistics(values).mean.tolist() == [[3]]
    assert zonal_statistics(values, [layer(np.full((2, 2), np.nan))]).mean.shape == (1, 0)
