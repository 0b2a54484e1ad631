"""Days and months as people write them."""

import re
from datetime import date, datetime

from uhiscale.errors import UhiscaleError

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)


def parse_month(value: object) -> int:
    """From 7, "07", "Jul" or "July"."""
    text = str(value).strip().lower().rstrip(".")
    for number, name in enumerate(_MONTHS, 1):
        if text.lstrip("0") == str(number) or (len(text) >= 3 and name.startswith(text)):
            return number
    raise UhiscaleError(f"{value!r} is not a month. Write a number from 1 to 12, or its name.")


def parse_day(value: object) -> date:
    """A date whose order of day and month is beyond doubt."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", str(value).strip())
    try:
        first, second, third = re.findall(r"\d+|[^\W\d]{3,}", text)
        if len(first) == 4 and first.isdigit():
            return date(int(first), parse_month(second), int(third))
        readings = {
            date(int(third), parse_month(month), int(day))
            for day, month in ((first, second), (second, first))
            if day.isdigit() and len(third) == 4 and not (month.isdigit() and int(month) > 12)
        }
    except ValueError:
        readings = set()
    if len(readings) != 1:
        fault = "may have the day or the month first" if readings else "is not a date"
        raise UhiscaleError(f"{value!r} {fault}. Write it like 2019-04-26.")
    return readings.pop()
