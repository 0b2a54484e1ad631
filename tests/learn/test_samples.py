import numpy as np
import pytest
import shapely

from tests.support import array
from uhiscale.learn.classifiers import as_trained_on
from uhiscale.learn.evaluation import Labelled
from uhiscale.learn.samples import Stencil, sample_polygons
from uhiscale.learn.splits import clear_of, hold_out, overlap_groups, split_as_in_paper
from uhiscale.raster.arrays import ArrayLayer

POSITIONS = ArrayLayer(array(np.indices((40, 600))))


def test_samples_are_the_cells_whose_centres_lie_inside():
    disc = shapely.Point(510, 20).buffer(9)
    samples = sample_polygons(POSITIONS, np.array([disc]), np.array([4]), 1000, 0)
    rows, columns = np.indices((40, 600))
    inside = np.argwhere(shapely.contains_xy(disc, columns + 0.5, rows + 0.5))
    assert sorted(samples.positions.T.tolist()) == inside.tolist()
    np.testing.assert_array_equal(samples.values, samples.positions)


def test_a_large_polygon_is_thinned_and_weighted():
    samples = sample_polygons(
        POSITIONS, np.array([shapely.box(0, -99, 600, 99)]), np.array([4]), 400, 0
    )
    assert len(samples.labels) == pytest.approx(400, rel=0.15)
    assert samples.weights.sum() == pytest.approx(40 * 600, rel=0.15)


def test_a_cell_is_drawn_once_and_not_at_all_if_two_classes_claim_it():
    polygons = shapely.box([0, 0, 3], 0, [4, 4, 6], 1)
    samples = sample_polygons(POSITIONS, polygons, np.array([1, 1, 2]), 99, 0)
    assert list(zip(samples.positions[1], samples.labels, strict=True)) == [
        (0, 1), (1, 1), (2, 1), (4, 2), (5, 2),
    ]  # fmt: skip


def test_overlapping_polygons_of_a_class_share_a_group_and_touching_ones_do_not():
    polygons = shapely.box([4, 0, 2, 7, 0], 0, [7, 3, 5, 9, 3], 1)
    assert overlap_groups(polygons, np.array([1, 1, 1, 1, 2])).tolist() == [0, 0, 0, 3, 4]


@pytest.mark.parametrize("seed", range(5))
def test_three_polygons_put_a_class_on_both_sides_and_fewer_stay_in_training(seed):
    groups = np.repeat(np.arange(15), 4)
    labels = np.digitize(groups, [3, 5])
    held = hold_out(groups, labels, 0.3, seed)
    assert np.bincount(labels[held], minlength=3).tolist() == [4, 0, 12]
    assert not set(groups[held]) & set(groups[~held])


def test_no_training_neighbourhood_overlaps_a_held_out_one():
    samples = sample_polygons(
        POSITIONS, shapely.box([0, 5], 0, [5, 20], 1), np.array([1, 2]), 99, 0
    )
    kept = clear_of(samples, samples.labels == 1, (2, 2))
    assert samples.positions[1, kept].tolist() == list(range(9, 20))


def test_a_stencil_brings_the_cells_around_each_sample():
    box, stencil = shapely.box(505, 0, 515, 3), Stencil(3, (1, 4))
    samples = sample_polygons(POSITIONS, np.array([box]), np.array([4]), 99, 0, stencil)
    offsets = [[row, column] for row in (-1, 0, 1) for column in (-4, 0, 4)]
    expected = (samples.positions[:, np.newaxis] + np.transpose(offsets)[..., np.newaxis]).astype(
        float
    )
    expected[:, expected[0] < 0] = np.nan
    assert len(samples.labels) == 30
    np.testing.assert_array_equal(samples.values, expected)


def test_blocks_tile_a_polygon_and_what_lies_outside_it_is_blank_in_training():
    disc, stencil = shapely.Point(510, 20).buffer(9), Stencil(5, is_block=True)
    blocks = sample_polygons(POSITIONS, np.array([disc]), np.array([4]), 99, 0, stencil)
    cells = sample_polygons(POSITIONS, np.array([disc]), np.array([4]), 999, 0)
    shown = as_trained_on(blocks).reshape(2, -1)
    assert sorted(shown.T[~np.isnan(shown[0])].tolist()) == sorted(cells.values.T.tolist())
    assert (blocks.positions % 5 == 2).all()
    assert blocks.cells.sum() == len(cells.labels)


@pytest.mark.parametrize("stencil", [Stencil(5), Stencil(5, is_block=True)])
def test_no_cell_is_in_patches_on_both_sides_of_an_honest_split(stencil):
    left = np.arange(0, 140, 7)
    polygons, labels = shapely.box(left, 10, left + 7, 18), np.arange(20) % 2
    samples = sample_polygons(POSITIONS, polygons, labels, 99, 0, stencil)
    labelled = Labelled(samples, samples.areas, stencil.reach)

    def shared(protocol):
        sides = [samples.values[..., own].reshape(2, -1).T for own in labelled.split(protocol, 0)]
        assert all(map(len, sides))
        return set(map(tuple, sides[0])) & set(map(tuple, sides[1]))

    assert not shared("polygons")
    assert shared("paper")


def test_the_papers_split_keeps_each_class_at_seven_to_three():
    labels = np.repeat([1, 2], [100, 10])
    training, test = split_as_in_paper(labels, 0.3, 0, copies_first=False)
    assert (np.bincount(labels[test]).tolist(), len(set(training) | set(test))) == ([0, 30, 3], 110)
    training, test = split_as_in_paper(labels, 0.3, 0, copies_first=True)
    assert np.bincount(labels[test]).tolist() == [0, 30, 30]
