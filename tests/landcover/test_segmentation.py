import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from tests.support import array, nothing_computed
from uhiscale.api import landcover as api
from uhiscale.api.reading import open_raster
from uhiscale.kernels.segments import Criterion, cell_graph, merge
from uhiscale.landcover.objects import numbered
from uhiscale.landcover.segmentation import Fusion, segment
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.shelf import Shelf


def image(seed, shape, bands=2):
    random = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(random.normal(size=(bands, *shape)), (0, 2, 2))
    return (smooth + random.normal(0, 0.03, smooth.shape)).astype(np.float32)


def labels_of(values, fusion, side=512, shelf=None):
    made = segment(ArrayLayer(array(values), False), fusion, shelf or Shelf(), side=side)
    return numbered(made).read()[0]


def neighbours(labels):
    pairs = [np.stack([own[:-1], own[1:]]).reshape(2, -1) for own in (labels, labels.T)]
    pairs = np.sort(np.hstack(pairs), axis=0)
    return np.unique(pairs[:, pairs[0] < pairs[1]], axis=1).T


def fusion_cost(values, labels, pair, fusion):
    weights = 100 / np.nanstd(values, axis=(1, 2)) / len(values)

    def heterogeneity(mask):
        cells, padded = mask.sum(), np.pad(mask, 1)
        outline = sum(np.diff(padded, axis=axis).sum() for axis in (0, 1))
        box = 2 * sum(np.ptp(own) + 1 for own in np.nonzero(mask))
        shape = fusion.compactness * outline * cells**0.5
        shape += (1 - fusion.compactness) * cells * outline / box
        return (1 - fusion.shape) * cells * weights @ values[:, mask].std(
            axis=1
        ) + fusion.shape * shape

    one, other = (labels == own for own in pair)
    return heterogeneity(one | other) - heterogeneity(one) - heterogeneity(other)


@pytest.mark.parametrize(
    ("values", "least"), [([[10, 12], [20, 22]], 2.5035), ([[10, 12, 20, 22]], 2.7326)]
)
def test_the_worked_example(values, least):
    for scale, segments in ((least - 0.001, 2), (least + 0.001, 1)):
        criterion = Criterion(np.float32([0.4]), 0.3, 0.3, scale**2)
        into, _, _ = merge(cell_graph(np.float32([values]), 0, 0, criterion)[0], criterion)
        assert len(set(into)) == segments


@settings(max_examples=12)
@given(st.integers(0, 99), st.sampled_from([5, 16, 512]), st.sampled_from([0, 0.6]))
def test_segments_are_whole_and_none_is_left_that_could_merge(seed, side, shape):
    values, fusion = image(seed, (33, 45)), Fusion(15, shape)
    values[:, 20, 3:30] = values[:, :20, 25:] = np.nan
    labels = labels_of(values, fusion, side)
    np.testing.assert_array_equal(np.isnan(labels), np.isnan(values[0]))
    numbers = np.unique(labels[labels > 0])
    np.testing.assert_array_equal(numbers, np.arange(1, len(numbers) + 1))
    assert all(ndimage.label(labels == own)[1] == 1 for own in numbers)
    costs = np.array([fusion_cost(values, labels, pair, fusion) for pair in neighbours(labels)])
    assert np.mean(costs < 15**2 - 0.01) <= (0 if side == 512 else 0.01)
    assert costs.min() < 1.2 * 15**2


def test_block_edges_leave_no_seam_and_features_are_those_of_the_cells():
    values = image(0, (1100, 1060), 1)
    labels = api.segment(array(values), 20).values.astype(int)
    for own in (labels, labels.T):
        borders = (own[1:] != own[:-1]).mean(axis=1)
        assert abs(borders[[511, 1023]].mean() - borders.mean()) < 2.5 * borders.std()
    table = api.segment_features({"red": array(values[0])}, 20)
    cells = np.bincount(labels.ravel())[1:]
    means, squares = (
        np.bincount(labels.ravel(), own.ravel())[1:] / cells for own in (values, values**2)
    )
    np.testing.assert_array_equal(table.cells, cells)
    np.testing.assert_allclose(table.red, means, atol=1e-5)
    np.testing.assert_allclose(table.red_std**2, squares - means**2, atol=1e-5)
    np.testing.assert_allclose(table.area, cells * 0.09, rtol=1e-6)


def test_a_lake_wider_than_any_block_is_one_segment():
    values = image(1, (90, 90))
    values[:, 5:80, 10:85] = 3
    lake = labels_of(values, Fusion(10, 0), side=16)[5:80, 10:85]
    assert len(np.unique(lake)) == 1


def test_scale_means_the_same_for_counts_and_reflectance(data):
    files = sorted((data / "hong-kong/landsat_8/LC81220442013333LGN00").glob("*B[2-5].*[fF]"))
    counts = {
        file.stem: open_raster(file, kind="quantity")[100:300, 100:300].compute() for file in files
    }
    reflectance = {name: own * 2.75e-5 - 0.2 for name, own in counts.items()}
    first, second = (api.segment(own, 30, 0.6).values for own in (counts, reflectance))
    assert len(files) == 4
    assert 50 < np.nanmax(first) == pytest.approx(np.nanmax(second), rel=0.02)
    assert np.mean((np.diff(first) > 0) == (np.diff(second) > 0)) > 0.98


def test_it_is_lazy_and_a_band_without_weight_shapes_nothing():
    values = image(2, (60, 70))
    layers = {"a": array(values[0]).chunk(25), "b": array(values[1]).chunk(40)}
    with nothing_computed():
        lazy = api.segment(layers, weights={"a": 0})
    np.testing.assert_array_equal(lazy, api.segment(array(values[1])))


def test_it_resumes(tmp_path):
    values = image(3, (50, 50))
    expected = labels_of(values, Fusion(), 16, Shelf(tmp_path))
    kept = tmp_path / "shapes 16 0 0.npy"
    written = kept.stat().st_mtime_ns
    for name in ("shapes 16 16 32", "shapes 64 0 0"):
        (tmp_path / f"{name}.npy").unlink()
    np.testing.assert_array_equal(labels_of(values, Fusion(), 16, Shelf(tmp_path)), expected)
    assert kept.stat().st_mtime_ns == written
