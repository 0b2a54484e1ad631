"""The cellular automaton: it puts each year's demand where the scores are highest."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from uhiscale.landchange.allocation import Allocator, Inputs, Job, Rule, Step, prepare
from uhiscale.landchange.demand import Demand
from uhiscale.landchange.simulation import Simulated, Simulation
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import cover_band
from uhiscale.raster.shelf import Shelf
from uhiscale.raster.tasks import supervision
from uhiscale.raster.windows import TILE

# A year with more changes is split into equal steps, which bounds the driver's memory.
MOST_CHANGES = 4_000_000

# A band for each class that gains, in the order of the legend.
Update = Callable[[Layer], Layer]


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
            job = Job(cover.extent, kept, simulation.log, demand, rule, step.epoch)
            prepare(Inputs(job, now, own, protected), tiles)
            allocator = Allocator(job, tiles)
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


def _steps(demand: Demand, update_every: int | None) -> Iterator[Step]:
    number = epoch = 0
    for start, end, _ in demand.legs:
        leg = number
        for year in range(start, end):
            if update_every and (year - demand.legs[0].start) % update_every == 0:
                epoch = number
            flows = demand.flows_in(year + 1)
            parts = max(-(-int(flows.sum()) // MOST_CHANGES), 1)
            for part in range(parts):
                yield Step(
                    year + 1, flows * (part + 1) // parts - flows * part // parts, leg, epoch
                )
            number += parts
