"""Each metric, once. With A the landscape's area, a a patch's, and P a class's share."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.patches import (
    COHESION,
    LARGEST,
    MOMENTS,
    NUMBER,
    SHAPE_MEASURES,
    SHAPE_SUMS,
    SQUARES,
    least_perimeters,
)
from uhiscale.kernels.window_counts import x_log_x
from uhiscale.landscape.counts import ALL_SUMS, MEASURES, NEIGHBOURED, NEIGHBOURED_CELLS, Counts

Level = Literal["landscape", "class"]
BOTH: tuple[Level, ...] = get_args(Level)
_CLASS: tuple[Level, ...] = ("class",)
_LANDSCAPE: tuple[Level, ...] = ("landscape",)
_BASIC = SQUARES + 1


class Metric(NamedTuple):
    title: str
    units: str
    formula: Callable[[Counts], np.ndarray]
    levels: tuple[Level, ...] = BOTH
    # How many of the sums over patches it needs.
    sums: int = 0


def _hectares(c: Counts) -> np.ndarray:
    return c.cells * (c.cell_m2 / 1e4)


def _cohesion_of_area(c: Counts) -> np.ndarray:
    """Σ(a/A)²: the chance that two cells lie in one patch."""
    return c.patches[SQUARES] / np.square(c.whole.cells, dtype=float)


def _shape_index(c: Counts) -> np.ndarray:
    # All together, an edge is on the perimeter of two patches and counts once.
    return (c.perimeter - (0 if c.by_class else c.edges)) / least_perimeters(c.cells)


def _aggregation(c: Counts) -> np.ndarray:
    """Like joins, as a share of the most that so many cells can have."""
    if not c.by_class:
        return np.nansum(c.classes.share * _aggregation(c.classes), axis=0) + 0 / c.cells
    return 2.0 * c.joins / (4.0 * c.cells - least_perimeters(c.cells))


def _clumpiness(c: Counts) -> np.ndarray:
    excess = _aggregation(c) - c.share
    return excess / np.where((excess < 0) & (c.share < 0.5), c.share, 1 - c.share)


def _cohesion(c: Counts) -> np.ndarray:
    return 100 * (1 - c.perimeter / c.patches[COHESION]) / (1 - 1 / np.sqrt(c.whole.cells))


def _interspersion(c: Counts) -> np.ndarray:
    """The entropy of the edges' lengths, as a share of the most that it can be."""
    m = c.whole.richness
    entropy = np.maximum(np.log(c.edge_m) - c.edge_m_log / c.edge_m, 0)
    return np.where(
        m >= 3, 100 * entropy / np.log(m - 1 if c.by_class else m * (m - 1) / 2), np.nan
    )


def _contagion(c: Counts) -> np.ndarray:
    """100 (1 + Σ q ln q / (2 ln m)), with q = P g / Σg over each class's double-counted sides."""
    own = c.classes
    like, sides = 2.0 * own.joins, 2.0 * own.joins + own.edges
    spread = (own.edges_log + like * np.log(np.maximum(like, 1))) / sides
    terms = own.share * (np.log(own.share / sides) + spread)
    entropy = np.where(sides > 0, terms, 0).sum(axis=0)
    return np.where(c.richness >= 2, 100 * (1 + entropy / (2 * np.log(c.richness))), np.nan)


def _shannon(c: Counts) -> np.ndarray:
    """-Σ P ln P."""
    return (x_log_x(c.cells[np.newaxis]) - x_log_x(c.classes.cells)) / c.cells


def _distribution(measure: str, statistic: str, c: Counts) -> np.ndarray:
    first = MOMENTS + 3 * MEASURES.index(measure)
    total, squares, weighted = c.patches[first : first + 3]
    number, cells = c.patches[NUMBER], c.cells
    if measure == "ENN":
        number, cells = c.patches[NEIGHBOURED], c.patches[NEIGHBOURED_CELLS]
    if statistic != "SD":
        return total / number if statistic == "MN" else weighted / cells
    variance = squares / number - (total / number) ** 2
    # Below this, what is left of the difference is rounding.
    return np.sqrt(np.where(variance < 1e-13 * squares / number, 0, variance))


PATCH_UNITS = dict(zip(MEASURES, ("ha", "m", "m/ha", "1", "1", "m", "m"), strict=True))
_STATISTICS = {"MN": "mean", "AM": "area-weighted mean", "SD": "standard deviation"}

METRICS = {
    "TA": Metric("total area", "ha", _hectares, _LANDSCAPE),
    "CA": Metric("class area", "ha", _hectares, _CLASS),
    "PLAND": Metric("share of the landscape", "%", lambda c: 100 * c.share, _CLASS),
    "NP": Metric("number of patches", "1", lambda c: c.patches[NUMBER], sums=_BASIC),
    "PD": Metric(
        "patch density",
        "per 100 ha",
        lambda c: 100 * c.patches[NUMBER] / _hectares(c.whole),
        sums=_BASIC,
    ),
    "LPI": Metric(
        "largest patch index", "%", lambda c: 100 * c.patches[LARGEST] / c.whole.cells, sums=_BASIC
    ),
    "TE": Metric("total edge", "m", lambda c: c.edge_m),
    "ED": Metric("edge density", "m/ha", lambda c: c.edge_m / _hectares(c.whole)),
    "LSI": Metric("landscape shape index", "1", _shape_index),
    "DIVISION": Metric(
        "chance that two cells lie in different patches",
        "1",
        lambda c: 1 - _cohesion_of_area(c),
        sums=_BASIC,
    ),
    "MESH": Metric(
        "effective mesh size",
        "ha",
        lambda c: _cohesion_of_area(c) * _hectares(c.whole),
        sums=_BASIC,
    ),
    "SPLIT": Metric("splitting index", "1", lambda c: 1 / _cohesion_of_area(c), sums=_BASIC),
    "COHESION": Metric("patch cohesion", "%", _cohesion, sums=MOMENTS),
    "AI": Metric("aggregation index", "%", lambda c: 100 * _aggregation(c)),
    "PLADJ": Metric("like adjacencies", "%", lambda c: 50.0 * c.joins / c.cells),
    "IJI": Metric("interspersion and juxtaposition", "%", _interspersion),
    "CLUMPY": Metric("clumpiness", "1", _clumpiness, _CLASS),
    "CONTAG": Metric("contagion", "%", _contagion, _LANDSCAPE),
    "PR": Metric("patch richness", "1", lambda c: c.richness, _LANDSCAPE),
    "SHDI": Metric("Shannon's diversity", "1", _shannon, _LANDSCAPE),
    "SHEI": Metric(
        "Shannon's evenness",
        "1",
        lambda c: _shannon(c) / np.log(np.maximum(c.richness, 2)),
        _LANDSCAPE,
    ),
    "SIDI": Metric(
        "Simpson's diversity",
        "1",
        lambda c: 1 - np.sum(c.classes.share**2, axis=0) + 0 / c.cells,
        _LANDSCAPE,
    ),
    **{
        f"{measure}_{statistic}": Metric(
            f"{title} of the patches' {measure}",
            PATCH_UNITS[measure],
            partial(_distribution, measure, statistic),
            sums=SHAPE_SUMS if measure in SHAPE_MEASURES else ALL_SUMS,
        )
        for measure in MEASURES
        for statistic, title in _STATISTICS.items()
    },
}


def evaluate(name: str, level: Level, counts: Counts) -> np.ndarray:
    """A metric of each landscape, or of each class in each. NaN where it is undefined."""
    with np.errstate(all="ignore"):
        values = METRICS[name].formula(counts if level == "class" else counts.whole)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def metric_names(names: Iterable[str] | None, levels: Sequence[Level]) -> list[str]:
    """The metrics that some names mean, or all. Each must exist at one of the levels."""
    if names is None:
        return [name for name, own in METRICS.items() if set(levels) & set(own.levels)]
    chosen = list(dict.fromkeys(choose(name, METRICS, "metric") for name in names))
    for name in chosen:
        if not set(levels) & set(METRICS[name].levels):
            [own] = METRICS[name].levels
            raise UhiscaleError(f"{name} exists only at {own} level. Ask for that `level`.")
    if not chosen:
        raise UhiscaleError("Name at least one metric.")
    return chosen


def at_level(names: Iterable[str], level: Level) -> list[str]:
    return [name for name in names if level in METRICS[name].levels]


def sums_needed(names: Iterable[str]) -> int:
    return max([_BASIC, *(METRICS[name].sums for name in names)])
