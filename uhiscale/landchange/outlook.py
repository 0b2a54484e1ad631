"""What dated maps say of the past, and so demand of the future. All checks of a forecast."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import Crossing, cross, legend_for, origin
from uhiscale.landchange.demand import (
    Demand,
    Land,
    Trend,
    allowed_transitions,
    check_horizon,
    markov_demand,
    own_demand,
)
from uhiscale.landchange.demand_table import Wanted
from uhiscale.landchange.markov import transition_matrix
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import Legend, class_matrix, codes_of
from uhiscale.tables import Table


class Outlook(NamedTuple):
    # By ascending year. The last is the start, and the last two give the trend.
    covers: dict[int, Layer]
    protected: Layer | None
    crossing: Crossing
    land: Land
    trend: Trend | None
    wanted: Wanted | None
    demand: Demand
    warnings: list[str]

    @property
    def start(self) -> Layer:
        return self.covers[self.land.year]

    @property
    def end(self) -> int:
        return self.demand.legs[-1].end

    @property
    def observed_flows(self) -> np.ndarray:
        """Cells (from, to) between the last two maps."""
        last, codes = len(self.covers) - 1, codes_of(self.land.legend)
        return self.crossing.table((max(last - 1, 0), last), codes, codes)

    @property
    def cell_km2(self) -> float:
        return cell_km2(self.start.grid)

    def drawn_by(self, appeal: np.ndarray) -> "Outlook":
        """With the user's demand taken from the classes in proportion to `appeal` (from, to)."""
        classes = np.arange(len(appeal))
        is_open = np.isin(classes, self.demand.gaining) | np.eye(len(classes), dtype=bool)
        land = self.land._replace(allowed=self.land.allowed & is_open)
        return self._replace(demand=own_demand(land, self.wanted or {}, self.end, None, appeal))

    def cells_by_year(self) -> dict[int, np.ndarray]:
        """Of each class, on each map and in each year simulated."""
        codes = codes_of(self.land.legend)
        cells = {year: self.crossing.table([n], codes) for n, year in enumerate(self.covers)}
        for year in range(self.land.year + 1, self.end + 1):
            flows = self.demand.flows_in(year)
            cells[year] = cells[year - 1] + flows.sum(axis=0) - flows.sum(axis=1)
        return cells

    def areas(self, years: Iterable[int] | None = None) -> Table:
        """In km², by class and year."""
        cells = self.cells_by_year()
        return {
            "class": codes_of(self.land.legend),
            "name": [own.name for own in self.land.legend],
            **{str(year): (cells[year] * self.cell_km2).tolist() for year in years or cells},
        }

    def matrix(self, values: np.ndarray) -> Table:
        return class_matrix("from", self.land.legend, values)


def split_dates(years: Iterable[int], end: int, has_demand: bool) -> list[int]:
    """The years before the forecast's, of which there must be enough."""
    years = sorted(years)
    if not years or years[-1] > end:
        found = ", ".join(map(str, years)) or "none"
        raise UhiscaleError(
            f"The maps must be from before {end}, the year to forecast, or from that year to "
            f"validate it. Their years are: {found}."
        )
    past = [year for year in years if year < end]
    if len(past) < 2 - has_demand:
        raise UhiscaleError(
            f"A forecast of {end} needs maps of two earlier years, or of one and a `demand`."
        )
    check_horizon(past[-1], end)
    return past


def checked_legend(crossing: Crossing, maps: int, names: Mapping[int, str]) -> Legend:
    """The classes of the first `maps` layers. If `names` lists classes, no others may occur."""
    for index in range(maps):
        if not (counts := crossing.counts(index)):
            raise UhiscaleError(f"{origin(crossing.layers[index])} has no classes on the grid.")
        if stray := [code for code in counts if names and code not in names]:
            raise UhiscaleError(
                f"{crossing.mention(index, stray[0])}, which is not among the `names`. Name it, "
                "reclassify it or, if it is fill, declare it as `nodata`."
            )
    codes = {code for index in range(maps) for code in crossing.counts(index)}
    return legend_for(sorted(codes | set(names)), crossing.layers[:maps], names)


def look_ahead(
    covers: Mapping[int, Layer],
    end: int,
    wanted: Wanted | None = None,
    forbidden: Iterable[str] = (),
    protected: Layer | None = None,
    names: Mapping[int, str] | None = None,
) -> Outlook:
    """Count the maps from before `end`, and settle the demand. `wanted` is in cells."""
    past = {year: covers[year] for year in split_dates(covers, end, wanted is not None)}
    crossing = cross([*past.values(), *filter(None, [protected])])
    legend = checked_legend(crossing, len(past), names or {})
    years, codes, last = list(past), codes_of(legend), len(past) - 1
    cells = crossing.table([last], codes)
    held = crossing.table([last, last + 1], codes, [1])[:, 0] if protected else 0 * cells
    land = Land(legend, years[-1], cells, held, allowed_transitions(forbidden, legend))
    trend, warnings = None, []
    if last:
        flows = crossing.table([last - 1, last], codes, codes)
        if not flows.any():
            raise UhiscaleError(
                f"No cell has a class in both {origin(past[years[-2]])} and "
                f"{origin(past[years[-1]])}. Check that they show the same place."
            )
        trend = Trend(transition_matrix(flows), years[-1] - years[-2])
        warnings = _oddities(crossing, last, flows)
    if wanted is None and trend:
        demand = markov_demand(land, trend, end)
    else:
        demand = own_demand(land, wanted or {}, end, trend)
    if not demand.gaining:
        warnings.append(f"The demand moves no cell, so the map of {end} is that of {land.year}.")
    return Outlook(past, protected, crossing, land, trend, wanted, demand, warnings)


def _oddities(crossing: Crossing, last: int, flows: np.ndarray) -> list[str]:
    before, after = crossing.counts(last - 1), crossing.counts(last)
    notes = [
        f"{crossing.mention(index, code)}, and the {other} map has none. "
        f"It is treated as a class that {fate}. If it is fill, declare it as `nodata`."
        for index, own, rest, other, fate in (
            (last - 1, before, after, "later", "has gone"),
            (last, after, before, "earlier", "persists and goes on growing"),
        )
        for code in own
        if code not in rest
    ]
    if flows.trace() < flows.sum() / 2:
        notes.append(
            f"{1 - flows.trace() / flows.sum():.0%} of the cells differ between the last two maps. "
            "Check that they use the same codes."
        )
    return notes
