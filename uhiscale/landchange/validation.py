"""A simulated map against the observed one, beside what simple rules achieve."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.agreement import change_parts
from uhiscale.kernels.automaton import class_places
from uhiscale.landchange.allocation import Rule
from uhiscale.landchange.automaton import simulate
from uhiscale.landchange.covers import cross, legend_for, origin
from uhiscale.landchange.demand import MOST_YEARS, stated_demand
from uhiscale.learn.scores import Confusion
from uhiscale.raster.cellwise import Masked
from uhiscale.raster.layer import Band, Category, Derived, Layer, Stack
from uhiscale.raster.legends import Legend, codes_of
from uhiscale.raster.shelf import Shelf
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import Window
from uhiscale.tables import Table

USUAL_YEARS = 10
FACTORS = (1, 2, 4, 8, 16, 32, 64)
PARTS = ("hits", "misses", "wrong_hits", "false_alarms")
MODEL, NO_CHANGE, RANDOM, NEIGHBOURHOOD = "model", "no change", "random", "neighbourhood only"
OUTCOMES = Band(
    "outcome",
    holds_classes=True,
    legend=(
        Category(1, "hit", "#117733"),
        Category(2, "miss", "#332288"),
        Category(3, "wrong hit", "#ddaa33"),
        Category(4, "false alarm", "#cc3311"),
        Category(5, "correct persistence", "#e4e4e4"),
    ),
)


class Score(NamedTuple):
    # (factor, part), in cells.
    parts: np.ndarray
    # Observed against simulated.
    confusion: Confusion

    @property
    def merit(self) -> np.ndarray:
        """Hits over all four parts, at each factor. NaN if nothing changes in either map."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.parts[:, 0] / self.parts.sum(axis=1))

    @property
    def quantity(self) -> float:
        """The share of the map that is wrong because class totals are."""
        cells = self.confusion.cells
        return float(np.abs(cells.sum(axis=0) - cells.sum(axis=1)).sum() / 2 / cells.sum())

    @property
    def allocation(self) -> float:
        """The share that is wrong only in its place."""
        return max(1 - self.confusion.accuracy - self.quantity, 0)


class Validation(NamedTuple):
    scores: dict[str, Score]
    warnings: list[str]

    def table(self) -> Table:
        scores = self.scores.values()
        return {
            "rule": list(self.scores),
            "figure_of_merit": [float(own.merit[0]) for own in scores],
            **{name: [int(own.parts[0, n]) for own in scores] for n, name in enumerate(PARTS)},
            "quantity_disagreement": [own.quantity for own in scores],
            "allocation_disagreement": [own.allocation for own in scores],
        }

    def by_resolution(self) -> Table:
        scores = self.scores.values()
        parts = np.concatenate([own.parts for own in scores])
        return {
            "rule": [name for name in self.scores for _ in FACTORS],
            "factor": list(FACTORS) * len(scores),
            "figure_of_merit": [value for own in scores for value in own.merit.tolist()],
            **dict(zip(PARTS, parts.T.tolist(), strict=True)),
        }


def validate(
    start: Layer,
    observed: Layer,
    simulated: Layer,
    shelf: Shelf,
    years: int = USUAL_YEARS,
    protected: Layer | None = None,
    seed: int = 0,
) -> Validation:
    """Score a simulated map in the cells that all three maps have.

    The random and neighbourhood rules move as many cells between each two classes as it does,
    and spare the same `protected` cells. The second does so in `years` steps.
    """
    if not 0 < years <= MOST_YEARS:
        raise UhiscaleError(f"`years` is from 1 to {MOST_YEARS}, not {years}.")
    layers = [start, observed, simulated]
    crossing = cross(layers)
    codes = sorted({code for index in range(3) for code in crossing.counts(index)})
    legend = legend_for(codes, layers, {})
    if not crossing.table((0, 1, 2), codes, codes, codes).any():
        raise UhiscaleError(f"No cell has a class in all of {', '.join(map(origin, layers))}.")
    flows = crossing.table((0, 2), codes, codes)
    unchanged = Masked(start, simulated)
    maps = {MODEL: simulated, NO_CHANGE: unchanged}
    for name, steps, floor in ((RANDOM, 1, 1.0), (NEIGHBOURHOOD, years, 0.0)):
        demand, rule = stated_demand(flows, codes, codes, steps), Rule(floor, seed=seed)
        run = simulate(unchanged, None, demand, rule, shelf / name, protected, label=name)
        maps[name] = run.cover()
    warnings = [
        f"{crossing.mention(index, code)}, and the other maps have none, so each counts as an "
        "error. Check that they use the same codes; if it is fill, declare it as `nodata`."
        for index, other in ((1, 2), (2, 1))
        for code in sorted(
            crossing.counts(index).keys() - {*crossing.counts(0), *crossing.counts(other)}
        )
    ]
    return Validation(score_maps(start, observed, maps, legend), warnings)


def score_maps(
    start: Layer, observed: Layer, maps: Mapping[str, Layer], legend: Legend
) -> dict[str, Score]:
    codes, layers = np.array(codes_of(legend)), [start, observed, *maps.values()]
    tiles = map_tasks("validate", _score_tile, (layers, codes), list(start.extent.tiles()))
    parts, cells = (np.sum(own, axis=0) for own in zip(*tiles, strict=True))
    return {name: Score(parts[n], Confusion(codes, cells[n])) for n, name in enumerate(maps)}


def _score_tile(
    job: tuple[Sequence[Layer], np.ndarray], tile: Window
) -> tuple[np.ndarray, np.ndarray]:
    layers, codes = job
    start, observed, *maps = (class_places(layer.read(tile)[0], codes) for layer in layers)
    count = len(codes)
    parts = [[change_parts(start, observed, own, count, f) for f in FACTORS] for own in maps]
    rows = np.where(start < count, observed, 255).astype(np.uint16).ravel() << 8
    pairs = [np.bincount(rows | own.ravel(), minlength=1 << 16).reshape(256, 256) for own in maps]
    return np.array(parts), np.array(pairs)[:, :count, :count]


class Outcomes(Derived):
    """Which part of the figure of merit each cell is."""

    def __init__(self, start: Layer, observed: Layer, simulated: Layer) -> None:
        super().__init__(Stack([start, observed, simulated]), [OUTCOMES])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        start, observed, simulated = values
        seen, made = observed != start, simulated != start
        cases = [seen & (observed == simulated), seen & ~made, seen & made, made]
        out[0] = np.where(np.isnan(values).any(axis=0), np.nan, np.select(cases, [1, 2, 3, 4], 5))
