"""The cellular automaton: it puts each year's demand where the scores are highest.

A free cell's score for a class is its suitability times a weight that rises with its neighbours
of that class. Claims are granted from the highest score down, until each transition has its quota.

Tiles report only the claims above a cut, which a sample suggests. If every quota is filled, no
lower claim could have been granted; if not, the cut is lowered. So the cuts change the time taken
and never the map. The state is the first map and each step's list of changes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels import automaton as kernels
from uhiscale.kernels.automaton import NEVER, NONE, Contest, Grants, Tile
from uhiscale.kernels.contiguity import CHANGED, PROTECTED, REACH
from uhiscale.landchange.covers import called, codes_of, cover_band
from uhiscale.landchange.demand import Demand
from uhiscale.raster.layer import Band, Category, Derived, Layer, Stack
from uhiscale.raster.shelf import Shelf, place_name
from uhiscale.raster.tasks import map_tasks, supervision
from uhiscale.raster.windows import TILE, Window

# A year with more changes is split into equal steps, which bounds the driver's memory.
MOST_CHANGES = 4_000_000
_SAMPLED_CELLS = 8192
_AS_CHANGED = np.arange(CHANGED, dtype=np.uint8) | CHANGED

# A band for each class that gains, in the order of the legend.
Update = Callable[[Layer], Layer]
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


class _Step(NamedTuple):
    year: int
    quotas: np.ndarray
    # The first steps of its leg, and of the steps that share its suitability.
    leg: int
    epoch: int


class Simulated(Layer):
    """The cover after some steps."""

    def __init__(self, start: Layer, band: Band, log: Shelf, steps: int) -> None:
        super().__init__(start.grid, [band])
        self.start, self.log, self.steps = start, log, steps

    def _fill(self, window: Window, out: np.ndarray) -> None:
        self.start.read(window, out)
        codes = np.array(codes_of(self.bands[0].legend), np.float32)
        _replay(self.log, range(self.steps), window, self.extent, out[0], codes)


class _Changes(Derived):
    """The second of two maps where it differs from the first, and elsewhere a class of its own."""

    def __init__(self, start: Layer, end: Layer) -> None:
        legend = end.bands[0].legend
        self.same = Category(max(codes_of(legend)) + 1, "unchanged", "#e4e4e4")
        super().__init__(Stack([start, end]), [cover_band("change", (*legend, self.same))])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = np.where(values[0] == values[1], self.same.code, values[1])


class Simulation(NamedTuple):
    start: Layer
    demand: Demand
    log: Shelf
    # Of each step.
    years: list[int]

    def cover(self, year: int | None = None) -> Layer:
        """The map in a year; by default, the last."""
        year = self.years[-1] if year is None else year
        if not self.demand.legs[0].start <= year <= self.years[-1]:
            raise UhiscaleError(
                f"The simulation runs from {self.demand.legs[0].start} to {self.years[-1]}, "
                f"so it has no map of {year}."
            )
        band = cover_band(f"cover {year}", self.demand.legend)
        return Simulated(self.start, band, self.log, sum(own <= year for own in self.years))

    def changes(self) -> Layer:
        return _Changes(self.start, self.cover())


def simulate(
    cover: Layer,
    suitability: Layer | None,
    demand: Demand,
    rule: Rule,
    shelf: Shelf,
    protected: Layer | None = None,
    update: Update | None = None,
    label: str = "simulate",
    side: int = TILE,
) -> Simulation:
    """Meet `demand` to the cell, or go on with what `shelf` holds of that.

    `suitability` has a band for each class that gains; None is the same everywhere. `update`
    derives it anew from a simulated cover. Cells where `protected` is 1 never change.
    """
    steps = list(_steps(demand, rule.update_every if update else None))
    simulation = Simulation(cover, demand, shelf / "changes", [step.year for step in steps])
    tiles, allocator = list(cover.extent.tiles(side)), None
    done = next((n for n in range(len(steps)) if str(n) not in simulation.log), len(steps))
    for number, step in enumerate(steps[done:], done):
        supervision.get().progress(label, number, len(steps))
        if not step.quotas.any():
            simulation.log[str(number)] = np.empty(0, np.int64)
            continue
        if allocator is None or allocator.job.epoch != step.epoch:
            if allocator:
                allocator.job.tiles.clear()
            now = Simulated(cover, cover_band("cover", demand.legend), simulation.log, step.epoch)
            own = update(now) if update and step.epoch else suitability
            kept = shelf / f"tiles from {step.epoch}"
            job = _Job(cover.extent, kept, simulation.log, demand, rule, step.epoch)
            _prepare(_Inputs(job, now, own, protected), tiles)
            allocator = _Allocator(job, tiles)
        simulation.log[str(number)] = allocator.allocate(number, step)
    supervision.get().progress(label, len(steps), len(steps))
    if allocator:
        allocator.job.tiles.clear()
    return simulation


def simulate_many(
    runs: int,
    cover: Layer,
    suitability: Layer | None,
    demand: Demand,
    rule: Rule,
    shelf: Shelf,
    protected: Layer | None = None,
    update: Update | None = None,
) -> list[Simulation]:
    """One simulation for each of the seeds that follow the rule's."""
    return [
        simulate(
            cover,
            suitability,
            demand,
            replace(rule, seed=rule.seed + run),
            shelf / f"run {run}",
            protected,
            update,
            f"run {run} of {runs}",
        )
        for run in range(1, runs + 1)
    ]


class ChangeProbability(Layer):
    """The share of some simulations in which a cell changes, and in which it gains each class."""

    def __init__(self, simulations: Sequence[Simulation]) -> None:
        start, demand = simulations[0][:2]
        self.gaining = [demand.legend[place] for place in demand.gaining]
        names = ["change", *(f"change to {own.name}" for own in self.gaining)]
        super().__init__(start.grid, [Band(name, "1") for name in names])
        self.start, self.ends = start, [own.cover() for own in simulations]

    def _fill(self, window: Window, out: np.ndarray) -> None:
        before = self.start.read(window)[0]
        out[...] = before - before
        for end in self.ends:
            after = end.read(window)[0]
            changed = after != before
            out[0] += changed
            for plane, category in zip(out[1:], self.gaining, strict=True):
                plane += changed & (after == category.code)
        out /= len(self.ends)


def _steps(demand: Demand, update_every: int | None) -> Iterator[_Step]:
    number = epoch = 0
    for start, end, _ in demand.legs:
        leg = number
        for year in range(start, end):
            if update_every and (year - demand.legs[0].start) % update_every == 0:
                epoch = number
            flows = demand.flows_in(year + 1)
            parts = max(-(-int(flows.sum()) // MOST_CHANGES), 1)
            for part in range(parts):
                yield _Step(
                    year + 1, flows * (part + 1) // parts - flows * part // parts, leg, epoch
                )
            number += parts


class _Job(NamedTuple):
    extent: Window
    tiles: Shelf
    log: Shelf
    demand: Demand
    rule: Rule
    epoch: int

    def states(self, number: int | None) -> Shelf:
        """The tiles' states before a step, or as they were prepared. They only save time."""
        return self.tiles / f"before {number}"


class _Inputs(NamedTuple):
    job: _Job
    cover: Layer
    suitability: Layer | None
    protected: Layer | None


def _prepare(inputs: _Inputs, tiles: list[Window]) -> None:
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


def _prepare_tile(inputs: _Inputs, tile: Window) -> np.ndarray:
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


def _replay(
    log: Shelf, steps: range, window: Window, extent: Window, plane: np.ndarray, marks: np.ndarray
) -> None:
    inside = window & extent
    first, part = inside.top * extent.width + inside.left, plane[inside.slices(window)]
    for step in steps:
        kernels.replay(log[str(step)], first, extent.width, part, marks)


class _Round(NamedTuple):
    job: _Job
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
        _replay(job.log, range(since, own.leg), around, job.extent, state, _AS_CHANGED)
        state &= ~np.uint8(CHANGED)
    _replay(job.log, range(max(since, own.leg), own.number), around, job.extent, state, _AS_CHANGED)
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


class _Allocator:
    def __init__(self, job: _Job, tiles: list[Window]) -> None:
        self.job, self.tiles = job, tiles
        self.wanted = np.asarray(sum(leg.flows for leg in job.demand.legs)) > 0
        # Odd, so that the sample does not follow columns.
        self.stride = min(job.extent.cells // _SAMPLED_CELLS, 20_000) | 1
        self.sample: Claims | None = None
        self.sampled_at: int | None = None
        # Of the last two steps.
        self.history: list[Grants] = []

    def allocate(self, number: int, step: _Step) -> np.ndarray:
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

    def _ask(self, number: int, step: _Step, cuts: np.ndarray, ceilings: np.ndarray) -> Claims:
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
