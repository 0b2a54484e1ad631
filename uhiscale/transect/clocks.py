"""Putting the times of a log in order, and reading it at the times of another."""

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.headings import DIRECTION
from uhiscale.sources.logs import Log, Variable
from uhiscale.sources.times import spread_within_ticks, written
from uhiscale.transect.flags import (
    clock_jumps,
)


def require_times(log: Log, purpose: str) -> None:
    if not log.times:
        raise UhiscaleError(
            f"{log.path} has no times, which are needed {purpose}. Name their column in "
            "`columns` (--column time=HEADING)."
        )


def require_one_clock(log: Log, other_is_utc: bool, other: str) -> None:
    if log.times and bool(log.times.zone) != other_is_utc:
        stated, unstated = (other, log.path) if other_is_utc else (log.path, other)
        raise UhiscaleError(
            f"The times of {stated} have a zone, but those of {unstated} have none. Give theirs "
            "with `time_zone` or --time-zone, as Europe/Paris or UTC+2."
        )


def seconds_of(log: Log) -> np.ndarray:
    return log.times.seconds() if log.times else np.zeros(0)


def in_order(log: Log, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of a log with their times, turned round if the newest came first."""
    seconds = seconds_of(log)
    rows = np.arange(len(seconds)) if rows is None else rows
    steps = np.diff(seconds[rows])
    rows = rows[::-1] if np.sum(steps < 0) > np.sum(steps > 0) else rows
    return rows, spread_within_ticks(seconds[rows])


def trusted(log: Log, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Like `in_order`, without the rows at which the clock jumps."""
    rows, seconds = in_order(log, rows)
    good = ~clock_jumps(seconds, bool(log.times and log.times.has_dates))
    return rows[good], seconds[good]


def interpolated(at: np.ndarray, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values between readings. NaN beyond them, and in a gap of over three usual steps."""
    seconds, values = seconds[~np.isnan(values)], values[~np.isnan(values)]
    if len(seconds) < 2:
        return np.full(len(at), np.nan)
    steps = np.diff(seconds)
    before = (np.searchsorted(seconds, at, "right") - 1).clip(0, len(steps) - 1)
    in_gap = (steps[before] > 3 * np.median(steps)) & ~np.isin(at, seconds)
    return np.where(in_gap, np.nan, np.interp(at, seconds, values, np.nan, np.nan))


def readings_at(
    at: np.ndarray, seconds: np.ndarray, values: np.ndarray, variable: Variable
) -> np.ndarray:
    """Like `interpolated`, but a direction turns the short way round."""
    if variable.quantity != DIRECTION:
        return interpolated(at, seconds, values)
    known = ~np.isnan(values)
    return interpolated(at, seconds[known], np.unwrap(values[known], period=360)) % 360


def span(seconds: np.ndarray, is_utc: bool) -> str:
    known = seconds[~np.isnan(seconds)].round()
    ends = np.array([known.min(), known.max()]) if known.size else np.zeros(0)
    return " to ".join(written(ends, is_utc)) or "no usable time"
