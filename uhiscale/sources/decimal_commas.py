"""Loggers that write 26.34 as 26,34 in a file whose columns are also parted by commas."""

import csv
import io
import re
from functools import lru_cache

from uhiscale.errors import UhiscaleError

_POINTED = re.compile(r'(?:^|,)[ "]*[-+]?\d+\.\d+[ "]*(?:,|$)', re.MULTILINE)
_REMEDY = "Save the table with semicolons between its columns, or with decimal points."


def rejoined(text: str, header_line: int, source: str, stated: bool | None) -> str | None:
    """The text with decimal points and the same lines, or None if its commas mark no decimals.

    A row has one comma too many for each such number. That must leave only one way to read it.
    """
    lines = io.StringIO(text, None).readlines()
    if not stated and _POINTED.search("".join(lines[header_line:])):
        return None
    header, *rows = (_cells(line) for line in lines[header_line - 1 :])
    named = len(_kinds(header).rstrip(" "))
    is_certain = stated or any(
        len(_kinds(row).rstrip(" ")) > named for row in rows if "d" in _kinds(row)
    )
    mended, changed = io.StringIO(), False
    writer = csv.writer(mended, lineterminator="\n")
    for line, row in enumerate(rows, header_line + 1):
        kinds = _kinds(row)
        readings = _readings(kinds, len(row) - len(header)) if len(row) > len(header) else ()
        if len(readings) > 1 and is_certain:
            raise UhiscaleError(
                f"{source}, line {line}, has {len(row)} values under {len(header)} headings. Its "
                f"commas seem to mark decimals too, but which of them do is not clear. {_REMEDY}"
            )
        if readings and not is_certain:
            raise UhiscaleError(
                f"{source}, line {line}, has more commas than its header, so some may mark "
                "decimals. Say whether they do with `decimal_comma`, as true or false "
                "(--decimal-comma, --no-decimal-comma)."
            )
        for place in reversed(readings[0]) if readings else ():
            row[place : place + 2], changed = [f"{row[place]}.{row[place + 1]}"], True
        writer.writerow(row)
    return "".join(lines[:header_line]) + mended.getvalue() if changed else None


def _cells(line: str) -> list[str]:
    # A line at a time, so that a stray quotation mark cannot swallow the others.
    return next(csv.reader([line[: csv.field_size_limit()]]), [])


def _kinds(row: list[str]) -> str:
    """A letter for each cell: d for digits, s for signed ones, t for text, a space for none."""
    return "".join(
        "d"
        if cell.isdecimal()
        else "s"
        if cell.strip().lstrip("+-").isdecimal()
        else "t"
        if cell.strip()
        else " "
        for cell in row
    )


@lru_cache(maxsize=64)
def _readings(kinds: str, joins: int) -> tuple[tuple[int, ...], ...]:
    """Up to two ways to join so many pairs of cells, each as the places of its whole parts."""

    def earliest_first(places: range, step: int) -> tuple[int, ...]:
        chosen: list[int] = []
        for place in places:
            if kinds[place : place + 2] in ("dd", "sd") and chosen[-1:] != [place - step]:
                chosen.append(place)
        return tuple(sorted(chosen[:joins]))

    # If packing the pairs to the left and to the right gives the same, nothing lies between.
    ways = {earliest_first(range(len(kinds))[::step], step) for step in (1, -1)}
    return tuple(way for way in ways if len(way) == joins)
