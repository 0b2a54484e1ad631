import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import with_gaps
from uhiscale.kernels.noise import uniform
from uhiscale.kernels.series import summarise


@given(st.integers(1, 70), st.integers(1, 700), st.sampled_from([0.1, 0.9]))
def test_statistics_are_numpys(dates, cells, share):
    values = with_gaps(cells, (dates, cells), share)
    with warnings.catch_warnings(action="ignore"):
        expected = {
            "median": np.nanmedian(values, 0),
            "p12.5": np.nanpercentile(values, 12.5, 0),
            "min": np.nanmin(values, 0),
            "max": np.nanmax(values, 0),
            "count": np.isfinite(values).sum(0),
            "mean": np.nanmean(values, 0, float),
        }
    for names in (list(expected), ["count"], ["count", "median"]):
        np.testing.assert_allclose(summarise(values, names), [expected[n] for n in names], 2e-7)


def test_noise_is_uniform_and_depends_only_on_seed_and_position():
    axis = np.arange(-100, 100)
    whole = uniform(5, axis, axis)
    np.testing.assert_array_equal(uniform(5, axis[7:30], axis[50:]), whole[7:30, 50:])
    np.testing.assert_allclose(np.histogram(whole, 10, (0, 1))[0], 4000, rtol=0.06)
    for other in (whole.T, np.roll(whole, 1), uniform(6, axis, axis)):
        assert abs(np.corrcoef(whole.ravel(), other.ravel())[0, 1]) < 0.03
