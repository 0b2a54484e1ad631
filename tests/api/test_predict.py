import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client
from hypothesis import given
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

import uhiscale
from tests.support import array, chunks_of, nothing_computed, read
from uhiscale.cluster.settings import HTTP_ADDRESS

VALUES = np.random.default_rng(0).normal(size=(3, 20, 30)).astype(np.float32)
ROWS = VALUES.reshape(3, -1).T
LABELS = np.array([0, 3, 17])[np.digitize(ROWS[:, 0] + ROWS[:, 1], [-0.5, 0.5])]
FOREST = RandomForestClassifier(15, random_state=0).fit(ROWS, LABELS)


def gappy():
    values = VALUES.copy()
    values[:, :10, :10] = values[1, 15] = np.nan
    return array(values)


@given(chunks_of(3), chunks_of(20), chunks_of(30))
def test_labels_survive_and_only_wholly_missing_cells_are_nodata(bands, rows, columns):
    expected = FOREST.predict(gappy().values.reshape(3, -1).T).reshape(20, 30).astype(float)
    expected[:10, :10] = np.nan
    for stack in (gappy(), gappy().chunk(band=bands, y=rows, x=columns)):
        np.testing.assert_array_equal(uhiscale.predict(FOREST, stack), expected)


def test_a_model_that_refuses_gaps_leaves_them_and_one_that_imputes_fills_them():
    plain = LogisticRegression().fit(ROWS, LABELS)
    imputing = make_pipeline(SimpleImputer(), LogisticRegression()).fit(ROWS, LABELS)
    assert uhiscale.predict(plain, gappy())[15].isnull().all()
    assert uhiscale.predict(imputing, gappy())[15].notnull().all()
    np.testing.assert_array_equal(
        uhiscale.predict(plain, gappy())[16:].values.ravel(), plain.predict(ROWS[16 * 30 :])
    )


@pytest.mark.parametrize("model", [LinearRegression(), ExtraTreesRegressor(5, random_state=0)])
def test_regressors(model):
    model.fit(ROWS, ROWS[:, 0] * ROWS[:, 2])
    predicted = uhiscale.predict(model, array(VALUES).transpose("y", "x", "band"))
    np.testing.assert_allclose(predicted.values.ravel(), model.predict(ROWS), atol=1e-6)
    assert predicted.dims == ("y", "x")
    assert predicted.rio.transform() == array(VALUES).rio.transform()


@pytest.mark.parametrize("names", [["tree", "roof"], [2**24 + 1, 2**24 + 3]])
def test_labels_that_float32_cannot_hold(names):
    model = RandomForestClassifier(3, random_state=0).fit(ROWS, np.array(names)[LABELS % 2])
    assert uhiscale.predict(model, array(VALUES)).values.ravel().tolist() == list(
        model.predict(ROWS)
    )


def test_named_layers_are_put_in_order_and_others_refused():
    model = RandomForestClassifier(5, random_state=0)
    model.fit(pd.DataFrame(ROWS, columns=["a", "b", "c"]), LABELS)
    stack = array(VALUES).assign_coords(band=["a", "b", "c"])
    xr.testing.assert_equal(
        uhiscale.predict(model, stack.isel(band=[2, 0, 1])), uhiscale.predict(model, stack)
    )
    with pytest.raises(ValueError, match="lacks 'c' and adds 'd'"):
        uhiscale.predict(model, stack.assign_coords(band=["a", "b", "d"]))
    with pytest.raises(ValueError, match="3 layers; the stack has 2"):
        uhiscale.predict(FOREST, array(VALUES[:2]))
    with pytest.raises(ValueError, match="not fitted"):
        uhiscale.predict(RandomForestClassifier(), stack)


def test_it_is_lazy_and_on_a_cluster_the_model_stays_out_of_the_graph(client):
    stack = array(VALUES).chunk(y=5, x=5)
    with nothing_computed():
        assert uhiscale.predict(FOREST, stack).chunks
    large = RandomForestClassifier(200, random_state=0).fit(ROWS, LABELS)
    with client.as_current():
        small_graph, large_graph = (uhiscale.predict(model, stack) for model in (FOREST, large))
        sizes = [len(pickle.dumps(own.data.dask)) for own in (small_graph, large_graph)]
        predicted = client.compute(large_graph).result()
    assert sizes[1] < 1.1 * sizes[0]
    np.testing.assert_array_equal(predicted.values.ravel(), large.predict(ROWS))


def test_hong_kong_gets_scikit_learns_labels(data):
    scenes = uhiscale.open_landsat(data / "hong-kong/landsat_8").to_dataarray().values
    rows = scenes.reshape(36, -1).T
    labels = read(data / "hong-kong/lcz/hong_kong_lcz_GT.tif").ravel()
    forest = RandomForestClassifier(40, random_state=0).fit(rows[labels > 0], labels[labels > 0])
    expected = np.where(np.isnan(rows).all(axis=1), np.nan, forest.predict(rows))
    predicted = uhiscale.predict(forest, array(scenes.reshape(36, 529, 528)))
    np.testing.assert_array_equal(predicted.values.ravel(), expected)


def test_a_worker_process_loads_the_model_once_however_many_tiles_it_maps(tmp_path):
    class Counted:
        """Each copy that is loaded leaves a folder."""

        def __reduce__(self):
            return tempfile.mkdtemp, ("", "", str(tmp_path))

    model, loads = LogisticRegression().fit(ROWS, LABELS), []
    model.counted = Counted()
    addresses = {"dashboard_address": HTTP_ADDRESS, "worker_dashboard_address": HTTP_ADDRESS}
    with Client(n_workers=1, threads_per_worker=2, **addresses):
        for side in (30, 5):
            uhiscale.predict(model, array(VALUES).chunk(y=side, x=side)).compute()
            loads.append(len(list(tmp_path.iterdir())) - sum(loads))
    assert 0 < loads[0] == loads[1]
