"""The maps of a simulation, from its first map and each step's list of changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels import automaton as kernels
from uhiscale.landchange.demand import Demand
from uhiscale.raster.layer import Band, Category, Derived, Layer, Stack
from uhiscale.raster.legends import codes_of, cover_band
from uhiscale.raster.shelf import Shelf
from uhiscale.raster.windows import Window


class Simulated(Layer):
    """The cover after some steps."""

    def __init__(self, start: Layer, band: Band, log: Shelf, steps: int) -> None:
        super().__init__(start.grid, [band])
        self.start, self.log, self.steps = start, log, steps

    def _fill(self, window: Window, out: np.ndarray) -> None:
        self.start.read(window, out)
        codes = np.array(codes_of(self.bands[0].legend), np.float32)
        replay(self.log, range(self.steps), window, self.extent, out[0], codes)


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


def replay(
    log: Shelf, steps: range, window: Window, extent: Window, plane: np.ndarray, marks: np.ndarray
) -> None:
    inside = window & extent
    first, part = inside.top * extent.width + inside.left, plane[inside.slices(window)]
    for step in steps:
        kernels.replay(log[str(step)], first, extent.width, part, marks)
