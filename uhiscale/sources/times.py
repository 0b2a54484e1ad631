"""Times as loggers and spreadsheets write them, as seconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.calendar import SPREADSHEET_DAYS, SPREADSHEET_EPOCH, day_readings
from uhiscale.sources.tables import Column

DAY_S = 86_400
ORDERS = ("day first", "month first")
# CST, IST and BST each name several zones.
_HOURS = {
    **dict.fromkeys(("z", "utc", "gmt", "wet"), 0),
    **dict.fromkeys(("cet", "mez", "west"), 1),
    **dict.fromkeys(("cest", "mesz", "eet"), 2),
    "eest": 3,
    "hkt": 8,
    "sgt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "edt": -4,
    "est": -5,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
_OFFSET = r"([-+−–])\s*(\d\d?)(?::?(\d\d))?"
# "UTC 5", "utc_minus_5" and "UTC+5.5" are neither UTC nor UTC+5.
_UNCLEAR_OFFSET = re.compile(r"(utc|gmt)[\s_]*(plus|minus|\d+\W*$|[-+−–]\s*\d+[.,]0*[1-9])")
_STAMP = re.compile(
    r"(?:(.*?\d)[T\s,_-]+)?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?\s?m\b\.?)?\s*(.*)",
    re.IGNORECASE,
)
_UNITS_S = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "min": 60, "h": 3600}
_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH_DAYS = (_EPOCH - SPREADSHEET_EPOCH).days
_COMPACT_CLOCK = re.compile(r"([01]\d|2[0-4])([0-5]\d)([0-5]\d)?")


def parse_zone(text: object) -> tzinfo:
    """From "Europe/Paris", "CEST", "UTC+2" or "+02:00"."""
    word = str(text).strip().lower()
    offset = _offset_s(f"+{word}" if word.isdigit() else word)
    # YAML reads a bare +2:00 as the number 120.
    if offset is not None and not re.fullmatch(r"[-+]?\d{3}", word):
        return timezone(timedelta(seconds=offset))
    for name in available_timezones():
        if name.lower() == word.replace(" ", "_") and "/" in name:
            return ZoneInfo(name)
    raise UhiscaleError(f"{text!r} is not a time zone. Write it like Europe/Paris or UTC+2.")


def _offset_s(word: str) -> float | None:
    if match := re.fullmatch(rf"(?:utc|gmt)?\s*{_OFFSET}", word):
        seconds = int(match[2]) * 3600 + int(match[3] or 0) * 60
        return None if seconds > 14 * 3600 else seconds if match[1] == "+" else -seconds
    return _HOURS[word] * 3600 if word in _HOURS else None


def zone_in(heading: str) -> tzinfo | None:
    """The zone that a heading such as "Date Time, GMT+02:00" or "time_utc" states."""
    if _UNCLEAR_OFFSET.search(heading.lower()):
        return None
    words = re.findall(rf"((?:utc|gmt)\s*{_OFFSET}|[a-z]{{3,}})", heading.lower())
    return next((parse_zone(word) for word, *_ in words if _offset_s(word) is not None), None)


@dataclass(frozen=True)
class Times:
    """A file's times, which may be open to two readings until other files settle them."""

    # Seconds on the file's own clock, by order of day and month. NaN where missing.
    readings: dict[str, np.ndarray]
    zone: tzinfo | None
    column: Column
    has_dates: bool = True

    @property
    def is_settled(self) -> bool:
        return len(self.readings) == 1

    @property
    def on_own_clock(self) -> np.ndarray:
        return next(iter(self.readings.values()))

    def settled(self, others: Sequence[np.ndarray]) -> "Times":
        """With the one order, or the date, that puts it beside some other files' times."""
        middles = np.array([np.nanmedian(own) for own in others])
        if not self.has_dates and len(others) and np.ptp(middles) < DAY_S / 2:
            days = round((middles[0] - np.nanmedian(self.seconds())) / DAY_S)
            return replace(self, readings={"": self.on_own_clock + days * DAY_S}, has_dates=True)
        if self.is_settled:
            return self
        near = {
            order: own
            for order, own in self.readings.items()
            if (
                np.abs(np.unique(own[~np.isnan(own)] // DAY_S)[:, None] - middles / DAY_S) < 2
            ).any()
        }
        if len(near) == 1:
            return replace(self, readings=near)
        first, second = self.readings.values()
        raise self.column.fault(
            int(np.argmax(np.abs(first - second) > 0)),
            "which may have the day or the month first. Say which with `day_first`, as true or "
            "false (--day-first, --month-first).",
        )

    def seconds(self) -> np.ndarray:
        """In UTC if the zone is known."""
        if self.zone is None or isinstance(self.zone, timezone):
            return self.on_own_clock - (self.zone or UTC).utcoffset(None).total_seconds()
        import pandas as pd

        known, seconds = ~np.isnan(self.on_own_clock), self.on_own_clock.copy()
        local = pd.to_datetime(seconds[known].round(), unit="s")
        try:
            offsets = local - local.tz_localize(self.zone, ambiguous="infer").tz_convert(None)
        except Exception as error:  # Its class depends on the version of pandas.
            raise UhiscaleError(
                f"{self.column.source} has times in the hour when the clocks of {self.zone} "
                "changed. Give `time_zone` as the offset that the logger kept, such as UTC+2."
            ) from error
        seconds[known] -= offsets.total_seconds().to_numpy()
        return seconds


def read_times(
    clock: Column, day: Column | None, zone: tzinfo | None, day_first: bool | None
) -> Times:
    """Times from one column, or from a column of days and one of the time of day.

    `zone` serves if neither the cells nor their heading state one.
    """
    zone = zone_in(f"{clock.name} {clock.unit}") or zone
    if ":" not in next(filter(None, clock.cells), ":"):
        return _counted(clock, zone)
    days, seconds, offsets = [], np.full(len(clock.cells), np.nan), []
    for row, cell in enumerate(clock.cells):
        match = _STAMP.fullmatch(cell[:60])
        if cell and not (match and int(match[2]) <= 24 and int(match[3]) < 60):
            raise clock.fault(row, "which is not a time. Write it like 2023-06-12 22:30:00.")
        own_day, hour, minute, second, half, offset = match.groups("") if match else [""] * 6
        if re.match(r"[.,]\d", offset):
            raise clock.fault(row, "which lacks its hour. Format the cells as hh:mm:ss and save.")
        days.append(own_day or (day.cells[row] if day and match else ""))
        offsets.append(offset)
        if match:
            hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
            seconds[row] = hours * 3600 + int(minute) * 60 + float(second.replace(",", ".") or 0)
    if any(offsets):
        shifts = {text: _offset_s(text.lower()) for text in set(offsets)}
        for row, text in enumerate(offsets):
            if shifts[text] is None and clock.cells[row] and not zone:
                raise clock.fault(row, "whose zone is not clear. Give `time_zone` (--time-zone).")
        if all(shift is not None for text, shift in shifts.items() if text):
            rest = zone.utcoffset(None) if zone else None
            unstated = rest.total_seconds() if rest else 0
            seconds -= [shifts[text] if text else unstated for text in offsets]
            zone = UTC
    if not any(days):
        known = ~np.isnan(seconds)
        seconds[known] = np.unwrap(seconds[known], period=DAY_S)
        return Times({"": seconds}, zone, clock, has_dates=False)
    starts = _day_starts(days, day or clock, day_first)
    return Times({order: own + seconds for order, own in starts.items()}, zone, day or clock)


def as_clock(column: Column) -> Column:
    """Times of day such as 101500, 10.15.00 or a spreadsheet's 0.4270833, with colons."""
    filled = list(filter(None, column.cells))
    if column.unit.lower() in _UNITS_S:
        return column
    if all(re.fullmatch(r"0([.,]\d+)?|\d[.,]\d+E-0\d", cell) for cell in filled):
        seconds = (column.numbers() * DAY_S).round(1)
        return replace(column, cells=written(seconds, False, False).tolist())
    digits = [re.sub(r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1\2\3", cell) for cell in column.cells]
    # A spreadsheet drops the zero of 091500.
    width = max(map(len, digits))
    matches = [_COMPACT_CLOCK.fullmatch(cell.zfill(width + width % 2)) for cell in digits]
    if not all(matches):
        return column
    clocks = (":".join(match.groups("00")) for match in matches if match)
    return replace(column, cells=[cell and own for cell, own in zip(digits, clocks, strict=True)])


def _counted(column: Column, zone: tzinfo | None) -> Times:
    """Numbers: a spreadsheet's days, Unix time, or time since the start."""
    values = column.numbers()
    middle, span = np.nanmedian(values), np.nanmax(values) - np.nanmin(values)
    for unit_s in (1, 1e-3):
        if 5e8 < middle * unit_s < 5e9:
            return Times({"": values * unit_s}, UTC, column)
    if SPREADSHEET_DAYS.start < middle < SPREADSHEET_DAYS.stop and span < len(values) / 20:
        return Times({"": ((values - _SPREADSHEET_EPOCH_DAYS) * DAY_S).round(1)}, zone, column)
    starts_at_zero = np.nanmin(values) <= 1 and span >= len(values) / 20
    if unit_s := _UNITS_S.get(column.unit.lower(), int(starts_at_zero)):
        return Times({"": values * unit_s}, None, column, has_dates=False)
    raise column.fault(
        int(np.argmax(~np.isnan(values))), "which is not a time. Write it like 2023-06-12 22:30:00."
    )


def _day_starts(days: list[str], column: Column, day_first: bool | None) -> dict[str, np.ndarray]:
    """The second at which each row's day begins, for each order that stays possible."""
    orders, known = set(ORDERS if day_first is None else [ORDERS[not day_first]]), {}
    for text in filter(None, dict.fromkeys(days)):
        known[text] = day_readings(re.sub(r"[T\s]+\d\d?:.*", "", text))
        if not (orders := orders & known[text].keys()):
            problem = "has another order of day and month" if known[text] else "is not a date"
            raise column.fault(days.index(text), f"which {problem}. Write it like 2023-06-12.")
    # Loggers that write slashes put the year last. With hyphens, either end is usual.
    if day_first is None and all(
        "-" in text and "year first" in own for text, own in known.items()
    ):
        raise column.fault(
            days.index(next(iter(known))),
            "which may have the year first or last. Write it like 2023-06-12 or, if the year is "
            "last, set `day_first` (--day-first, --month-first).",
        )
    starts = {}
    for order in sorted(orders):
        seconds = {text: (own[order] - _EPOCH).days * DAY_S for text, own in known.items()}
        starts[order] = np.array([seconds.get(text, np.nan) for text in days], float)
    with suppress(ValueError):
        first, second = starts.values()
        # A log that runs past midnight goes on with the next day, and not with the next month.
        next_days = [np.sum(np.diff(own) == DAY_S) for own in (first, second)]
        if np.array_equal(first, second, equal_nan=True) or next_days[0] != next_days[1]:
            return {"": second if next_days[1] > next_days[0] else first}
    return starts


def spread_within_ticks(seconds: np.ndarray) -> np.ndarray:
    """Times written more coarsely than they were taken, as to the minute, evenly spaced again."""
    firsts = np.flatnonzero(np.diff(seconds, prepend=np.nan) != 0)
    counts = np.diff(firsts, append=len(seconds))
    if len(firsts) < 3 or (usual := np.median(counts)) < 2:
        return seconds
    tick = np.nanmedian(np.abs(np.diff(seconds[firsts])))
    places = np.arange(len(seconds)) - np.repeat(firsts, counts).astype(float)
    # The log began part of the way through its first tick.
    places[: counts[0]] += max(usual - counts[0], 0)
    return seconds + tick * places / np.repeat(np.maximum(counts, usual), counts)


def written(seconds: np.ndarray, is_utc: bool, has_dates: bool = True) -> np.ndarray:
    """ISO 8601, to the millisecond if need be."""
    known = ~np.isnan(seconds)
    milliseconds = np.round(np.where(known, seconds, 0) * 1000).astype(np.int64)
    texts = np.datetime_as_string(
        milliseconds.astype("datetime64[ms]"),
        "ms" if (milliseconds % 1000).any() else "s",
        "UTC" if is_utc else "naive",
    )
    return np.where(known, texts if has_dates else [own[11:] for own in texts], "")
