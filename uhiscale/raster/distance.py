"""Exact distance to the true cells of a mask, however far they are.

Each block is summarised by its outermost true cells, since no other can be nearest to a cell
outside it. The summaries are merged once, and then any block can be computed alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.distance import FAR, Beyond, block_distances, outermost
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import CHUNK, Window

# The codes that count as true. None means any value but 0.
Target = Sequence[int] | None


class _Outermost(NamedTuple):
    """The nearest true cells outside each strip of blocks."""

    # (strip, column): their rows.
    above: np.ndarray
    below: np.ndarray
    # (strip of columns, row): their columns.
    west: np.ndarray
    east: np.ndarray


class Distance(Blockwise):
    """For each target, metres from a cell's centre to that of the nearest cell of the target.

    Making one reads the source once. A missing cell is no target, and has no distance. A target
    that occurs nowhere gives NaN.
    """

    def __init__(
        self,
        source: Layer,
        targets: Sequence[Target] = (None,),
        names: Sequence[str] = ("distance",),
        side: int = CHUNK,
    ) -> None:
        super().__init__(source.grid, [Band(name, "m") for name in names])
        self.source, self.targets, self.side = source.select([0]), targets, side
        self.cell = cell_size(source.grid)
        height, width = self.extent.shape
        rows = np.empty((len(targets), 2, -(-height // side), width), np.int32)
        columns = np.empty((len(targets), 2, -(-width // side), height), np.int32)
        blocks = list(self.extent.tiles(side))
        summaries = map_tasks("find edges", _summarise, (self.source, targets), blocks)
        for block, (own_rows, own_columns) in zip(blocks, summaries, strict=True):
            down, across = block.slices()
            rows[:, :, block.top // side, across] = own_rows + block.top
            columns[:, :, block.left // side, down] = own_columns + block.left
        self.outermost = [
            _Outermost(*_outside(*by_row), *_outside(*by_column))
            for by_row, by_column in zip(rows, columns, strict=True)
        ]
        self.occurs = (rows[:, 0].min(axis=(1, 2)) < FAR // 2).tolist()

    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        values = self.source.read(block)[0]
        for index, target in enumerate(self.targets):
            if self.occurs[index]:
                beyond = self._beyond(self.outermost[index], block)
                out[index] = block_distances(_mask(values, target), beyond, *self.cell)[part]
            else:
                out[index] = np.nan
        if (missing := np.isnan(values[part])).any():
            np.copyto(out, np.nan, where=missing)

    def _beyond(self, known: _Outermost, block: Window) -> Beyond:
        strip, upright = block.top // self.side, block.left // self.side
        down, across = block.slices()
        every, own = np.arange(self.extent.width), np.arange(block.top, block.bottom)
        rows = np.concatenate([known.above[strip], known.below[strip], own, own]) - block.top
        sideways = known.west[upright, down], known.east[upright, down]
        columns = np.concatenate([every, every, *sideways]) - block.left
        # Cells much farther from the middle than the nearest is can win nowhere in the block.
        half = np.multiply(block.shape, self.cell) / 2
        gaps = np.square(rows * self.cell[0] - half[0]) + np.square(
            columns * self.cell[1] - half[1]
        )
        reach = np.sqrt(gaps.min()) + 2.01 * np.hypot(*half)
        near = (gaps <= reach**2) & (np.abs(rows) < FAR // 2) & (np.abs(columns) < FAR // 2)

        def outwards(side: np.ndarray) -> np.ndarray:
            kept = np.flatnonzero(near & side)
            kept = kept[np.argsort(np.abs(columns[kept]))]
            return np.array([rows[kept], columns[kept]], np.int32)

        above, below = (own[strip, across] - block.top for own in known[:2])
        return Beyond(above, below, outwards(columns < 0), outwards(columns >= block.width))


def _mask(values: np.ndarray, target: Target) -> np.ndarray:
    if target is None:
        return np.asarray(np.abs(values) > 0)
    return np.asarray(np.logical_or.reduce([values == code for code in target]))


def _summarise(job: tuple[Layer, Sequence[Target]], block: Window) -> tuple[np.ndarray, np.ndarray]:
    values = job[0].read(block)[0]
    rows, columns = zip(*(outermost(_mask(values, target)) for target in job[1]), strict=True)
    return np.array(rows), np.array(columns)


def _outside(firsts: np.ndarray, lasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each strip's first and last true cells, the nearest before it and after it."""
    before, after = np.full_like(lasts, -FAR), np.full_like(firsts, FAR)
    before[1:] = np.maximum.accumulate(lasts[:-1])
    after[:-1] = np.minimum.accumulate(firsts[:0:-1])[::-1]
    return before, after
