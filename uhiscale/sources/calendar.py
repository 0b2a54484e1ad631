"""Days and months as people write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime

from uhiscale.errors import UhiscaleError

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
SEASONS = ("DJF", "MAM", "JJA", "SON")
ORDERS = ("day first", "month first", "year first")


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
    parts = re.findall(r"\d+|[^\W\d]{3,}", text)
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


def with_century(year: str) -> str:
    """Years of two digits run from 1969 to 2068."""
    return ("19" if year >= "69" else "20") + year if re.fullmatch("[0-9]{2}", year) else year


def day_in_name(name: str) -> date | None:
    """The first date written like 20190426 or 2019-04-26 inside a name."""
    for parts in re.findall(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)", name):
        with suppress(ValueError):
            return date(int(parts[0]), int(parts[2]), int(parts[3]))
    return None
