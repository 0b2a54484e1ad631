"""Whether air temperatures that state no unit are in °C, judged by what else is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.headings import AIR
from uhiscale.sources.log_units import median_reading
from uhiscale.sources.logs import Dialect, Log, read_log
from uhiscale.sources.temperature import CELSIUS, FAHRENHEIT, warmest_air
from uhiscale.sources.times import DAY_S

# At some moment within half a day, any other thermometer in the city is as near as this.
_ALIKE_K = 12


def settle_units(logs: Sequence[Log], dialect: Dialect) -> list[Log]:
    """Read again in the other unit the logs that another thermometer shows to be in it.

    With none to compare, readings that are too warm for the place and the season are refused.
    """
    if dialect.temperature_unit:
        return list(logs)
    # A watch on a warm wrist is no witness of the air, and GPX defines its unit as °C.
    tables = [log for log in logs if not log.is_gpx]
    latitudes = np.concatenate([[], *(log.places[1] for log in logs if log.places)])
    fixes = latitudes[(np.abs(latitudes) <= 90) & (latitudes != 0)]
    latitude = float(np.median(fixes)) if fixes.size else 0
    return [log if log.is_gpx else _settled(log, tables, latitude, dialect) for log in logs]


def _settled(log: Log, others: Sequence[Log], latitude: float, dialect: Dialect) -> Log:
    usual = median_reading(_air(log, is_stated=False))
    if np.isnan(usual):
        return log
    for other in others:
        own, known = _side_by_side(log, other)
        bare = own * 1.8 + 32 if log.unit_taken == FAHRENHEIT else own
        readings = {CELSIUS: bare, FAHRENHEIT: (bare - 32) / 1.8}
        fitting = [unit for unit, air in readings.items() if (abs(known - air) < _ALIKE_K).any()]
        if log.unit_taken in fitting:
            return log
        if fitting:
            note = (
                f"Temperatures with no unit are read as {fitting[0]}, because {other.path.name} "
                f"has {median_reading(known):.0f} °C where they are near {bare:.0f}."
            )
            again = read_log(log.path, replace(dialect, temperature_unit=fitting[0]))
            return replace(again, times=log.times, places=log.places, notes=[*again.notes, note])
    if log.unit_taken == FAHRENHEIT:
        return log
    if usual > max(
        (warmest_air(latitude, own) for own in _middles(log)), default=warmest_air(0, 0)
    ):
        raise UhiscaleError(
            f"{log.path} has air temperatures near {usual:.0f} with no unit, which as °C is too "
            "warm for the place and the season. Give the unit in the heading, or with "
            "`temperature_unit` (--temperature-unit F, or C)."
        )
    return log


def _air(log: Log, *, is_stated: bool) -> np.ndarray:
    """The first such column of air temperature, or nothing."""
    names = (name for name, own in log.variables.items() if own.quantity == AIR)
    return next((log.values[n] for n in names if (n in log.unitless) != is_stated), np.zeros(0))


def _middles(log: Log) -> list[float]:
    """When it ran, by each reading of its dates."""
    if not (log.times and log.times.has_dates):
        return []
    return [float(np.nanmedian(own)) for own in log.times.readings.values()]


def _side_by_side(log: Log, witness: Log) -> tuple[float, np.ndarray]:
    """The median of a log's unitless air, and a witness's readings in °C, while both ran."""
    pair = _air(log, is_stated=False), _air(witness, is_stated=True)
    if witness is not log and pair[1].size:
        middles = _middles(min(log, witness, key=_duration))
        pair = _around(pair[0], log, middles), _around(pair[1], witness, middles)
    return median_reading(pair[0]), pair[1]


def _duration(log: Log) -> float:
    seconds = log.times.on_own_clock if log.times else np.zeros(1)
    # Not from end to end, where a clock may be unset.
    return float(np.ptp(np.nanpercentile(seconds, [10, 90])))


def _around(values: np.ndarray, log: Log, middles: Sequence[float]) -> np.ndarray:
    """Within half a day, as the clocks may be of different zones."""
    near = np.zeros(len(values), bool)
    for seconds in log.times.readings.values() if log.times else ():
        for middle in middles:
            near |= np.abs(seconds - middle) < DAY_S / 2
    return values[near]
