"""Tables as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from unicodedata import normalize

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.calendar import (
    ORDERS,
    day_readings,
    doubt,
    from_compact,
    from_serial,
    with_century,
)
from uhiscale.sources.decimal_commas import rejoined

LARGEST_TABLE = 256 << 20
MOST_ROWS, MOST_TABLE_CELLS = 10_000_000, 200_000_000
# On a tie, the first: a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
_HEADER_WITHIN = 200
_NOTHING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"))
_UNIT = re.compile(r"(.*?)\s*(?:[(\[](.*)[)\]]|(%|[°\ufffd]\s*\w))\s*", re.DOTALL)
_NUMBER = re.compile(r"([-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*((?![\d.,:/-]).{0,12})")
_GROUPING = re.compile(r"(?<=\d)[\s'’_](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ONLY_DIGITS = {mark: re.compile(f"[-+0-9{mark}]*") for mark in ".,"}
_DEGREES = re.compile(r"deg(rees)?[ _]?[cf]", re.IGNORECASE)
_CLOCK = re.compile(r"[T\s,]+\d{1,2}:\d\d.*")
_DATE_PARTS = (
    ("year", "yr", "yyyy", "jahr", "année", "año"),
    ("month", "mon", "mo", "monat", "mois", "mes"),
    ("day", "dy", "tag", "jour", "día"),
    ("hour", "hh", "stunde", "hora"),
    ("minute", "min", "minuto"),
    ("second", "sec", "sekunde", "seconde", "segundo"),
)

# A line's number, and its cells.
_Row = tuple[int, list[str]]
# Names of which a header has one, or a test that one of its headings passes.
Header = Collection[str] | Callable[[str], bool]


def plain(name: str) -> str:
    """A name or a unit without its case, spaces and punctuation."""
    return re.sub(r"[^\w%]|[_º]", "", name.casefold().replace("²", "2"))


@dataclass(frozen=True)
class Column:
    """A column's cells as text, with "" where a value is missing."""

    # Without its unit.
    name: str
    # From the header, a row of units below it, or the cells themselves.
    unit: str
    cells: Sequence[str]
    lines: Sequence[int]
    source: str
    # What the table shows its decimal mark to be; "" if it does not.
    decimal_mark: str

    def fault(self, row: int, problem: str) -> UhiscaleError:
        return UhiscaleError(
            f"{self.source}, line {self.lines[row]}: {self.name} is {self.cells[row]!r}, {problem}"
        )

    def numbers(self) -> np.ndarray:
        """Floats, NaN where a value is missing. Any other text is refused."""
        if self.decimal_mark and _ONLY_DIGITS[self.decimal_mark].fullmatch("".join(self.cells)):
            with suppress(ValueError):
                return np.array([float(cell.replace(",", ".") or "nan") for cell in self.cells])
        known = {"": np.nan}
        for row, cell in enumerate(self.cells):
            if cell not in known:
                known[cell] = self._number(row)
        return np.array([known[cell] for cell in self.cells], float)

    def days(self) -> list[date]:
        """Dates, less any time of day. One such as 26/04/2019 settles the order of all."""
        cells = from_serial(from_compact(self.cells))
        readings = [day_readings(_CLOCK.sub("", cell)) for cell in cells]
        orders = set(ORDERS)
        for row, own in enumerate(readings):
            if not (orders := orders & own.keys()):
                problem = "has another order than the dates above" if own else "is not a date"
                raise self.fault(row, f"which {problem}. Write it like 2019-04-26.")
        for row, own in enumerate(readings):
            if len({own[order] for order in orders}) > 1:
                raise self.fault(row, f"which {doubt(orders)}. Write it like 2019-04-26.")
        return [own[min(orders)] for own in readings]

    def _number(self, row: int) -> float:
        digits, unit = _number_and_unit(self.cells[row])
        if not digits:
            raise self.fault(row, "which is not a number.")
        if unit and plain(unit) != plain(self.unit):
            raise self.fault(row, "whose unit is not that of the rest of its column.")
        mark = _decimal_mark(digits) or self.decimal_mark
        if not mark and _EITHER_WAY.fullmatch(digits):
            raise self.fault(row, "which may mark thousands or decimals. Write 1234 or 1.2340.")
        whole, _, decimals = digits.partition(mark or ".")
        if re.fullmatch(r"[-+]?\d{1,3}([.,]\d{3})+", whole):
            whole = re.sub("[.,]", "", whole)
        try:
            return float(f"{whole}.{decimals}" if decimals else whole)
        except ValueError:
            raise self.fault(row, "which is not a number.") from None


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    # Its commas marked decimals as well as columns.
    was_rejoined: bool = False
    # The lines above its header.
    titles: str = ""

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    def find(self, *names: str) -> Column | None:
        """The column with the first of these names that occurs, however it is spelt."""
        for name in names:
            found = [column for column in self.columns if plain(column.name) == plain(name)]
            if len(found) > 1:
                raise UhiscaleError(f"{self.source} has {len(found)} columns called {name}.")
            if found:
                return found[0]
        return None

    def measured(self, names: Sequence[str], units: Collection[str]) -> Column | None:
        """Like `find`, but a heading may also end in one of `units`, as `temp_c` does."""
        suffixed = (
            replace(column, unit=unit)
            for name in names
            for unit in units
            if (column := self.find(name + unit))
        )
        return self.find(*names) or next(suffixed, None)

    def require(self, *names: str) -> Column:
        if (column := self.find(*names)) is None:
            found = ", ".join(column.name for column in self.columns[:30])
            raise UhiscaleError(f"{self.source} has no column {names[0]!r}. It has: {found}.")
        return column


def read_table(path: Path, header: Header = (), decimal_comma: bool | None = False) -> Table:
    """Read separated text. The header is the first row with one of the names in `header`.

    With no names, it is the first row that is as full as most. Titles above it, notes below the
    table, empty rows and repeats of the header are left out. `decimal_comma` says whether bare
    commas also mark decimals; with None, they do if the rows can be read in no other way.
    """
    if not path.is_file() or path.stat().st_size > LARGEST_TABLE:
        raise UhiscaleError(f"{path} is not a file of up to {LARGEST_TABLE >> 20} MiB.")
    text = path.read_text("utf-8-sig", errors="replace")
    return parse_table(text, str(path), header, decimal_comma)


def parse_table(
    text: str, source: str, header: Header = (), decimal_comma: bool | None = False
) -> Table:
    """Like `read_table`. `source` names the text in errors."""
    if "\0" in text:
        raise UhiscaleError(f"{source} is not UTF-8 text. Save it as CSV UTF-8.")
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS:
        raise UhiscaleError(f"{source} has more than {MOST_ROWS:,} rows. Split or thin it.")
    starts = {own: _header(_rows(text, own, source, _HEADER_WITHIN), header) for own in _SEPARATORS}
    separator = max(starts, key=lambda own: _filled(starts[own][1]))
    first_line, names = starts[separator]
    if len(names) <= 1 and (spaced := _spaced_header(text, source, header)):
        separator, (first_line, names) = " ", spaced
    if not names:
        expected = (
            "" if callable(header) or not header else f" with a column {next(iter(header))!r}"
        )
        raise UhiscaleError(f"{source} has no header row{expected}.")
    mended = (
        separator == ","
        and decimal_comma is not False
        and rejoined(text, first_line, source, decimal_comma)
    )
    rows = [own for own in _rows(mended or text, separator, source) if own[0] > first_line]
    rows = [(line, cells) for line, cells in rows if cells != names and cells[0][:1] != "#"]
    while rows and _is_note(rows[-1][1], names):
        rows.pop()
    units = rows.pop(0)[1] if rows and _holds_units(rows[0][1]) else []
    # Campbell's loggers name each column's statistic below its unit.
    if units and rows and not rows[0][1][0] and not _has_number(rows[0][1]):
        rows.pop(0)
    if not rows:
        raise UhiscaleError(f"{source} has no rows below its header.")
    if len(rows) * len(names) > MOST_TABLE_CELLS:
        raise UhiscaleError(f"{source} has more than {MOST_TABLE_CELLS:,} cells. Split or thin it.")
    for line, cells in rows:
        if len(cells) > len(names):
            raise UhiscaleError(
                f"{source}, line {line}, has {len(cells)} values under {len(names)} headings. "
                f"Quote any value that holds {separator!r}, or use another separator."
            )
    lines, mark = [line for line, _ in rows], _table_mark(rows, separator)
    columns = []
    for place, heading in enumerate(names):
        cells = [own[place] if place < len(own) else "" for _, own in rows]
        cells = ["" if cell.lower() in _NOTHING else cell for cell in cells]
        if heading or any(cells):
            name, unit = _name_and_unit(heading)
            unit = unit or "".join(units[place : place + 1]).strip("()[]-")
            unit = unit or _number_and_unit(next(filter(None, cells), ""))[1]
            columns.append(Column(name, unit, cells, lines, source, mark))
    titles = "".join(islice(io.StringIO(text, None), first_line - 1))
    return Table(source, _with_whole_dates(columns), bool(mended), titles)


def _with_whole_dates(columns: Sequence[Column]) -> tuple[Column, ...]:
    """One column "date" in place of a year, a month, a day, and any hour, minute and second."""
    found = [[own for own in columns if plain(own.name) in names] for names in _DATE_PARTS]
    parts = [own[0] for own in takewhile(lambda own: len(own) == 1, found)]
    # Hours such as 10:30 or 1030 stay a column of their own.
    if parts[3:] and any(len(cell) > 2 for cell in parts[3].cells):
        parts = parts[:3]
    has_dates = any(plain(own.name) in ("date", "datetime", "timestamp") for own in columns)
    if len(parts) < 3 or has_dates:
        return tuple(columns)
    cells = []
    for year, month, day, *clock in zip(*(own.cells for own in parts), strict=True):
        time = ":".join(own.zfill(2) for own in [*clock, "0"][:3]) if any(clock) else ""
        whole = f"{with_century(year)}-{month}-{day} {time}"
        cells.append(whole.strip() if year or month or day else "")
    # The heading of the hours may state the zone.
    dates = replace(parts[0], name="date", unit=parts[3].unit if parts[3:] else "", cells=cells)
    return dates, *(own for own in columns if not any(own is part for part in parts))


def _rows(text: str, separator: str, source: str, most: int | None = None) -> list[_Row]:
    """The rows that hold something, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in islice(reader, most):
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            rows += [(reader.line_num, cells)] if cells else []
    except csv.Error as error:
        raise UhiscaleError(f"{source}, line {reader.line_num}, cannot be read: {error}.") from None
    return rows


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _is_named(names: Collection[str], heading: str) -> bool:
    return plain(_name_and_unit(heading)[0]) in names


def _header(rows: Sequence[_Row], header: Header) -> _Row:
    widths = Counter(len(cells) for _, cells in rows)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    if header:
        is_wanted = header if callable(header) else partial(_is_named, set(map(plain, header)))
        named = [row for row in rows if any(map(is_wanted, row[1]))]
        # A title such as "Date, 2019" has a wanted name too.
        return max(named, key=lambda row: min(_filled(row[1]), usual), default=(0, []))
    # The corner of a matrix is often empty.
    full = (row for row in rows if len(row[1]) >= usual and _filled(row[1]) >= usual - 1)
    return next(full, (0, []))


def _spaced_header(text: str, source: str, header: Header) -> _Row | None:
    """Spaces part columns only if they give words above equally long rows of numbers."""
    rows = _rows(text, " ", source, _HEADER_WITHIN)
    line, names = _header(rows, header)
    below = [cells for own, cells in rows if own > line]
    fits = all(len(cells) == len(names) and _has_number(cells[-1:]) for cells in below)
    return (line, names) if below and fits and len(names) > 1 and not _has_number(names) else None


def _is_note(cells: Sequence[str], names: Sequence[str]) -> bool:
    """A row of totals, or a line of prose: no cell of it starts like a number."""
    is_prose = _filled(cells) < _filled(names) and not _has_number(cells)
    return is_prose or plain(cells[0]) in ("total", "sum", "mean", "average")


def _has_number(cells: Sequence[str]) -> bool:
    return any(re.match(r"[-+.]?\d", cell) for cell in cells)


def _holds_units(cells: Sequence[str]) -> bool:
    """Words alone, of which one is plainly a unit or the first is left out."""
    is_unit = [bool(unit and not name) for name, unit in map(_name_and_unit, cells)]
    return not _has_number(cells) and (
        any(is_unit) or not cells[0] or any(map(_DEGREES.match, cells))
    )


def _name_and_unit(heading: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(normalize("NFKC", heading[:200].replace("º", "°")))
    return (match[1], (match[2] or match[3] or "").strip()) if match else (heading, "")


def _number_and_unit(cell: str) -> tuple[str, str]:
    match = _NUMBER.fullmatch(
        _GROUPING.sub("", normalize("NFKC", cell[:100].replace("−", "-").replace("º", "°")))
    )
    return (match[1], match[2]) if match else ("", "")


def _decimal_mark(digits: str) -> str:
    """The decimal mark of a number that shows which it is."""
    marks = re.findall("[.,]", digits)
    if not marks or _EITHER_WAY.fullmatch(digits):
        return ""
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]


def _table_mark(rows: Sequence[_Row], separator: str) -> str:
    numbers = {_number_and_unit(cell)[0] for _, cells in rows[:1000] for cell in cells}
    # 26.04.2019 is a date, and says nothing.
    marks = {_decimal_mark(n) for n in numbers if not re.fullmatch(r"\d+\.\d\d?\.\d+", n)} - {""}
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    return "." if separator != ";" and not any("," in number for number in numbers) else ""
