from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from tests.support import array, with_gaps
from uhiscale.learn.classified import Classified
from uhiscale.learn.model import Model
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.layer import Band

ROWS = np.random.default_rng(0).normal(300, 5, (90, 1))
FITTED = LogisticRegression().fit(
    ROWS - 300, np.array([0, 3, 17])[np.digitize(ROWS[:, 0], [298, 302])]
)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 4), st.integers(1, 9))
def test_pooled_votes_are_the_windows_mean_on_any_tiles(height, width, radius, side):
    values = with_gaps(height, (1, height, width)) - 300
    model = replace(Model.of(FITTED), smoothing_m=30 * (2 * radius + 1))
    layer = Classified(ArrayLayer(array(values)), model, Band("class"))
    tiled = np.empty((2, height, width), np.float32)
    for tile in layer.extent.tiles(side):
        layer.read(tile, tiled[:, *tile.slices()])
    np.testing.assert_array_equal(tiled, layer.read())

    known = ~np.isnan(values[0])
    each = FITTED.predict_proba(np.nan_to_num(values).reshape(-1, 1)).reshape(height, width, 3)
    sums = ndimage.uniform_filter(
        each * known[..., None], 2 * radius + 1, mode="constant", axes=(0, 1)
    )
    np.testing.assert_array_equal(
        tiled[0], np.where(known, FITTED.classes_[sums.argmax(2)], np.nan)
    )
    shares = 100 * sums[known].max(axis=1) / sums[known].sum(axis=1)
    np.testing.assert_allclose(tiled[1][known], shares, atol=0.501)
