"""From an outlook to future maps: the ensembles drive the automaton."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.automaton import NONE, class_places
from uhiscale.landchange.allocation import Rule
from uhiscale.landchange.automaton import simulate, simulate_many
from uhiscale.landchange.drivers import Drivers
from uhiscale.landchange.ensemble import Recipe
from uhiscale.landchange.outlook import Outlook
from uhiscale.landchange.simulation import Simulation
from uhiscale.landchange.suitability import Models, Target, fit_suitability, suitability_band
from uhiscale.landchange.validation import Validation, validate
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Constant
from uhiscale.raster.layer import Layer, Stack, as_quantities
from uhiscale.raster.legends import Legend, called, codes_of, place_of
from uhiscale.raster.shelf import Kept, Shelf
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import Window

Learn = Literal["transitions", "presence", "nothing"]
MOST_RUNS = 1000
# Where suitability knows nothing of neighbours, the filter must: this is CA_MARKOV's floor.
_PLAIN_NEW_PATCHES = 0.1


@dataclass(frozen=True)
class Options:
    """What is None follows from the maps."""

    recipe: Recipe
    learn: str | None = None
    neighbourhoods_m: Sequence[float] = ()
    new_patches: float | None = None
    update_every: int | None = None
    runs: int = 0
    # Of the runs. The main map has none.
    randomness: float = 1.0

    def learning(self, maps: int, has_drivers: bool) -> str:
        usual = "transitions" if maps > 1 else "presence" if has_drivers else "nothing"
        learn = choose(self.learn or usual, get_args(Learn), "thing to learn called")
        if learn == "transitions" and maps < 2:
            raise UhiscaleError("Learning transitions takes maps of two earlier years.")
        if learn == "presence" and not has_drivers:
            raise UhiscaleError("Learning where classes are present takes `drivers`.")
        if not 0 <= self.runs <= MOST_RUNS:
            raise UhiscaleError(f"`runs` is from 0 to {MOST_RUNS}, not {self.runs}.")
        return learn


class Forecast(NamedTuple):
    outlook: Outlook
    rule: Rule
    # The likeliest course, and one for each seed.
    simulation: Simulation
    runs: list[Simulation]
    # At the start, for each class that gains.
    suitability: Layer | None
    models: Models | None

    def validate(self, observed: Layer, shelf: Shelf) -> Validation:
        outlook, simulated = self.outlook, self.simulation.cover()
        years, own = outlook.end - outlook.land.year, shelf / "baselines"
        return validate(
            outlook.start, observed, simulated, own, years, outlook.protected, self.rule.seed
        )


def by_class(given: Mapping[Any, Layer] | Layer, legend: Legend) -> dict[int, Layer]:
    """Suitability by place in the legend, from layers by class or from bands named after them."""
    if isinstance(given, Layer):
        names = [band.name.removeprefix("suitability").strip(" _") for band in given.bands]
        given = {name: given.select([index]) for index, name in enumerate(names)}
    places = {}
    for word, layer in given.items():
        try:
            places[place := place_of(word, legend)] = layer
        except UhiscaleError as error:
            raise UhiscaleError(f"Say which class each suitability is for. {error}") from error
        if len(layer.bands) > 1:
            raise UhiscaleError(f"The suitability for {called(legend[place])} has several bands.")
    return places


def forecast(
    outlook: Outlook,
    drivers: Mapping[str, Layer],
    options: Options,
    shelf: Shelf,
    given: Mapping[Any, Layer] | Layer | None = None,
) -> Forecast:
    """Suitability is learnt for each class that gains, unless it is `given`."""
    learn = options.learning(len(outlook.covers), bool(drivers))
    source = _Source(outlook, drivers, options, learn, by_class(given or {}, outlook.land.legend))
    is_dynamic = learn == "transitions" and source.models is not None
    # The models were taught the change over this long from the cover at its start.
    span = outlook.trend.years if outlook.trend else 1
    floor = Rule.new_patches if is_dynamic else _PLAIN_NEW_PATCHES
    rule = Rule(
        floor if options.new_patches is None else options.new_patches,
        seed=options.recipe.seed,
        update_every=span if options.update_every is None else options.update_every,
    )
    first: Layer | None = None
    if outlook.demand.gaining:
        first = Kept(source(outlook.start), shelf / "suitability", "suitability")
        if not outlook.trend:
            # Nothing shows which classes give way, and a lake must not just for its size.
            before, outlook = outlook.demand.gaining, outlook.drawn_by(_appeal(outlook, first))
            first = first.select([before.index(place) for place in outlook.demand.gaining])
    inputs, update = (outlook.start, first, outlook.demand), source if is_dynamic else None
    main = simulate(*inputs, rule, shelf / "main", outlook.protected, update)
    varied = replace(rule, randomness=options.randomness)
    runs = simulate_many(options.runs, *inputs, varied, shelf, outlook.protected, update)
    return Forecast(outlook, rule, main, runs, first, source.models)


def _appeal(outlook: Outlook, suitability: Layer) -> np.ndarray:
    """The mean suitability of each class's free cells (from) for each class that gains (to)."""
    land = outlook.land
    job = outlook.start, suitability, outlook.protected, np.array(codes_of(land.legend))
    sums = np.sum(map_tasks("", _sum_by_class, job, list(suitability.extent.tiles())), axis=0)
    appeal = np.zeros(land.allowed.shape)
    appeal[:, outlook.demand.gaining] = (sums / np.maximum(land.cells - land.protected, 1)).T
    return np.asarray(appeal / (appeal.max() or 1))


def _sum_by_class(job: tuple[Layer, Layer, Layer | None, np.ndarray], tile: Window) -> np.ndarray:
    cover, suitability, protected, codes = job
    places = class_places(cover.read(tile)[0], codes)
    if protected:
        places[protected.read(tile)[0] == 1] = NONE
    planes = np.nan_to_num(suitability.read(tile)).clip(0)
    sums = [np.bincount(places.ravel(), plane.ravel(), NONE + 1) for plane in planes]
    return np.array(sums)[:, : len(codes)]


class _Source:
    """Gives the suitability of any cover."""

    def __init__(
        self,
        outlook: Outlook,
        drivers: Mapping[str, Layer],
        options: Options,
        learn: str,
        given: Mapping[int, Layer],
    ) -> None:
        self.legend, self.gaining = outlook.land.legend, outlook.demand.gaining
        self.given, self.sizes_m = given, options.neighbourhoods_m
        self.sees_cover = learn == "transitions"
        self.learnt = [place for place in self.gaining if place not in given and learn != "nothing"]
        self.models = None
        if self.learnt:
            self.drivers = Drivers.of(drivers, outlook.start.grid)
            before = list(outlook.covers.values())[-2 if self.sees_cover else -1]
            targets = [self._target(outlook, place) for place in self.learnt]
            seen = self._seen(before)
            self.models = fit_suitability(seen, before, outlook.start, targets, options.recipe)

    def _target(self, outlook: Outlook, place: int) -> Target:
        if not self.sees_cover:
            return Target(self.legend[place])
        flows = outlook.observed_flows + sum(leg.flows for leg in outlook.demand.legs)
        is_source = (flows[:, place] > 0) & outlook.land.allowed[:, place]
        is_source[place] = False
        return Target(
            self.legend[place], tuple(np.array(codes_of(self.legend))[is_source].tolist())
        )

    def _seen(self, cover: Layer) -> Drivers:
        if self.sees_cover:
            return self.drivers.with_cover(cover, self.legend, self.sizes_m)
        return self.drivers

    def __call__(self, cover: Layer) -> Layer:
        layers = [self.models.map(self._seen(cover), cover)] if self.models else []
        others = [place for place in self.gaining if place not in self.learnt]
        for place in others:
            own = self.given.get(place)
            layers.append(align(as_quantities(own), cover.grid) if own else Constant(cover.grid, 1))
        order = [*self.learnt, *others]
        stack = Stack(layers).select([order.index(place) for place in self.gaining])
        return Stack([stack], [suitability_band(self.legend[place]) for place in self.gaining])
