import time

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import uhiscale
from tests.landscape.reference import MEASURES, metrics_of, patches_of
from tests.support import NORTH, WEST, array, chunks_of, nothing_computed, vector
from uhiscale.landscape import grid as grid_module
from uhiscale.landscape import windows
from uhiscale.landscape.formulas import metric_names
from uhiscale.landscape.zones import measure_zones
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.sources.zones import raster_zones

CLASSES = [0, 3, 4, 200]
LEVELS = ("landscape", "class")
NAMES = {level: metric_names(None, [level]) for level in LEVELS}
IN_WINDOWS = {
    level: [n for n in own if n[:3] not in ("ENN", "GYR")] for level, own in NAMES.items()
}
seeds, rules, cells = (
    st.integers(0, 9999),
    st.sampled_from([4, 8]),
    st.sampled_from([(30, 30), (20, 30)]),
)


def random_cover(seed, shape):
    """From noise to large winding patches, with rare classes and often with gaps."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet([2, 1, 0.3, 0.2, 0.3]) * [1, 1, 1, 1, seed % 2]
    cover = random.choice([*CLASSES, np.nan], shape, p=shares / shares.sum())
    cover[shape[0] // 2, shape[1] // 2] = 0
    return cover


def check(found, cut_out, level, cell=(30, 30), neighbours=8, classes=CLASSES):
    """`found` has a number for each metric, or one for each class."""
    whole, by_class = metrics_of(cut_out, classes, *cell[::-1], neighbours)
    for name, values in found.items():
        expected = whole[name] if level == "landscape" else [by_class[c][name] for c in classes]
        np.testing.assert_allclose(values, expected, rtol=2e-6, atol=2e-6, err_msg=name)


def test_by_hand():
    rows = ["111222", "112223", "122133", "221133", "322221"]
    cover = array([list(map(int, row)) for row in rows])
    whole = uhiscale.landscape_metrics(cover).iloc[0]
    expected = {"NP": 6, "TE": 660, "LSI": 2, "AI": 67.4652, "COHESION": 77.071, "CONTAG": 9.5949}
    expected |= {"SHEI": 0.9501, "MESH": 0.804, "FRAC_MN": 1.0405, "ENN_MN": 89.7265}
    assert whole[list(expected)].to_dict() == pytest.approx(expected, abs=6e-5)
    classes = uhiscale.landscape_metrics(cover, ["clumpy", "ENN_MN"], "class")
    np.testing.assert_allclose(
        classes, [[1, 0.4231, 67.082], [2, 0.4375, np.nan], [3, 0.6429, 123.6932]], atol=6e-5
    )


@given(seeds, st.integers(1, 17), st.integers(1, 17), st.integers(1, 9), rules, cells)
def test_the_whole_and_its_patches_in_any_tiles(seed, height, width, tile, neighbours, cell):
    cover, parts = random_cover(seed, (height, width)), []
    layer = ArrayLayer(array(cover, cell=cell))
    every = metric_names(None, LEVELS)
    measured = measure_zones(
        layer, every, neighbours == 8, None, lambda p, _: parts.append(p), tile
    )
    for level in LEVELS:
        table = measured.table(every, level)
        check(table, cover, level, cell, neighbours, table.pop("class", CLASSES))
    patches = pd.concat(map(pd.DataFrame, parts)).sort_values(["class", "patch"])
    expected = pd.DataFrame(patches_of(cover, *cell[::-1], neighbours))
    np.testing.assert_allclose(patches[list(MEASURES)], expected[list(MEASURES)])


@settings(max_examples=30)
@given(
    seeds, st.integers(1, 6), st.sampled_from(["square", "round"]), st.integers(1, 3), rules, cells
)
def test_a_window_is_the_landscape_of_its_cut_out(seed, radius, shape, stride, neighbours, cell):
    cover, size = random_cover(seed, (19, 16)), 60 * radius + 30
    down, across = radius, size // cell[0] // 2
    rows, columns = np.ogrid[-down : down + 1, -across : across + 1]
    inside = ((rows * across) ** 2 + (columns * down) ** 2 <= (down * across) ** 2) | (
        shape == "square"
    )
    padded = np.pad(cover, [(down,) * 2, (across,) * 2], constant_values=np.nan)
    options = {
        "shape": shape,
        "stride_m": stride * np.sqrt(np.prod(cell)),
        "neighbours": neighbours,
    }
    source = array(cover, cell=cell)
    for level in LEVELS:
        maps = uhiscale.window_metrics(
            source, IN_WINDOWS[level], size, level, classes=CLASSES, **options
        )
        np.testing.assert_allclose(maps.x, source.x[stride // 2 :: stride])
        for i, j in np.random.default_rng(seed).integers(0, (len(maps.y), len(maps.x)), (8, 2)):
            row, column = i * stride + stride // 2, j * stride + stride // 2
            found = {name: own.values[..., i, j] for name, own in maps.items()}
            if np.isnan(cover[row, column]):
                assert np.isnan(list(found.values())).all()
            else:
                window = padded[row : row + 2 * down + 1, column : column + 2 * across + 1]
                check(found, np.where(inside, window, np.nan), level, cell, neighbours)


@settings(max_examples=12)
@given(seeds, chunks_of(37), st.integers(3, 20), st.sampled_from(["square", "round"]))
def test_tiles_and_blocks_never_change_a_map(seed, rows, tile, shape):
    cover = array(random_cover(seed, (37, 29)))

    def maps(source):
        moving = uhiscale.window_metrics(source, IN_WINDOWS["landscape"], 210, shape=shape)
        return moving.compute(), uhiscale.grid_metrics(
            source, NAMES["class"], 400, "class"
        ).compute()

    expected = maps(cover)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "TILE", tile)
        patch.setattr(windows, "_BLOCK_WINDOWS", 50)
        patch.setattr(grid_module, "TILE", tile)
        for found, own in zip(maps(cover.chunk(y=rows)), expected, strict=True):
            xr.testing.assert_equal(found, own)


@settings(max_examples=20)
@given(seeds, st.sampled_from([30, 100, 165, 240, 9000]), rules, cells)
def test_a_grid_cell_is_the_landscape_of_the_cells_centred_in_it(seed, size, neighbours, cell):
    cover = random_cover(seed, (13, 14))
    rows, columns = (
        (np.arange(n) + 0.5) * side // size for n, side in zip(cover.shape, cell[::-1], strict=True)
    )
    for level in LEVELS:
        maps = uhiscale.grid_metrics(
            array(cover, cell=cell),
            NAMES[level],
            size,
            level,
            neighbours=neighbours,
            classes=CLASSES,
        )
        assert (len(maps.y), len(maps.x)) == (rows[-1] + 1, columns[-1] + 1)
        assert (maps.x[0], maps.y[0]) == (
            pytest.approx(WEST + size / 2),
            pytest.approx(NORTH - size / 2),
        )
        for i, j in np.random.default_rng(seed).integers(0, (len(maps.y), len(maps.x)), (4, 2)):
            found = {name: own.values[..., i, j] for name, own in maps.items()}
            if np.isnan(cut_out := cover[rows == i][:, columns == j]).all():
                assert np.isnan(list(found.values())).all()
            else:
                check(found, cut_out, level, cell, neighbours)


@given(seeds, st.integers(2, 9))
def test_zones_of_a_raster_cut_the_patches(seed, tile):
    cover = random_cover(seed, (12, 12))
    codes = np.kron(np.random.default_rng(seed).choice([-5, 0, 9, np.nan], (3, 4)), np.ones((4, 3)))
    layer = ArrayLayer(array(cover))
    zones = raster_zones(ArrayLayer(array(codes)), layer.grid)
    table = pd.DataFrame(
        measure_zones(layer, NAMES["landscape"], True, zones, tile=tile).table(
            NAMES["landscape"], "landscape"
        )
    )
    assert table.zone.tolist() == np.unique(codes[~np.isnan(codes)]).tolist()
    for zone, row in table[table.TA > 0].set_index("zone").iterrows():
        check(row, np.where(codes == zone, cover, np.nan), "landscape")


def test_overlapping_one_class_and_empty_polygons(tmp_path):
    cover = random_cover(2, (10, 10))
    cover[:2, :2] = 3
    corners = np.array([(0, 0, 7, 10), (4, 0, 10, 6), (0, 0, 2, 2), (20, 0, 22, 2)]) * (
        30,
        -30,
        30,
        -30,
    )
    boxes = shapely.box(*(corners + (WEST, NORTH) * 2).T)
    path = vector(tmp_path / "zones.geojson", boxes, to_crs="EPSG:4326", name=["a", "b", "b", None])
    table = uhiscale.zone_metrics(array(cover), path, level="class").set_index("zone")
    classes = table.loc["a", "class"].tolist()
    for zone, cut_out in (("a", cover[:, :7]), ("b #2", cover[:6, 4:]), ("b #3", cover[:2, :2])):
        check(table.loc[zone].drop(columns="class"), cut_out, "class", classes=classes)
    empty = table.loc["#4"]
    assert (empty[["CA", "NP"]] == 0).all(axis=None)
    assert empty[["PLAND", "AREA_MN", "DIVISION"]].isna().all(axis=None)
    whole = uhiscale.zone_metrics(array(cover), path).set_index("zone").loc["#4"]
    assert whole.dropna().to_dict() == dict.fromkeys(["TA", "NP", "TE", "PR"], 0)
    assert uhiscale.patch_metrics(array(cover), path).groupby("zone").cells.sum().tolist() == [
        70,
        36,
        4,
    ]


def test_windows_along_a_wide_raster():
    cover = random_cover(4, (9, 1200))
    maps = uhiscale.window_metrics(array(cover), IN_WINDOWS["landscape"], 210)
    for column in (63, 64, 65, 700, 1023, 1024, 1190):
        check(maps.isel(y=4, x=column), cover[1:8, column - 3 : column + 4], "landscape")


def test_hundreds_of_classes():
    cover = np.random.default_rng(0).integers(0, 300, (25, 25)).astype(float) * 7000
    names = ["PR", "SHDI", "CONTAG", "IJI", "NP", "ED"]
    check(uhiscale.landscape_metrics(array(cover), names).iloc[0], cover, "landscape")
    check(
        uhiscale.grid_metrics(array(cover), names, 300).isel(y=1, x=1),
        cover[10:20, 10:20],
        "landscape",
    )
    check(
        uhiscale.window_metrics(array(cover), names, 270).isel(y=9, x=9),
        cover[5:14, 5:14],
        "landscape",
    )


def test_maps_are_lazy():
    with nothing_computed():
        for function in (uhiscale.grid_metrics, uhiscale.window_metrics):
            assert function(array(random_cover(0, (9, 9))).chunk(4), "NP", 90).NP.chunks


def test_bad_requests():
    cover = array(random_cover(0, (9, 9)))
    for call, message in (
        (lambda: uhiscale.window_metrics(cover, "ENN_MN", 90), "not offered in moving windows"),
        (lambda: uhiscale.landscape_metrics(cover, "PLAND"), "only at class level"),
        (lambda: uhiscale.grid_metrics(cover, "SHDII", 90), "Did you mean 'SHDI'"),
        (lambda: uhiscale.grid_metrics(cover, "NP", 9), "finer than the cover"),
        (lambda: uhiscale.landscape_metrics(cover + 2**31), "cannot be told apart"),
        (lambda: uhiscale.zone_metrics(cover, cover + 48_201_001), "cannot be told apart"),
        (lambda: uhiscale.zone_metrics(cover, pd.DataFrame()), "with a CRS"),
        (lambda: uhiscale.window_metrics(cover, "NP", 30), "single cell"),
        (lambda: uhiscale.landscape_metrics(array(np.arange(60)[:, None])), "continuous"),
        (lambda: uhiscale.landscape_metrics(cover / 7), "continuous"),
        (lambda: uhiscale.landscape_metrics(cover, neighbours=6), "4 or 8"),
        (lambda: uhiscale.landscape_metrics(cover.rio.write_crs(2278)), "metric_grid"),
    ):
        with pytest.raises(uhiscale.UhiscaleError, match=message):
            call()


RANGES = {
    (0, 100): ["PLAND", "LPI", "AI", "COHESION", "CONTAG", "IJI", "PLADJ"],
    (0, 1): ["SHEI", "SIDI", "SIEI", "DIVISION", "CONTIG_MN"],
    (-1, 1): ["CLUMPY"],
    (1, np.inf): ["SHAPE_MN", "SPLIT", "LSI"],
}


@given(seeds, st.integers(1, 17), st.integers(1, 17), st.sampled_from(LEVELS))
def test_every_metric_stays_in_its_range(seed, height, width, level):
    cover = array(random_cover(seed, (height, width)))
    limits = {name: own for own, names in RANGES.items() for name in names}
    for name, values in uhiscale.landscape_metrics(cover, NAMES[level], level).items():
        low, high = limits.get(name, (0, np.inf))
        assert values.dropna().between(low - 1e-9, high + 1e-9).all(), name


def test_counts_cost_no_more_in_a_wide_window():
    cover = array(np.random.default_rng(0).integers(0, 4, (600, 600)))

    def seconds(side):
        start = time.process_time()
        uhiscale.window_metrics(cover, ["SHDI", "ED"], 30 * side)
        return time.process_time() - start

    # The wide window has 1,100 times the cells, and 33 times the rows.
    narrow, wide = (min(seconds(side) for _ in range(3)) for side in (3, 101))
    assert wide < 5 * narrow
