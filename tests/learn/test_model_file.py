import json
import pickle

import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import uhiscale
from tests.support import array

STACK = array(np.random.default_rng(0).random((2, 9, 9))).assign_coords(band=["red", "nir"])
ROWS = STACK.values.reshape(2, -1).T
LABELS = (ROWS[:, 0] > ROWS[:, 1]) * 17


def saved(tmp_path, model):
    uhiscale.save_model(model.fit(ROWS, LABELS), tmp_path / "model.npz", STACK.band.values)
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        RandomForestClassifier(5),
        RandomForestRegressor(5),
        LogisticRegression(),
    ],
)
def test_a_loaded_model_predicts_the_same_and_refuses_other_layers(tmp_path, model):
    loaded = uhiscale.load_model(saved(tmp_path, model))
    xr.testing.assert_equal(uhiscale.predict(loaded, STACK), uhiscale.predict(model, STACK))
    with pytest.raises(ValueError, match="lacks 'nir' and adds 'blue'"):
        uhiscale.predict(loaded, STACK.assign_coords(band=["red", "blue"]))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_loading_runs_no_code(tmp_path):
    trap = Trap(tmp_path / "sprung")
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps(trap))
    np.savez(tmp_path / "nested.npz", header=np.array([trap]))
    foreign = saved(
        tmp_path, make_pipeline(FunctionTransformer(np.nan_to_num), LogisticRegression())
    )
    for path in (tmp_path / "pickled.npz", tmp_path / "nested.npz", foreign):
        with pytest.raises(ValueError, match="cannot be loaded"):
            uhiscale.load_model(path)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("left", 10**6), ("right", -(10**6)), ("feature", 2)]
)
def test_trees_that_would_loop_or_leave_their_arrays_are_refused(tmp_path, field, value):
    path = saved(tmp_path, RandomForestClassifier(3, random_state=0))
    arrays = dict(np.load(path))
    arrays["splits"][field][0] = value
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match="damaged"):
        uhiscale.load_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "a.npz", header=json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        uhiscale.load_model(tmp_path / "a.npz")
