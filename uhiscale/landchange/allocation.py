"""One step of the automaton: which cells fill its quotas.

A free cell's score for a class is its suitability times a weight that rises with its neighbours
of that class. Claims are granted from the highest score down, until each transition has its quota.

Tiles report only the claims above a cut, which a sample suggests. If every quota is filled, no
lower claim could have been granted; if not, the cut is lowered. So the cuts change the time taken
and never the map.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels import automaton as kernels
from uhiscale.kernels.automaton import NEVER, NONE, Contest, Grants, Tile
from uhiscale.kernels.contiguity import CHANGED, PROTECTED, REACH
from uhiscale.landchange.demand import Demand
from uhiscale.landchange.simulation import replay
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import called, codes_of
from uhiscale.raster.shelf import Shelf, place_name
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import Window

_SAMPLED_CELLS = 8192
_AS_CHANGED = np.arange(CHANGED, dtype=np.uint8) | CHANGED
Claims = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Rule:
    # The weight of a cell with no neighbour of the class; with all twelve it is 1.
    new_patches: float = 0.5
    # At 0 the best cells are taken. At 1, cells are drawn in proportion to their scores.
    randomness: float = 0.0
    seed: int = 0
    # Years between updates of suitability.
    update_every: int = 1

    def __post_init__(self) -> None:
        if not (0 <= self.new_patches <= 1 and 0 <= self.randomness <= 2 and self.update_every > 0):
            raise UhiscaleError(
                "`new_patches` is from 0 to 1, `randomness` from 0 to 2 and `update_every` at "
                f"least 1; found {self.new_patches}, {self.randomness} and {self.update_every}."
            )


class Step(NamedTuple):
    year: int
    quotas: np.ndarray
    # The first steps of its leg, and of the steps that share its suitability.
    leg: int
    epoch: int


class Job(NamedTuple):
    extent: Window
    tiles: Shelf
    log: Shelf
    demand: Demand
    rule: Rule
    epoch: int

    def states(self, number: int | None) -> Shelf:
        """The tiles' states before a step, or as they were prepared. They only save time."""
        return self.tiles / f"before {number}"


class Inputs(NamedTuple):
    job: Job
    cover: Layer
    suitability: Layer | None
    protected: Layer | None


def prepare(inputs: Inputs, tiles: list[Window]) -> None:
    demand = inputs.job.demand
    if inputs.suitability and len(inputs.suitability.bands) != len(demand.gaining):
        raise UhiscaleError(
            f"{len(demand.gaining)} classes gain cells, but suitability has "
            f"{len(inputs.suitability.bands)} bands."
        )
    counts = np.sum(map_tasks("", _prepare_tile, inputs, tiles), axis=0)
    for index, (known, wrong) in enumerate(counts):
        if inputs.suitability and (wrong or not known):
            fault = f"is negative or infinite in {wrong:,} cells" if wrong else "has no values"
            raise UhiscaleError(
                f"The suitability for {called(demand.legend[demand.gaining[index]])} "
                f"({inputs.suitability.bands[index].name}) {fault} where the cover may change. "
                "It must be 0 or more, and show the same place."
            )


def _prepare_tile(inputs: Inputs, tile: Window) -> np.ndarray:
    job, name = inputs.job, place_name(tile)
    if f"counts {name}" in job.tiles:
        return job.tiles[f"counts {name}"]
    codes, gaining = np.array(codes_of(job.demand.legend)), job.demand.gaining
    padded = tile._replace(width=kernels.in_lanes(tile.width))
    state = np.full(padded.grown(REACH, REACH).shape, NONE, np.uint8)
    cover = inputs.cover.read(tile.grown(REACH, REACH))[0]
    state[:, : cover.shape[1]] = kernels.class_places(cover, codes)
    own, inside = state[REACH:-REACH, REACH:-REACH], tile.slices(padded)
    own[:, tile.width :] |= PROTECTED
    if inputs.protected:
        own[inside] |= (inputs.protected.read(tile)[0] == 1) * np.uint8(PROTECTED)
    suitability = np.empty((len(gaining), *padded.shape), np.float32)
    suitability[:, :, tile.width if inputs.suitability else 0 :] = 1
    if inputs.suitability:
        inputs.suitability.read(tile, suitability[:, *inside])
    is_free = (own < CHANGED).ravel()
    counts = np.array([kernels.tidy_suitability(plane.ravel(), is_free) for plane in suitability])
    if job.rule.randomness:
        for plane, target in zip(suitability, gaining, strict=True):
            seed = job.rule.seed << kernels.CLASS_BITS | target
            kernels.disturb(plane, tile.top, tile.left, seed, float(job.rule.randomness))
    job.states(None)[name] = state
    job.tiles[f"suitability {name}"] = suitability
    job.tiles[f"counts {name}"] = counts
    return counts


class _Round(NamedTuple):
    job: Job
    number: int
    leg: int
    # The step whose states the last round left.
    since: int | None
    cuts: np.ndarray
    ceilings: np.ndarray
    wanted: np.ndarray
    stride: int
    room: int


def _state(own: _Round, window: Window) -> np.ndarray:
    job, name = own.job, place_name(window)
    if own.since == own.number:
        return job.states(own.since)[name]
    state, around = job.states(own.since)[name].copy(), window.grown(REACH, REACH)
    since = min(own.leg, job.epoch) if own.since is None else own.since
    if since < own.leg:
        replay(job.log, range(since, own.leg), around, job.extent, state, _AS_CHANGED)
        state &= ~np.uint8(CHANGED)
    replay(job.log, range(max(since, own.leg), own.number), around, job.extent, state, _AS_CHANGED)
    # A cell in the margin of a narrow tile is not this tile's to claim.
    state[:, REACH + window.width :] |= PROTECTED
    job.states(own.number)[name] = state
    state.flags.writeable = False
    return state


def _claims(own: _Round, window: Window) -> tuple[Claims, Claims | None]:
    """The claims above the cuts, and in a step's first round a sample of all."""
    job, first = own.job, window.top * own.job.extent.width + window.left
    suitability = job.tiles[f"suitability {place_name(window)}"]
    tile = Tile(_state(own, window), suitability, first, job.extent.width)
    targets = np.array(job.demand.gaining)
    contest = Contest(targets, own.cuts, float(job.rule.new_patches), job.rule.seed)
    found = kernels.find_claims(tile, contest, own.ceilings, own.room)
    if own.since == own.number:
        return found, None
    return found, kernels.sample_claims(tile, contest, own.wanted, own.stride)


def _granted(claims: Claims, quotas: np.ndarray) -> Grants:
    return kernels.grant(*claims, np.argsort(claims[0]), quotas)


class Allocator:
    def __init__(self, job: Job, tiles: list[Window]) -> None:
        self.job, self.tiles = job, tiles
        self.wanted = np.asarray(sum(leg.flows for leg in job.demand.legs)) > 0
        # Odd, so that the sample does not follow columns.
        self.stride = min(job.extent.cells // _SAMPLED_CELLS, 20_000) | 1
        self.sample: Claims | None = None
        self.sampled_at: int | None = None
        # Of the last two steps.
        self.history: list[Grants] = []

    def allocate(self, number: int, step: Step) -> np.ndarray:
        """The step's changes, by cell."""
        never = np.full(step.quotas.shape, NEVER)
        if self.sample is None:
            self._ask(number, step, never, never)
        # The sample still holds the cells that the last step took.
        needs = step.quotas * (2 if self.history else 1)
        cuts = np.maximum(self._sampled_cuts(needs), self._trend_cuts(step.quotas))
        claims = self._ask(number, step, cuts, never)
        while (made := _granted(claims, step.quotas)).lacking.any():
            if not cuts[step.quotas > 0].any():
                raise self._shortfall(step.year, made.lacking)
            is_short = (made.lacking > 0) & (cuts > 0)
            is_short |= ~is_short.any() & (step.quotas > 0)
            cuts, above = (
                np.where(is_short, np.minimum(cuts, self._sampled_cuts(needs)), cuts),
                cuts,
            )
            claims = _joined([claims, self._ask(number, step, cuts, above)])
            needs = np.where(is_short, 2 * needs + self.stride, needs)
        self.history = [*self.history[-1:], made]
        return np.sort(made.changes)

    def _ask(self, number: int, step: Step, cuts: np.ndarray, ceilings: np.ndarray) -> Claims:
        room, since = 3 * int(step.quotas.sum()) // len(self.tiles), self.sampled_at
        own = _Round(
            self.job, number, step.leg, since, cuts, ceilings, self.wanted, self.stride, room
        )
        found, sample = zip(*map_tasks("", _claims, own, self.tiles), strict=True)
        if since != number:
            self.sample, self.sampled_at = _joined(sample), number
            if since is not None:
                self.job.states(since).clear()
        return _joined(found)

    def _sampled_cuts(self, needs: np.ndarray) -> np.ndarray:
        """Where the same contest ends in the sample, with a margin."""
        assert self.sample
        expected = needs / self.stride
        made = _granted(
            self.sample, (expected + 3 * np.sqrt(expected) + 4).astype(int) * (needs > 0)
        )
        return np.where(made.lacking > 0, np.uint64(0), made.last)

    def _trend_cuts(self, quotas: np.ndarray) -> np.ndarray:
        """A little below where each quota would end if its end fell as it did last time."""
        if len(self.history) < 2:
            return np.zeros(quotas.shape, np.uint64)
        before, now = self.history
        earlier, last, late = (own.astype(float) for own in (before.last, now.last, now.late))
        cuts = last - 1.25 * np.maximum(earlier - last, 0) - 2 * (late - last)
        return np.where(now.late == NEVER, 0, np.maximum(cuts, 0)).astype(np.uint64)

    def _shortfall(self, year: int, lacking: np.ndarray) -> UhiscaleError:
        source, target = np.unravel_index(lacking.argmax(), lacking.shape)
        legend = self.job.demand.legend
        return UhiscaleError(
            f"The demand for {year} cannot be met: {lacking.max():,} more cells should go from "
            f"{called(legend[source])} to {called(legend[target])}, but none is free to change."
        )


def _joined(parts: Sequence[Claims]) -> Claims:
    keys, changes = zip(*parts, strict=True)
    return np.concatenate(keys), np.concatenate(changes)
