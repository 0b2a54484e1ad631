"""The cells that a heat model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.learn.blocks import Blocks, spatial_blocks
from uhiscale.learn.model import has_data
from uhiscale.learn.samples import MOST_SAMPLED_VALUES, Samples
from uhiscale.learn.scores import errors, weighted_quantiles
from uhiscale.learn.splits import clear_of
from uhiscale.learn.strata import sample_strata
from uhiscale.raster.align import align
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window

FEWEST_CELLS = 30
_TAIL = 0.05


@dataclass(frozen=True)
class Observations:
    samples: Samples
    celsius: np.ndarray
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
    temperature = align(temperature, grid)
    if features.extent.cells <= cells:
        strata = None
    count = len(strata.bands[0].legend) if strata else 1
    others = (align(own, grid) for own in needed if own is not strata)
    drawable = _Strata(strata and align(strata, grid), [temperature, *others])
    [drawn] = sample_strata(Stack([temperature, features]), drawable, max(cells // count, 1), seed)
    drawn = drawn.where(has_data(drawn.values[1:], essential))
    celsius, samples = (
        drawn.values[0].astype(float),
        drawn._replace(values=np.ascontiguousarray(drawn.values[1:])),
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
    return Observations(
        samples, celsius, blocks, (gap_m // sides[0], gap_m // sides[1]), (low, high)
    )


class _Strata(Derived):
    """The stratum, or 0, where the other layers all have values."""

    def __init__(self, strata: Layer | None, others: Sequence[Layer]) -> None:
        source = Stack([*others, strata] if strata else others)
        super().__init__(source, [Band("stratum", holds_classes=True)])
        self.others = len(others)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = 0 * values[: self.others].sum(axis=0) + values[self.others :].sum(axis=0)
