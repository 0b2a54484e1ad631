import numpy as np
import pandas as pd

from tests.support import array
from uhiscale.learn.dates import Filled, Summarised, date_offsets
from uhiscale.raster.arrays import ArrayLayer


def dated(values):
    times = pd.date_range("2020-01-01", periods=len(values))
    return ArrayLayer(array(values).rename(band="time").assign_coords(time=times).rename("red"))


def test_clouds_leave_no_trace_in_the_level_or_in_a_filled_date():
    level = np.random.default_rng(0).uniform(0, 100, (20, 30))
    whole = np.array([level - 5, level + 15, level - 10], np.float32)
    values = whole.copy()
    # Clouds over the high values only, so that plain means of the dates would mislead.
    values[0, level > 50] = values[1, level > 80] = values[:, 0, 0] = np.nan
    whole[:, 0, 0] = level[0, 0] = np.nan
    layer = dated(values)
    offsets = date_offsets(layer)
    np.testing.assert_allclose(Filled(layer, offsets).read(), whole, atol=0.02)
    np.testing.assert_allclose(Summarised(layer, offsets).read()[0], level, atol=0.02)


def test_the_spread_is_the_deviation_of_the_clear_dates_about_their_offsets():
    values = np.random.default_rng(0).normal(300, 5, (4, 20, 30)).astype(np.float32)
    values[0, :9] = values[1:3, :2] = np.nan
    offsets = np.array([1, -3, 2, 0], np.float32)
    summary = Summarised(dated(values), offsets)
    expected = pd.DataFrame(values.reshape(4, -1) - offsets[:, np.newaxis]).std()
    assert [band.name for band in summary.bands] == ["red", "red spread"]
    np.testing.assert_allclose(summary.read()[1].ravel(), expected, atol=1e-3)
    assert len(Summarised(dated(values[:1]), offsets).bands) == 1


def test_a_date_that_is_clear_in_one_corner_only_is_still_levelled():
    values = np.full((2, 1100, 1100), 30, np.float32)
    values[1] = np.nan
    values[1, :9, :9] = 10
    np.testing.assert_allclose(date_offsets(dated(values)), [10, -10], atol=0.05)
    np.testing.assert_allclose(date_offsets(dated(values), ["red"]), [30, 10], atol=0.05)
