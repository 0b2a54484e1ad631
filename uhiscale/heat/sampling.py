"""The cells that a heat model learns from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.learn.blocks import Blocks, spatial_blocks
from uhiscale.learn.model import has_data
from uhiscale.learn.regression import OutOfBag, Regression, Regressor
from uhiscale.learn.samples import MOST_SAMPLED_VALUES, Samples
from uhiscale.learn.scores import errors, weighted_quantiles
from uhiscale.learn.splits import clear_of
from uhiscale.learn.strata import sample_strata
from uhiscale.learn.trend import Layout
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Among, Constant
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window

FEWEST_CELLS = 30
_TAIL = 0.05


@dataclass(frozen=True)
class Observations:
    samples: Samples
    celsius: np.ndarray
    # The share of each sample's cell that was observed, by which it trains. On a coarse grid,
    # the temperature of a sliver says little about the pattern of the whole cell.
    coverage: np.ndarray
    blocks: Blocks
    # Training cells lie more than so many rows or columns from any test cell.
    gap: tuple[float, float]
    # Where the coolest 5 % of the ground end, and the hottest 5 % begin.
    tails: tuple[float, float]

    def training_for(self, held: np.ndarray) -> np.ndarray:
        """Where the gap would leave too little, as on a very small map, it is not kept."""
        apart = clear_of(self.samples, held, (self.gap[0] / 2, self.gap[1] / 2))
        return apart if apart.sum() >= min(FEWEST_CELLS, (~held).sum()) else ~held

    def errors(
        self, predicted: np.ndarray, cells: np.ndarray | slice = slice(None)
    ) -> dict[str, float]:
        return errors(self.celsius[cells], predicted, self.samples.weights[cells], self.tails)

    def fit(
        self,
        regressor: Regressor,
        seed: int,
        layout: Layout | None = None,
        cells: np.ndarray | slice = slice(None),
    ) -> Regression:
        """To all the samples, or to some `cells` of them."""
        values, celsius = self.samples.values[:, cells], self.celsius[cells]
        return regressor.fit(
            values, celsius, seed, layout and layout.where(cells), self.coverage[cells]
        )

    def out_of_bag(
        self,
        regressor: Regressor,
        fitted: Regression,
        seed: int,
        groups: Sequence[Sequence[int]],
        layout: Layout | None = None,
    ) -> OutOfBag | None:
        """For what `fit` gave on all the samples."""
        values = self.samples.values
        return regressor.out_of_bag(
            fitted, values, self.celsius, seed, groups, layout, self.coverage
        )


def observe(
    temperature: Layer,
    features: Layer,
    strata: Layer | None,
    *,
    needed: Sequence[Layer],
    essential: Sequence[int],
    cells: int,
    block_m: float | None,
    gap_m: float,
    seed: int,
) -> Observations:
    """About so many cells that have a temperature and predictors, as many from each stratum.

    They are drawn where the `needed` layers have values, however small a part of the map that is.
    """
    grid, cells = features.grid, min(cells, MOST_SAMPLED_VALUES // len(features.bands))
    coverage = _coverage([temperature, *needed], grid)
    temperature = align(temperature, grid)
    if features.extent.cells <= cells:
        strata = None
    count = len(strata.bands[0].legend) if strata else 1
    others = (align(own, grid) for own in needed if own is not strata)
    drawable = _Strata(strata and align(strata, grid), [temperature, *others])
    stack = Stack([temperature, coverage, features])
    [drawn] = sample_strata(stack, drawable, max(cells // count, 1), seed)
    drawn = drawn.where(has_data(drawn.values[2:], essential) & (drawn.values[1] > 0))
    celsius, covered = drawn.values[:2].astype(float)
    samples = drawn._replace(
        values=np.ascontiguousarray(drawn.values[2:]), weights=drawn.weights * covered
    )
    if len(celsius) < FEWEST_CELLS:
        raise UhiscaleError(
            f"Only {len(celsius)} cells have both a temperature and predictors; a model needs "
            f"{FEWEST_CELLS}. Check that the layers overlap, or use a finer `grid`."
        )
    if not np.ptp(celsius):
        raise UhiscaleError(
            f"The temperature is {celsius[0]:g} everywhere, which leaves nothing to explain."
        )
    sides = cell_size(grid)
    blocks = spatial_blocks(samples.positions, sides, block_m)
    if blocks.numbers.max() < 4:
        raise UhiscaleError(
            f"Blocks of {blocks.side_m:g} m cut the map in fewer than five. Use a smaller `block`."
        )
    low, high = weighted_quantiles(celsius, [_TAIL, 1 - _TAIL], samples.weights)
    gap = gap_m // sides[0], gap_m // sides[1]
    return Observations(samples, celsius, covered, blocks, gap, (low, high))


def _coverage(layers: Sequence[Layer], grid: GeoBox) -> Layer:
    """The share of each cell in which all the layers have values, in the cells of the first."""
    fine = layers[0].grid
    if fine == grid:
        return Constant(grid, 1)
    known = _Strata(None, [align(own, fine) for own in layers])
    # The last row and column of a coarse grid reach beyond the map.
    padded = fine.pad(math.ceil(max(cell_size(grid)) / min(cell_size(fine))))
    return align(Among(align(known, padded), None), grid, "average")


class _Strata(Derived):
    """The stratum, or 0, where the other layers all have values."""

    def __init__(self, strata: Layer | None, others: Sequence[Layer]) -> None:
        source = Stack([*others, strata] if strata else others)
        super().__init__(source, [Band("stratum", holds_classes=True)])
        self.others = len(others)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = 0 * values[: self.others].sum(axis=0) + values[self.others :].sum(axis=0)
