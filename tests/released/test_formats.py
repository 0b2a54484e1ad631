"""Each folder here was written by the release that names it, from synthetic values."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import uhiscale
from tests.support import cli, read
from uhiscale.cluster.site import read_site

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(path.name for path in HERE.glob("[0-9]*")))
def stored(request, tmp_path):
    return shutil.copytree(HERE / request.param, tmp_path / "stored")


@pytest.mark.parametrize("step", ["classes", "nearby"])
def test_a_store_opens_whole(stored, step):
    store, exported = (
        uhiscale.open_raster(stored / "results" / name)
        for name in (f"{step}/{step}.zarr", f"{step}.tif")
    )
    assert store.notnull().all()
    assert store.equals(exported)


@pytest.mark.parametrize("kind", ["forest", "regression", "neighbours", "bayes"])
def test_a_model_gives_the_map_that_it_gave(stored, kind):
    model = uhiscale.load_model(stored / f"models/{kind}.npz")
    found = uhiscale.predict(model, uhiscale.open_raster(stored / "results/nearby.tif"))
    np.testing.assert_allclose(found, read(stored / f"models/{kind}.tif"), rtol=1e-6)


def test_a_study_runs_again_in_its_output_folder(stored, client):
    assert "Finished" in cli("status", stored / "results")
    before = uhiscale.open_raster(stored / "results/nearby.tif").compute()
    output = uhiscale.run(stored / "study.yaml", stored / "results", client=client)
    assert uhiscale.open_raster(output / "nearby.tif").equals(before)
    assert not list(output.rglob("*edited*"))


def test_a_site_profile_reads(stored):
    site = read_site(stored / "site.yaml")
    assert (site.cores, site.jobs, site.account) == (16, 4, "heat")
