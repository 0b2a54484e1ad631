"""Where a class is, or where it gains: fitting ensembles to maps, and mapping them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import Crossing, origin
from uhiscale.landchange.drivers import Drivers
from uhiscale.landchange.ensemble import (
    FEWEST_CELLS,
    HISTOGRAM_EDGES,
    Assessment,
    Ensemble,
    Fitted,
    Problem,
    Recipe,
    fit_ensembles,
)
from uhiscale.learn.samples import Samples
from uhiscale.learn.strata import sample_strata
from uhiscale.raster.classes import count_classes
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Category, Derived, Layer, Stack
from uhiscale.raster.legends import Legend, called, codes_of
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.sources.zones import Zones
from uhiscale.tables import Table
from uhiscale.wording import listed

REGION = "region"
MOST_ZONES = 500
_NOTABLE_GAP = 0.2


class Target(NamedTuple):
    """The presence of a class or, with `sources`, its gain from those classes."""

    category: Category
    sources: tuple[int, ...] | None = None

    @property
    def title(self) -> str:
        return called(self.category) if self.sources is None else f"gain of {called(self.category)}"

    def could_be(self, before: np.ndarray) -> np.ndarray:
        if self.sources is None:
            return ~np.isnan(before)
        return np.isin(before, self.sources)


def targets_in(
    crossing: Crossing,
    legend: Legend,
    classes: Sequence[int],
    sources: Sequence[int],
    keeps_rare: bool = False,
) -> list[Target]:
    """For the cover of one date, or of two. `classes` and `sources` are places in the legend.

    With no `classes`, all that have enough cells. A class that has too few is refused, unless
    the caller `keeps_rare` ones.
    """
    codes, last = codes_of(legend), len(crossing.layers) - 1
    if sources and not last:
        raise UhiscaleError("`sources` needs `before`.")
    cells, targets = crossing.table((0, last), codes, codes), []
    for place in dict.fromkeys(classes) or range(len(legend)):
        rows = [own for own in sources or range(len(legend)) if own != place or not last]
        target = Target(legend[place], tuple(codes[own] for own in rows) if last else None)
        found, others = cells[rows, place].sum(), np.delete(cells[rows], place, axis=1).sum()
        if keeps_rare or min(found, others) >= FEWEST_CELLS:
            targets.append(target)
        elif classes:
            raise UhiscaleError(
                f"In {origin(crossing.layers[-1])}, {found:,} cells show the {target.title} (code "
                f"{codes[place]}) and {others:,} do not. A model needs {FEWEST_CELLS} of each."
            )
    if not targets:
        raise UhiscaleError(
            f"No class of {origin(crossing.layers[-1])} {'gained' if last else 'has'} "
            f"{FEWEST_CELLS} cells and missed as many, so there is nothing to model."
        )
    return targets


class _Entry(NamedTuple):
    zone: Any
    target: Target
    problem: Problem
    fitted: Fitted


@dataclass(frozen=True)
class Models:
    """An ensemble for each target, in the region and then in each zone."""

    entries: list[_Entry]
    recipe: Recipe
    # By driver, the share of the ground on which it has no value.
    gaps: dict[str, float]

    @property
    def regional(self) -> list[_Entry]:
        return [entry for entry in self.entries if entry.problem.is_mapped]

    def map(self, drivers: Drivers, cover: Layer) -> Layer:
        """Each target's consensus probability, on the cells of `cover` that it could apply to."""
        outputs = [_Output(entry, self.recipe.consensus) for entry in self.regional]
        return _Suitability(drivers, cover, outputs)

    def contrast(self, drivers: Drivers, cover: Layer) -> Layer | None:
        """For each target that was scored, the best model's probability less the worst's."""
        outputs = [
            _Output(entry, *entry.fitted.assessment.best_and_worst)
            for entry in self.regional
            if entry.fitted.assessment
        ]
        return _Suitability(drivers, cover, outputs) if outputs else None

    def warnings(self) -> list[str]:
        notes = [
            f"The driver {name} has no value on {share:.0%} of the land, where its median stands "
            "in. Check its extent and nodata."
            for name, share in self.gaps.items()
            if share > _NOTABLE_GAP
        ]
        for entry in self.regional:
            absent, present = entry.problem.counts
            if not entry.fitted.ensemble:
                notes.append(
                    f"The {entry.target.title} has no model: {present} cells show it and {absent} "
                    f"do not, and a model needs {FEWEST_CELLS} of each. Its suitability is even."
                )
            elif not entry.fitted.assessment:
                notes.append(
                    f"The {entry.target.title} lies in too few blocks to be scored. "
                    "Its map is the mean of all the models."
                )
        lacking = [e for e in self.entries if not (e.problem.is_mapped or e.fitted.assessment)]
        if lacking:
            names = listed((entry.problem.name for entry in lacking), 8)
            notes.append(f"Too few cells to fit and score: {names}.")
        return notes

    def assessed(self) -> Iterator[tuple[_Entry, Assessment]]:
        return ((e, e.fitted.assessment) for e in self.entries if e.fitted.assessment)

    def scores(self) -> Table:
        rows = [
            (entry, name, *skill[:4], own.blends[self.recipe.consensus].weights.get(name, np.nan))
            for entry, own in self.assessed()
            for name, skill in own.skills.items()
        ]
        return _table(rows, "model", "choosing_auc", "auc", "threshold", "tss", "weight")

    def importance(self) -> Table:
        rows = [(e, name, *by) for e, own in self.assessed() for name, by in own.importance.items()]
        return _table(rows, "driver", "importance", "auc_loss")

    def histograms(self) -> Table:
        edges = HISTOGRAM_EDGES.round(2).tolist()
        rows = [
            (entry, name, low, high, share)
            for entry, own in self.assessed()
            for name, skill in own.skills.items()
            for low, high, share in zip(edges, edges[1:], skill.histogram.tolist(), strict=False)
        ]
        return _table(rows, "model", "from", "to", "share")


def _table(rows: Sequence[tuple[Any, ...]], *names: str) -> Table:
    flat = [(str(entry.zone), *entry.target.category[:2], *rest) for entry, *rest in rows]
    return {
        own: [row[n] for row in flat] for n, own in enumerate(("zone", "class", "name", *names))
    }


def checked_zones(zones: Zones) -> Zones:
    count = len(count_classes(zones.layers[0]) if zones.names is None else zones.names)
    if count > MOST_ZONES:
        raise UhiscaleError(
            f"There are {count:,} zones. Each gets its own models, so the limit is {MOST_ZONES}."
        )
    return zones


def fit_suitability(
    drivers: Drivers,
    before: Layer,
    after: Layer,
    targets: Sequence[Target],
    recipe: Recipe,
    zones: Zones | None = None,
) -> Models:
    """Learn from `drivers` where `after` has each target. For presence, `before` is the same."""
    sheets = [None, *(zones.layers if zones else ())]
    strata = Stack([_Responses(before, after, targets, sheet) for sheet in sheets])
    drawn = sample_strata(drivers.stack, strata, recipe.cells, recipe.seed)
    gaps = {name: _gap(drawn, features) for name, features in drivers.groups.items()}
    for name, share in gaps.items():
        if share == 1:
            raise UhiscaleError(
                f"The driver {name} has no values where {origin(after)} has classes. "
                "Check that it shows the same place, and check its CRS and nodata."
            )
    places = [
        (REGION, target, Problem(f"the {target.title}", samples))
        for target, samples in zip(targets, drawn, strict=False)
    ]
    if zones:
        places += _by_zone(drawn[len(targets) :], targets, zones)
    cell = cell_size(after.grid)
    fitted = fit_ensembles([place[2] for place in places], drivers.groups, cell, recipe)
    entries = [_Entry(*own, fit) for own, fit in zip(places, fitted, strict=True)]
    return Models(entries, recipe, gaps)


def _gap(drawn: Sequence[Samples], features: Sequence[int]) -> float:
    blank = sum((own.weights * np.isnan(own.values[features]).all(axis=0)).sum() for own in drawn)
    return float(blank / (sum(own.weights.sum() for own in drawn) or 1))


def _by_zone(
    drawn: Sequence[Samples], targets: Sequence[Target], zones: Zones
) -> list[tuple[Any, Target, Problem]]:
    found = {}
    for number, samples in enumerate(drawn):
        for code in np.unique(samples.labels // 2).tolist():
            own = samples.where(samples.labels // 2 == code)
            found[code, number % len(targets)] = own._replace(labels=own.labels % 2)
    places = []
    for (code, index), samples in sorted(found.items(), key=lambda item: item[0]):
        name, target = zones.name(np.array([code]))[0], targets[index]
        places.append((name, target, Problem(f"{target.title} in {name}", samples, False)))
    return places


class _Responses(Derived):
    """For each target: 1 where it is found and 0 where it could be, plus twice the zone."""

    def __init__(
        self, before: Layer, after: Layer, targets: Sequence[Target], zones: Layer | None
    ) -> None:
        layers = [before, after, zones] if zones else [before, after]
        super().__init__(Stack(layers), [Band(target.title) for target in targets])
        self.targets = targets

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        before, after, *zones = values
        base = after - after + 2 * sum(zones)
        for plane, target in zip(out, self.targets, strict=True):
            found = base + (after == target.category.code)
            plane[...] = np.where(target.could_be(before), found, np.nan)


class _Output(NamedTuple):
    entry: _Entry
    model: str
    less: str | None = None

    @property
    def band(self) -> Band:
        category = self.entry.target.category
        if self.less:
            return Band(f"{self.model} less {self.less}, {category.name}", "1")
        return suitability_band(category)


def suitability_band(category: Category) -> Band:
    return Band(f"suitability {category.code}", "1")


class _Suitability(Derived):
    """No member's map outlives the chunk in which it is blended."""

    def __init__(self, drivers: Drivers, cover: Layer, outputs: Sequence[_Output]) -> None:
        super().__init__(Stack([cover, drivers.stack]), [output.band for output in outputs])
        self.task_side = CHUNK
        self.parts: list[tuple[Target, Ensemble | float, list[str]]] = []
        for entry, *names in outputs:
            rate = (entry.problem.ground_cells + 0.5) / (entry.problem.samples.weights.sum() + 1)
            model = entry.fitted.ensemble or float(rate)
            self.parts.append((entry.target, model, [name for name in names if name]))

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for part in window.tiles(CHUNK):
            super()._fill(part, out[:, *part.slices(window)])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        cover, features = values[0].ravel(), values[1:].reshape(len(values) - 1, -1)
        for plane, (target, model, names) in zip(out, self.parts, strict=True):
            cells, flat = np.flatnonzero(target.could_be(cover)), np.full_like(cover, np.nan)
            if not isinstance(model, Ensemble):
                flat[cells] = model
            elif len(cells):
                first, *less = model.probabilities(model.scaled(features, cells), names)
                flat[cells] = first - sum(less)
            plane[...] = flat.reshape(window.shape)
