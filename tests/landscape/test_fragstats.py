import numpy as np
import pandas as pd
import pytest

import uhiscale
from uhiscale.landscape.formulas import METRICS
from uhiscale.landscape.zones import measure_zones
from uhiscale.raster.arrays import ArrayLayer

FOUR_DECIMALS = 6e-5


@pytest.mark.parametrize("name", ["landscape", "augusta_nlcd", "vaud_clc2000"])
@pytest.mark.parametrize("tiles_across", [1, 3, 7])
def test_every_metric_is_fragstats(data, name, tiles_across):
    cover = uhiscale.open_raster(data / f"fragstats/{name}.tif", crs="EPSG:32632").compute()
    tile, parts = max(cover.shape) // tiles_across + 1, []
    measured = measure_zones(
        ArrayLayer(cover), METRICS, True, None, lambda p, _: parts.append(p), tile
    )
    order = ["class", "AREA", "PERIM"]
    for ours, suffix in (
        (pd.DataFrame(measured.table(METRICS, "landscape")), "land"),
        (pd.DataFrame(measured.table(METRICS, "class")), "class"),
        (pd.concat(map(pd.DataFrame, parts)), "patch"),
    ):
        theirs = pd.read_csv(data / f"fragstats/{name}_{suffix}.csv").rename(
            columns={"TYPE": "class"}
        )
        shared = [column for column in theirs if column in ours]
        assert len(shared) >= 7
        for column in shared:
            keys = list(dict.fromkeys([*order, column])) if suffix == "patch" else shared[:1]
            found, expected = (own.round(6).sort_values(keys)[column] for own in (ours, theirs))
            if column == "GYRATE":
                found, expected = (own.groupby("class").GYRATE.mean() for own in (ours, theirs))
            tolerance = 0.2 if column.startswith("GYRATE") else FOUR_DECIMALS
            np.testing.assert_allclose(
                found, expected, rtol=0, atol=tolerance, err_msg=f"{suffix} {column}"
            )


@pytest.mark.parametrize(
    "file",
    [
        "muenster/lst_summer_mean.tif",
        "nlcd/philadelphia_impervious_2023.tif",
        "nlcd/philadelphia_treecanopy_2021.tif",
        "nlcd/san_antonio_impervious.tif",
        "heidelberg/hd_elevation_4326.tif",
    ],
)
def test_real_continuous_rasters_are_refused(data, file):
    layer = uhiscale.open_raster(
        data / file, uhiscale.metric_grid(data / file), resampling="nearest"
    )
    with pytest.raises(ValueError, match="continuous quantity"):
        uhiscale.landscape_metrics(layer)
