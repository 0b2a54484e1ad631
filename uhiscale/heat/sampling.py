"""The cells that a heat model learns from."""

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
    cells: int,
    block_m: float | None,
    gap_m: float,
    seed: int,
) -> Observations:
    """About so many cells that have a temperature and predictors, as many from each stratum."""
    grid, cells = features.grid, min(cells, MOST_SAMPLED_VALUES // len(features.bands))
    temperature = align(temperature, grid)
    if strata is None or features.extent.cells <= cells:
        count, planes = 1, [temperature]
    else:
        count, planes = len(strata.bands[0].legend), [temperature, align(strata, grid)]
    both = Stack([temperature, features])
    [drawn] = sample_strata(both, _Strata(Stack(planes)), cells // count, seed)
    drawn = drawn.where(has_data(drawn.values[1:], (0,)))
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
    """The stratum, or 0, where there is a temperature."""

    def __init__(self, source: Layer) -> None:
        super().__init__(source, [Band("stratum", holds_classes=True)])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = 0 * values[0] + values[1:].sum(axis=0)
