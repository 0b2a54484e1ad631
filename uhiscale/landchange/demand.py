"""How many cells are to go from each class to each other, and by when."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import legend_for
from uhiscale.landchange.markov import apportioned, rescaled
from uhiscale.raster.legends import Legend, called, place_of

MOST_YEARS = 500
# Areas typed in round figures may miss the region's by this share.
_ROUNDING = 0.005
_FITTING_ROUNDS = 2000
_ANY = ("any", "all", "*")


class Leg(NamedTuple):
    """Some years in which a cell changes at most once. `flows` is (from, to), 0 on the diagonal."""

    start: int
    end: int
    flows: np.ndarray


class Demand(NamedTuple):
    legend: Legend
    legs: list[Leg]

    @property
    def gaining(self) -> list[int]:
        """The places in the legend of the classes that take cells from others."""
        return np.flatnonzero(sum(leg.flows for leg in self.legs).sum(axis=0)).tolist()  # type: ignore[union-attr]

    def flows_in(self, year: int) -> np.ndarray:
        """The changes from the year before to this one."""
        start, end, flows = next(leg for leg in self.legs if leg.start < year <= leg.end)
        before, after = (flows * (own - start) // (end - start) for own in (year - 1, year))
        return np.asarray(after - before)


class Land(NamedTuple):
    """What there is to change."""

    legend: Legend
    year: int
    cells: np.ndarray
    protected: np.ndarray
    # (from, to)
    allowed: np.ndarray


class Trend(NamedTuple):
    """Transition probabilities, and the years over which they were seen."""

    matrix: np.ndarray
    years: int

    def over(self, years: int, allowed: np.ndarray) -> np.ndarray:
        """What would have made a forbidden transition stays as it is."""

        def permitted(matrix: np.ndarray) -> np.ndarray:
            return np.asarray(matrix * allowed + np.diag((matrix * ~allowed).sum(axis=1)))

        # A power opens it again by way of a third class.
        return permitted(rescaled(permitted(self.matrix), years / self.years))


def allowed_transitions(forbidden: Iterable[str], legend: Legend) -> np.ndarray:
    """From rules such as "2 > 1", "water > any" and "any > 5"."""
    allowed = np.ones((len(legend),) * 2, bool)
    for rule in forbidden:
        sides = [side.strip() for side in re.split(r"[-=]?>|→|\sto\s", str(rule))]
        if len(sides) != 2 or not all(sides):
            raise UhiscaleError(f"{rule!r} is no transition. Write it like 2 > 1 or water > any.")
        source, target = (
            slice(None) if side.lower() in _ANY else place_of(side, legend) for side in sides
        )
        allowed[source, target] = False
    return allowed | np.eye(len(legend), dtype=bool)


def check_horizon(start: int, end: int) -> None:
    if not 0 < end - start <= MOST_YEARS:
        raise UhiscaleError(
            f"The forecast starts from {start}, so its year must be from {start + 1} to "
            f"{start + MOST_YEARS}, not {end}."
        )


def markov_demand(land: Land, trend: Trend, end: int) -> Demand:
    """The trend's flows. If protected cells are in their way, others that give the same totals."""
    check_horizon(land.year, end)
    flows = apportioned(trend.over(end - land.year, land.allowed), land.cells)
    if np.any(flows.diagonal() < land.protected):
        flows = _balanced(land, flows, flows.sum(axis=0).astype(float), end)
    return Demand(land.legend, [Leg(land.year, end, _changes(flows))])


def own_demand(
    land: Land,
    wanted: Mapping[int, Mapping[object, float]],
    end: int,
    trend: Trend | None = None,
    appeal: np.ndarray | float = 1.0,
) -> Demand:
    """Flows that give some classes a number of cells in some years, by class code or name.

    They are as like the trend's as can be, or without one as few as can be. Classes that are not
    named make up the difference: without a trend, by their area times their `appeal` (from, to).
    Between two of the years, totals are interpolated.
    """
    check_horizon(land.year, end)
    totals = {year: _totals(land, own, year) for year, own in wanted.items() if year > land.year}
    if max(totals, default=land.year) < end:
        years = ", ".join(map(str, sorted(wanted))) or "none"
        raise UhiscaleError(f"The demand does not reach {end}. Its years are: {years}.")
    now, legs = land, []
    for year in sorted(totals):
        if now.year < end:
            stop = min(year, end)
            goal = now.cells + (totals[year] - now.cells) * (stop - now.year) / (year - now.year)
            matrix = trend.over(stop - now.year, now.allowed) if trend else np.eye(len(goal))
            like = _opened(now, matrix * now.cells[:, np.newaxis], goal, appeal)
            flows = _balanced(now, like, _whole(goal, land), stop)
            legs.append(Leg(now.year, stop, _changes(flows)))
            now = now._replace(year=stop, cells=flows.sum(axis=0))
    return Demand(land.legend, legs)


def stated_demand(
    cells: np.ndarray, rows: Sequence[int], columns: Sequence[int], steps: int
) -> Demand:
    """From a table of cells by the codes that they leave and take. Its diagonal is ignored."""
    if not (np.all(cells >= 0) and np.all(cells % 1 == 0) and 0 < steps <= MOST_YEARS):
        raise UhiscaleError(
            f"Flows are whole numbers of cells, none blank or negative, in 1 to {MOST_YEARS} steps."
        )
    codes = np.union1d(rows, columns)
    flows = np.zeros((len(codes),) * 2, np.int64)
    flows[np.ix_(np.searchsorted(codes, rows), np.searchsorted(codes, columns))] = cells
    return Demand(legend_for(codes.tolist(), [], {}), [Leg(0, steps, _changes(flows))])


def _changes(flows: np.ndarray) -> np.ndarray:
    return np.asarray(flows - np.diag(flows.diagonal()))


def _totals(land: Land, wanted: Mapping[object, float], year: int) -> np.ndarray:
    """By class; NaN for one that is not named."""
    totals = np.full(len(land.legend), np.nan)
    for word, cells in wanted.items():
        place = place_of(word, land.legend)
        which = f"The demand for {called(land.legend[place])} in {year}"
        if cells is None or not 0 <= cells < np.inf:
            found = "blank" if cells is None or np.isnan(cells) else "negative or infinite"
            raise UhiscaleError(f"{which} is {found}. Give an area, or leave the class out.")
        if not np.isnan(totals[place]):
            raise UhiscaleError(f"{which} is given twice.")
        totals[place] = cells
    if np.isnan(totals).all():
        raise UhiscaleError(f"The demand for {year} is blank. Give the area of a class.")
    share = np.nansum(totals) / land.cells.sum()
    if share > 1 + _ROUNDING or (share < 1 - _ROUNDING and not np.isnan(totals).any()):
        raise UhiscaleError(
            f"The demand for {year} adds up to {np.nansum(totals):,.0f} cells, but the map has "
            f"{land.cells.sum():,}. Check its units, or leave out a class to take the rest."
        )
    return totals


def _whole(goal: np.ndarray, land: Land) -> np.ndarray:
    if np.isnan(goal).any():
        return np.round(goal)
    return apportioned(goal[np.newaxis], land.cells.sum(keepdims=True))[0].astype(float)


def _opened(
    land: Land, flows: np.ndarray, totals: np.ndarray, appeal: np.ndarray | float
) -> np.ndarray:
    """`flows`, with the fewest more for classes that must gain or lose and do not yet."""
    rest, net = np.isnan(totals), np.nan_to_num(totals - land.cells)
    gains, losses = np.maximum(net, 0), np.maximum(-net, 0)
    # The floor leaves the choice to area where nothing appeals.
    offers = (appeal + 1e-12) * land.allowed @ gains * (land.cells - land.protected) * rest
    room = (losses @ land.allowed > 0) * land.cells * rest
    losses = losses + max(net.sum(), 0) * offers / (offers.sum() or 1)
    gains = gains + max(-net.sum(), 0) * room / (room.sum() or 1)
    known = _changes(flows) > 0
    is_new = ~(rest | known.any(axis=0)) | ~(rest | known.any(axis=1))[:, np.newaxis]
    more = np.outer(losses, gains) / (gains.sum() or 1) * land.allowed * is_new
    # A class that is asked for more than it has must still be able to keep some.
    return np.asarray(flows + more - np.diag(np.minimum(more.sum(axis=1), 0.99 * flows.diagonal())))


def _balanced(land: Land, like: np.ndarray, totals: np.ndarray, year: int) -> np.ndarray:
    """Whole flows, diagonal included, that resemble some others and give the named totals."""
    free, named = land.cells - land.protected, ~np.isnan(totals)
    goal = np.where(named, totals - land.protected, 0)
    # Iterative proportional fitting. The trace lets it open a transition that was never seen.
    ideal = np.maximum(like - np.diag(land.protected), 0) + 1e-9 * land.allowed * free[:, None]
    for _ in range(_FITTING_ROUNDS):
        factors = np.maximum(goal, 1e-6) / np.maximum(ideal.sum(axis=0), 1e-30)
        ideal *= np.where(named, factors, 1)
        ideal *= (free / np.maximum(ideal.sum(axis=1), 1e-300))[:, np.newaxis]
    flows = _nearest(apportioned(ideal, free), land.allowed, goal, named)
    flows += np.diag(land.protected)
    if (excess := np.where(named, flows.sum(axis=0) - totals, 0).astype(int)).any():
        faults = "; ".join(
            f"{called(land.legend[place])} would {'keep' if cells > 0 else 'lack'} {abs(cells):,} "
            f"cells {'more than' if cells > 0 else 'of'} the {totals[place]:,.0f} demanded"
            + (f" ({land.protected[place]:,} are protected)" * bool(land.protected[place]))
            for place, cells in enumerate(excess)
            if cells
        )
        raise UhiscaleError(
            f"The demand for {year} cannot be met: {faults}. Protect less, allow more transitions "
            "or change the demand. A class whose transitions are `forbidden` leaves Markov demand."
        )
    return flows


def _nearest(
    flows: np.ndarray, allowed: np.ndarray, goal: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """The fewest moves within rows that bring the named columns' sums nearest to their goal.

    It is a network problem, so the simplex method gives whole numbers.
    """
    if np.array_equal(flows.sum(axis=0)[named], goal[named]):
        return flows
    from scipy.optimize import linprog

    count, missing = len(flows), (goal - flows.sum(axis=0))[named]
    rows, columns = np.kron(np.eye(count), np.ones(count)), np.tile(np.eye(count), count)[named]
    moves, slack = np.vstack([rows, columns]), np.eye(count + len(missing))[:, count:]
    most = [*np.where(allowed, np.inf, 0).ravel(), *flows.ravel(), *[np.inf] * 2 * len(missing)]
    # Undoing a change is cheaper than making one.
    is_change = 1 - np.eye(count).ravel()
    solution = linprog(
        [*(1 + is_change), *(2 - is_change), *[10.0 * count] * 2 * len(missing)],
        A_eq=np.hstack([moves, -moves, slack, -slack]),
        b_eq=[*np.zeros(count), *missing],
        bounds=[(0, own) for own in most],
        method="highs-ds",
    ).x
    added, removed = np.round(solution[: 2 * flows.size]).astype(int).reshape(2, count, count)
    return np.asarray(flows + added - removed)
