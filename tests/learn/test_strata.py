import numpy as np

from tests.support import array
from uhiscale.learn.blocks import spatial_blocks
from uhiscale.learn.strata import sample_strata
from uhiscale.raster.arrays import ArrayLayer


def test_each_stratum_gives_its_share_and_weights_give_back_the_ground():
    rows, columns = np.indices((600, 700))
    first = np.where(rows < 100, np.nan, columns < 70)
    first[599, :20] = 7
    strata = ArrayLayer(array(np.array([first, rows // 300])), False)
    drawn, halves = sample_strata(
        ArrayLayer(array(np.array([rows, columns])), False), strata, 500, 1
    )
    np.testing.assert_array_equal(drawn.values, drawn.positions)
    np.testing.assert_array_equal(drawn.labels, first[*drawn.positions])
    np.testing.assert_allclose(np.bincount(drawn.labels)[[0, 1, 7]], [500, 500, 20], rtol=0.15)
    np.testing.assert_allclose(np.bincount(halves.labels, halves.weights), 210_000, rtol=0.15)


def test_blocks_stay_whole_shrink_with_the_extent_and_share_out_what_is_rare():
    positions = np.indices((100, 100)).reshape(2, -1)
    assert spatial_blocks(positions, (300, 300)).side_m == 2000
    assert spatial_blocks(positions, (30, 30), 1500).numbers.max() == 3
    blocks = spatial_blocks(positions, (30, 30))
    assert 50 <= blocks.numbers.max() + 1 < 100
    rare = blocks.numbers < 5
    folds = blocks.folds(5, 3, rare)
    assert len(set(zip(blocks.numbers, folds, strict=True))) == blocks.numbers.max() + 1
    assert set(folds[rare]) == set(range(5))
    assert (folds != blocks.folds(5, 4, rare)).any()
