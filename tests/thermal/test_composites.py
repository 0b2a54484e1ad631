import tracemalloc
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import linregress

from tests.support import array, chunks_of, grid, nothing_computed, with_gaps
from tests.thermal.products import level_2_counts, product
from uhiscale.api.composites import composite_temperature, temperature_trend
from uhiscale.api.thermal import open_temperature
from uhiscale.raster import layer as layers
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.layer import Band, Layer
from uhiscale.thermal.composites import composites
from uhiscale.thermal.periods import Period, decimal_year, season_year

pytestmark = pytest.mark.filterwarnings("ignore:For ")
DAYS = ["2018-12-20", "2019-02-10", "2019-07-01", "2019-12-05", "2020-01-15", "2022-01-09"]


def series(values, days=DAYS):
    return array(values).rename(band="time").assign_coords(time=pd.to_datetime(days))


@settings(max_examples=10)
@given(st.integers(0, 99), chunks_of(6), chunks_of(9), chunks_of(11))
def test_composites_are_xarrays_for_any_chunks(seed, time, y, x):
    days = series(with_gaps(seed, (6, 9, 11), 0.6))
    with nothing_computed():
        lazy = composite_temperature(days.chunk(time=time, y=y, x=x), ["mean", "Median", "90%"])
    found = composite_temperature(days, ["mean", "median", "p90"])
    assert lazy.chunks
    assert not found.chunks
    xr.testing.assert_equal(lazy, found)
    with warnings.catch_warnings(action="ignore"):
        expected = [days.mean("time"), days.median("time"), days.quantile(0.9, "time")]
    np.testing.assert_allclose(found.to_dataarray(), [*expected, days.count("time")], rtol=1e-6)


def test_composites_of_files_follow_what_was_done_to_the_array(tmp_path):
    for day, celsius in zip(DAYS, (20, 22, 40, 24, 26, 30), strict=True):
        product(tmp_path, day, level=2, ST_B10=level_2_counts([[celsius, 30]] * 2))
    days = open_temperature(tmp_path)
    for own in (days, days[1:], days[:, :, ::-1], days.copy(data=days.data + 1)):
        with nothing_computed():
            found = composite_temperature(own, "median", by="year")
        xr.testing.assert_equal(found, composite_temperature(own.compute(), "median", by="year"))
    days.to_zarr(tmp_path / "days.zarr", consolidated=False, zarr_format=2)
    np.testing.assert_array_equal(
        xr.open_zarr(tmp_path / "days.zarr", consolidated=False).temperature, days
    )


def test_periods():
    days = series(np.float32([1, 3, 50, 5, 7, 11]).reshape(6, 1, 1))

    def means(**how):
        return composite_temperature(days, **how)["mean"][:, 0, 0].to_series().to_dict()

    assert means(by="year", months=["Dec", 1, 2]) == {"2019": 2, "2020": 6, "2022": 11}
    assert means(by="year", months=[12]) == {"2018": 1, "2019": 5}
    assert means(by="season") == pytest.approx({"DJF": 5.4, "JJA": 50})
    assert means(by="month") == {"January": 9, "February": 3, "July": 50, "December": 3}
    spans = {"late": "2020-2022", "early": ("2018-01-01", "2019-06-30"), "one": 2022}
    assert means(periods=spans) == {"late": 9, "early": 2, "one": 11}
    assert season_year(date(2019, 9, 1), [6, 7, 9]) == 2019
    for how, message in (
        ({"months": [4]}, "No scene falls in the months"),
        ({"periods": {"old": "1984..1990"}}, "No scene falls in the period old"),
        ({"statistic": "p900"}, "no statistic 'p900'"),
    ):
        with pytest.raises(ValueError, match=message):
            composite_temperature(days, **how)


def test_the_trend_is_least_squares_per_decade():
    days = series(with_gaps(1, (6, 5, 7), 0.4))
    years = np.array([decimal_year(date.fromisoformat(day)) for day in DAYS])
    with nothing_computed():
        found = temperature_trend(days.chunk(x=3))
    expected = np.full((2, 35), np.nan)
    for cell, values in enumerate(days.values.reshape(6, -1).T.astype(float)):
        if (valid := np.isfinite(values)).sum() >= 3:
            fit = linregress(years[valid] / 10, values[valid])
            expected[:, cell] = fit.slope, fit.stderr
    np.testing.assert_allclose(found.to_dataarray(), expected.reshape(2, 5, 7), rtol=1e-4)
    with pytest.raises(ValueError, match="3 or more dated periods"):
        temperature_trend(composite_temperature(days[:4], by="year")["mean"])


class Days(Layer):
    def _fill(self, window, out):
        out[...] = np.arange(len(out))[:, None, None]


def test_memory_grows_with_neither_days_nor_area(monkeypatch):
    budget = 1 << 20
    monkeypatch.setattr(layers, "VALUE_BUDGET", budget)
    for count, side in ((2, 8), (20, 300), (200, 300), (20, 600)):
        days = Days(grid(side, side), [Band(str(day)) for day in range(count)])
        median = composites(days, [Period("all", list(range(count)), 0)], ["median"])
        out = np.empty((2, side, side), np.float32)
        tracemalloc.start()
        median.read(out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (out[0] == (count - 1) / 2).all()
        # The first round loads the kernel.
        assert count == 2 or peak < 1.5 * 4 * budget


def test_the_mean_of_many_days_is_taken_a_few_at_a_time():
    values = with_gaps(0, (40, 3, 700), 0.9)
    days = ArrayLayer(array(values), classes=False)
    mean, count = composites(days, [Period("all", list(range(40)), 0)], ["mean"]).read()
    np.testing.assert_array_equal(count, np.isfinite(values).sum(axis=0))
    np.testing.assert_allclose(mean, array(values.astype(float)).mean("band"), atol=1e-4)
    assert count.min() == 0
