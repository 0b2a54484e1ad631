"""Metrics of the window around each cell."""

import math
from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.focal import Footprint
from uhiscale.kernels.patches import SHAPE_SUMS
from uhiscale.kernels.window_counts import Placing
from uhiscale.landscape.counts import Counts
from uhiscale.landscape.cover import read_classes
from uhiscale.landscape.formulas import METRICS, sums_needed
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.window_counts import Scenery
from uhiscale.raster.focal import Shape, radius_in_cells
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import TILE, Window

# Windows are counted in blocks whose counts stay in the cache.
_BLOCK_WINDOWS = 1 << 15
_BLOCK_VALUES = 1 << 22


class WindowMetrics(Layer):
    """A window shrinks at the cover's edge. One whose centre is missing gives no value.

    With a stride, the map's cells are that many across, and each is centred on its window.
    """

    def __init__(
        self,
        cover: Layer,
        size_m: float,
        outputs: Outputs,
        diagonal: bool,
        shape: str = "square",
        stride_m: float | None = None,
    ) -> None:
        self.settings = size_m, diagonal, shape, stride_m
        self.cover, self.outputs, self.diagonal = cover, outputs, diagonal
        for name in outputs.metrics:
            if METRICS[name].sums > SHAPE_SUMS:
                raise UhiscaleError(f"{name} is not offered in moving windows. Use a grid.")
        self.cell, self.halo = cell_size(cover.grid), radius_in_cells(cover.grid, size_m)
        if self.halo == (0, 0):
            raise UhiscaleError(f"A window of {size_m:g} m is a single cell. Make it larger.")
        is_round = choose(shape, get_args(Shape), "window shape") == "round"
        reach = Footprint.of(*self.halo[::-1], round_=is_round).reach
        reach = np.concatenate([reach[:0:-1], reach])
        self.spans = np.column_stack([self.halo[1] - reach, self.halo[1] + reach + 1])
        self.stride = stride = max(round((stride_m or 0) / math.sqrt(math.prod(self.cell))), 1)
        if stride // 2 >= min(cover.extent.shape):
            raise UhiscaleError(f"A stride of {stride_m:g} m steps over the whole cover.")
        corner = Affine.translation(*(stride // 2 + 0.5 - stride / 2,) * 2) @ Affine.scale(stride)
        size = tuple(len(range(stride // 2, n, stride)) for n in cover.extent.shape)
        grid = GeoBox(size, cover.grid.affine @ corner, cover.grid.crs)
        super().__init__(grid, [item.band for item in outputs.items])
        self.task_side = max(min(self.task_side, TILE // stride), 1)

    def describe(self) -> str:
        rows, columns = (2 * radius + 1 for radius in self.halo)
        across, step = columns * self.cell[1], self.stride * self.cell[1]
        size = f"{columns} × {rows} cells ({across:g} m)"
        return f"{self.settings[2]} windows of {size}, one every {step:g} m"

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for tile in window.tiles(max(TILE // self.stride, 1)):
            self._fill_tile(tile, out[:, *tile.slices(window)])

    def _fill_tile(self, tile: Window, out: np.ndarray) -> None:
        stride, sums = self.stride, sums_needed(self.outputs.metrics)
        corner = (n * stride + stride // 2 for n in tile[:2])
        centres = Window(*corner, *((n - 1) * stride + 1 for n in tile.shape))
        read = centres.grown(*self.halo)
        codes, classes = read_classes(self.cover, read)
        if len(codes):
            scenery = Scenery(
                classes, len(codes), self.spans, self.cell, self.diagonal, sums, read.top
            )
            for block in self._blocks(tile, (len(codes) + 1) * sums):
                placing = Placing(block.top * stride, block.left * stride, *block.shape, stride)
                counts = Counts(partial(scenery.count, placing), self.cell)
                self.outputs.fill(counts, codes, out[:, *block.slices()])
        missing = classes[centres.slices(read)][::stride, ::stride] < 0
        if missing.any():
            out[:, missing] = np.nan

    def _blocks(self, tile: Window, values_each: int) -> list[Window]:
        """Wide blocks for running sums. For patches, tall ones, as each sweep serves many rows."""
        windows = min(_BLOCK_WINDOWS, max(_BLOCK_VALUES // values_each, 1))
        has_patches = any(METRICS[name].sums for name in self.outputs.metrics)
        rows = min(
            tile.height, 8 * len(self.spans) if has_patches else max(windows // tile.width, 16)
        )
        columns, whole = max(windows // rows, 1), Window(0, 0, *tile.shape)
        return [
            Window(top, left, rows, columns) & whole
            for top in range(0, tile.height, rows)
            for left in range(0, tile.width, columns)
        ]

    def _select(self, indices: Sequence[int]) -> Layer:
        size_m, diagonal, shape, stride_m = self.settings
        outputs = Outputs(tuple(self.outputs.items[index] for index in indices))
        return WindowMetrics(self.cover, size_m, outputs, diagonal, shape, stride_m)
