"""Metrics of the cells of a coarser grid."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.landscape.formulas import sums_needed
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.pieces import Survey
from uhiscale.landscape.tally import in_this_thread, take_tally
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import TILE, Window

# Of grid cells taken at once, which each hold counts for every class.
_LONGEST_SIDE = 40
_NO_CLASS = np.iinfo(np.int32).max


class GridMetrics(Layer):
    """The grid starts at the cover's corner. A cell of cover belongs where its centre lies."""

    def __init__(self, cover: Layer, size_m: float, outputs: Outputs, diagonal: bool) -> None:
        self.cover, self.size_m, self.outputs = cover, size_m, outputs
        cell = cell_size(cover.grid)
        if size_m < max(cell) * (1 - 1e-9):
            raise UhiscaleError(
                f"A grid of {size_m:g} m is finer than the cover's {max(cell):g} m."
            )
        # For each axis, the first row or column of cover in each grid cell, and then the end.
        self.starts = [
            _starts(n, size_m / side) for n, side in zip(cover.extent.shape, cell, strict=True)
        ]
        affine = cover.grid.affine @ Affine.scale(size_m / cell[1], size_m / cell[0])
        grid = GeoBox(tuple(len(starts) - 1 for starts in self.starts), affine, cover.grid.crs)
        super().__init__(grid, [item.band for item in outputs.items])
        self.survey = Survey(cover, cell, diagonal, sums_needed(outputs.metrics))
        self.task_side = max(round(TILE * math.sqrt(cell[0] * cell[1]) / size_m), 1)

    def describe(self) -> str:
        covered = {
            name: (starts[-1] - starts[-2]) * side / self.size_m
            for name, starts, side in zip(
                ("row", "column"), self.starts, cell_size(self.cover.grid), strict=True
            )
        }
        narrow = (
            f". Only {share:.0%} of the last {name} is covered, so it compares badly with the rest"
            for name, share in covered.items()
            if share < 0.5
        )
        return f"grid cells of {self.size_m:g} m{''.join(narrow)}"

    def _fill(self, window: Window, out: np.ndarray) -> None:
        # Half a task's side keeps a block's runs in the cache.
        for block in Window(0, 0, *window.shape).tiles(min(-(-self.task_side // 2), _LONGEST_SIDE)):
            self._fill_block(block.moved(*window[:2]), out[:, *block.slices()])

    def _fill_block(self, block: Window, out: np.ndarray) -> None:
        rows, columns = (
            self.starts[0][block.top : block.bottom + 1],
            self.starts[1][block.left : block.right + 1],
        )
        under = Window(
            int(rows[0]), int(columns[0]), int(rows[-1] - rows[0]), int(columns[-1] - columns[0])
        )

        def zoning(tile: Window) -> tuple[np.ndarray, np.ndarray]:
            down, across = (
                (np.searchsorted(starts, cells, side="right") - 1).astype(np.int32)
                for starts, cells in zip((rows, columns), np.ogrid[tile.slices()], strict=True)
            )
            return np.arange(block.cells), down * block.width + across

        tiles = [under] if under.cells <= 4 * TILE**2 else list(under.tiles())
        tally = take_tally(replace(self.survey, zoning=zoning), tiles, run=in_this_thread)
        counts = tally.counts(np.arange(block.cells), np.append(tally.classes, _NO_CLASS))
        self.outputs.fill(counts, tally.classes, out)
        out[:, counts.whole.cells.reshape(block.shape) == 0] = np.nan

    def _select(self, indices: Sequence[int]) -> Layer:
        outputs = Outputs(tuple(self.outputs.items[index] for index in indices))
        return GridMetrics(self.cover, self.size_m, outputs, self.survey.diagonal)


def _starts(cells: int, ratio: float) -> np.ndarray:
    owners = np.floor((np.arange(cells) + 0.5) / ratio + 1e-9)
    return np.searchsorted(owners, np.arange(owners[-1] + 2))
