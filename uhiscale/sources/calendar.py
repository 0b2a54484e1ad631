"""Days and months as people write them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from uhiscale.errors import UhiscaleError

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
SEASONS = ("DJF", "MAM", "JJA", "SON")
ORDERS = ("day first", "month first", "year first")
SPREADSHEET_EPOCH = date(1899, 12, 30)
# From 1982, when Landsat 4 was launched, to 2064.
SPREADSHEET_DAYS = range(30_000, 60_000)
_COMPACT = re.compile(
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])"
    r"(?:[T _-]?([01]\d|2[0-4])(?:([0-5]\d)([0-5]\d(?:\.\d+)?)?)?(\s*(?:Z|UTC|[-+]\d\d:?\d\d))?)?"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b", re.IGNORECASE)


def season_of(day: date) -> str:
    return SEASONS[day.month % 12 // 3]


def parse_month(value: object) -> int:
    """From 7, "07", "Jul" or "July"."""
    text = str(value).strip().lower().rstrip(".")
    for number, name in enumerate(MONTHS, 1):
        if text.lstrip("0") == str(number) or (len(text) >= 3 and name.startswith(text)):
            return number
    raise UhiscaleError(f"{value!r} is not a month. Write a number from 1 to 12, or its name.")


def parse_day(value: object) -> date:
    """A date whose order of day and month is beyond doubt."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    readings = day_readings(str(value))
    if len(days := set(readings.values())) != 1:
        fault = doubt(readings) if readings else "is not a date"
        raise UhiscaleError(f"{value!r} {fault}. Write it like 2019-04-26.")
    return days.pop()


def doubt(orders: Collection[str]) -> str:
    """What is wrong with a date that can be read in several orders."""
    return f"may have the day{', the year' * ('year first' in orders)} or the month first"


def day_readings(text: str) -> dict[str, date]:
    """What a date means in each of `ORDERS` that gives it a meaning.

    Only dates such as 19-04-26 and 19/04/26 may be "year first".
    """
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text.strip())
    parts = re.findall(r"\d+|[^\W\d]{3,}", _WEEKDAY.sub("", text))
    if len(parts) != 3 or ":" in text:
        return {}
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        orders = [(first, second, third)] * 2
    elif first.isdigit() and second.isdigit():
        orders = [(third, second, first), (third, first, second)]
    else:
        orders = [(third, second, first) if first.isdigit() else (third, first, second)] * 2
    if re.fullmatch(r"\d\d([-/])\d\d\1\d\d", text):
        orders.append((first, second, third))
    readings = {}
    for order, (year, month, day) in zip(ORDERS, orders, strict=False):
        with suppress(ValueError, OverflowError):
            if len(year := with_century(year)) == 4:
                readings[order] = date(int(year), parse_month(month), int(day))
    return readings


def from_compact(cells: Sequence[str]) -> Sequence[str]:
    """20190704T101500 as 2019-07-04 10:15:00, if every cell is of that kind.

    One cell alone, such as 2019070410, might be Unix time.
    """
    if not all(map(_COMPACT.fullmatch, filter(None, cells))):
        return cells
    return [_COMPACT.sub(_punctuated, cell) for cell in cells]


def _punctuated(match: re.Match[str]) -> str:
    year, month, day, hour, minute, second, zone = match.groups("")
    clock = f" {hour}:{minute or '00'}:{second or '00'}{zone}" if hour else ""
    return f"{year}-{month}-{day}{clock}"


def from_serial(cells: Sequence[str]) -> Sequence[str]:
    """A spreadsheet's 43650 or 43650.4 as 2019-07-04. Other cells stay as they are."""

    def day(cell: str) -> str:
        match = re.fullmatch(r"(\d{5})([.,]\d+)?", cell)
        if not (match and int(match[1]) in SPREADSHEET_DAYS):
            return cell
        return str(SPREADSHEET_EPOCH + timedelta(int(match[1])))

    days = {cell: day(cell) for cell in set(cells)}
    return [days[cell] for cell in cells]


def with_century(year: str) -> str:
    """Years of two digits run from 1969 to 2068."""
    return ("19" if year >= "69" else "20") + year if re.fullmatch("[0-9]{2}", year) else year


def day_in_name(name: str) -> date | None:
    """The first date written like 20190426 or 2019-04-26 inside a name."""
    for parts in re.findall(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)", name):
        with suppress(ValueError):
            return date(int(parts[0]), int(parts[2]), int(parts[3]))
    return None
