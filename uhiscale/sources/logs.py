"""One file of a measuring campaign: a track, a logger's readings or a weather station's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import WGS84, Points, parse_crs, transformed
from uhiscale.sources import headings
from uhiscale.sources.calendar import from_compact, from_serial
from uhiscale.sources.gpx import read_gpx
from uhiscale.sources.headings import LATITUDE, LONGITUDE, QUANTITIES, RUN, TIME, X, Y
from uhiscale.sources.log_units import stated_unit, table_unit
from uhiscale.sources.tables import Column, Table, plain, read_table
from uhiscale.sources.temperature import CELSIUS, named_scale
from uhiscale.sources.times import Times, as_clock, read_times, zone_in

DATE = "date"
ROLES = (TIME, DATE, LONGITUDE, LATITUDE, X, Y, RUN)
_MOST_READINGS = 50
_COMPASS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_METRES_PER_SECOND = {"": 1, "ms": 1, "ms1": 1, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704}
_METRES_PER_SECOND |= dict.fromkeys(("kn", "kt", "kts", "knots"), 1852 / 3600)
_DAY_HEADING = re.compile(r"(\w+ )?(date|day|datum|fecha)( utc| local)?")
_NO_READING = (-999, -9999, -999.9, -888.88, 9999)


@dataclass(frozen=True)
class Dialect:
    """What files may leave unsaid. What a file does say comes first."""

    # From a role, or from a name for a measurement, to a heading.
    columns: Mapping[str, str] = field(default_factory=dict)
    zone: tzinfo | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    temperature_unit: str | None = None
    crs: object = None


class Variable(NamedTuple):
    # One of `QUANTITIES`, or else its own name.
    quantity: str
    unit: str
    height_m: float | None = None


@dataclass(frozen=True)
class Log:
    path: Path
    times: Times | None
    # Longitudes and latitudes.
    places: Points | None
    runs: np.ndarray | None
    variables: dict[str, Variable]
    values: dict[str, np.ndarray]
    # Those of the dialect's columns that it has.
    named: frozenset[str]
    notes: list[str]
    # The temperatures whose columns state no unit, and the unit that was taken for them.
    unitless: tuple[str, ...]
    unit_taken: str

    @property
    def is_gpx(self) -> bool:
        return _is_gpx(self.path)


def _is_gpx(path: Path) -> bool:
    return path.suffix.lower() == ".gpx"


def read_log(path: Path, dialect: Dialect) -> Log:
    table = read_gpx(path) if _is_gpx(path) else _read_table(path, dialect)
    filled = [column for column in table.columns if any(column.cells)]
    named = {
        role: column
        for role, heading in dialect.columns.items()
        for column in filled
        if plain(heading) in (plain(column.name), plain(column.name + column.unit))
    }
    found: dict[str, list[Column]] = defaultdict(list)
    for column in filled:
        if not any(column is own for own in named.values()):
            found[headings.role_of(column.name)].append(column)
    found |= {role: [column] for role, column in named.items() if role in ROLES}
    notes = []
    if table.was_rejoined:
        notes.append("Commas were read both as decimal marks and as separators, as 26,34 is 26.34.")
    variables, values, measured = {}, {}, _measurements(found, named)
    temperatures = {
        name: (quantity, column)
        for name, (quantity, column) in measured.items()
        if quantity in QUANTITIES and QUANTITIES[quantity].unit == CELSIUS
    }
    unitless = tuple(name for name, (_, own) in temperatures.items() if not stated_unit(own))
    taken = dialect.temperature_unit or table_unit(table, temperatures.values())
    for name, (quantity, column) in measured.items():
        unit = QUANTITIES[quantity].unit if quantity in QUANTITIES else column.unit
        variables[name] = Variable(quantity or name, unit, headings.height_in(column.name))
        values[name] = _readings(column, quantity, taken, notes)
    if unitless and taken != CELSIUS and not dialect.temperature_unit:
        notes.append(f"Temperatures with no unit are read as {taken}, like the rest of the file.")
    runs = np.array(found[RUN][0].cells) if found[RUN] else None
    times, places = _times(found, dialect), _places(found, table, dialect)
    return Log(
        path, times, places, runs, variables, values, frozenset(named), notes, unitless, taken
    )


def settle_times(logs: Sequence[Log], known: Sequence[np.ndarray] = ()) -> list[Log]:
    """Let the files whose dates are beyond doubt settle those of the others."""
    sure = [log.times for log in logs if log.times and log.times.is_settled and log.times.has_dates]
    known = [*known, *(times.on_own_clock for times in sure)]
    return [replace(log, times=log.times and log.times.settled(known)) for log in logs]


def _read_table(path: Path, dialect: Dialect) -> Table:
    given = {plain(heading) for heading in dialect.columns.values()}

    def is_heading(cell: str) -> bool:
        if cell[:1].isdigit() and plain(cell) not in given:
            return False
        is_given = any(plain(cell).startswith(heading) for heading in given)
        return is_given or headings.role_of(cell) in (TIME, LATITUDE, Y, headings.AIR)

    try:
        return read_table(path, is_heading, dialect.decimal_comma)
    except UhiscaleError as error:
        if "no header row" not in str(error):
            raise
        raise UhiscaleError(
            f"{path} has no header row with a time, a latitude or a temperature. If its columns "
            "have other names, give them in `columns` (--column time=HEADING)."
        ) from error


def _only(role: str, columns: Sequence[Column]) -> Column | None:
    if len(columns) > 1:
        raise UhiscaleError(
            f"{columns[0].source} has several columns that may be the {role}: "
            f"{', '.join(column.name for column in columns)}. Name one in `columns` "
            f"(--column {role}=HEADING)."
        )
    return next(iter(columns), None)


def _first(column: Column) -> str:
    return next(filter(None, column.cells))


def _times(found: Mapping[str, list[Column]], dialect: Dialect) -> Times | None:
    dates = [replace(own, cells=from_serial(from_compact(own.cells))) for own in found[DATE]]
    columns = [replace(own, cells=from_compact(own.cells)) for own in found[TIME]]
    is_day = [bool(_DAY_HEADING.fullmatch(headings.words_of(own.name))) for own in columns]
    # Bare numbers are a day and a time of day only where each has the other beside it.
    if dates or (any(is_day) and not all(is_day)):
        columns = [
            replace(own, cells=from_serial(own.cells)) if names_day else as_clock(own)
            for own, names_day in zip(columns, is_day, strict=True)
        ]
    days = [own for own in columns if re.fullmatch(r"\w+[-/. ]\w+[-/., ]+\d+", _first(own))]
    others = [own for own in columns if not any(own is day for day in days)]
    clocks = [own for own in others if ":" in _first(own)]
    # A spreadsheet shows a day as its midnight.
    midnights = [own for own in clocks if all(re.search(" 0?0:00(:00)?$|^$", c) for c in own.cells)]
    if midnights and len(clocks) > len(midnights):
        days, clocks = midnights, [own for own in clocks if own is not midnights[0]]
    zoned = [own for own in clocks if zone_in(f"{own.name} {own.unit}")]
    clock = _only(TIME, zoned[:1] or clocks or others)
    if clock is None:
        return None
    return read_times(clock, _only(DATE, dates or days), dialect.zone, dialect.day_first)


def _places(found: Mapping[str, list[Column]], table: Table, dialect: Dialect) -> Points | None:
    pairs = [[_only(role, found[role]) for role in own] for own in ((LONGITUDE, LATITUDE), (X, Y))]
    is_in_degrees = all(pairs[0])
    across, up = pairs[0] if is_in_degrees else pairs[1]
    if not (across and up):
        return None
    x, y = _signed(across, table, "EW"), _signed(up, table, "NS")
    fixes = np.isfinite(x + y) & (x != 0)
    fits = not fixes.any() or np.mean((np.abs(x[fixes]) <= 360) & (np.abs(y[fixes]) <= 90)) > 0.5
    if fits and (is_in_degrees or not dialect.crs):
        return np.where((x > 180) & (x <= 360), x - 360, x), y
    if is_in_degrees or not dialect.crs:
        rename = "call them x and y, and " * is_in_degrees
        raise UhiscaleError(
            f"{table.source}: {across.name} and {up.name} are not a longitude and a latitude in "
            f"decimal degrees. If they are projected, {rename}state their CRS with "
            "`crs` or --crs, as EPSG:32614."
        )
    return transformed((np.where(fixes, x, np.nan), y), parse_crs(dialect.crs), WGS84)


def _signed(column: Column, table: Table, sides: str) -> np.ndarray:
    """Coordinates, whose hemisphere may be a letter after them or in a column of its own."""
    letters = [cell[-1:].upper() for cell in column.cells]
    if set(letters) & set(sides):
        cells = [cell.rstrip(f"{sides}{sides.lower()}° ") for cell in column.cells]
        column = replace(column, cells=cells, unit="")
    elif apart := table.find(sides, f"{column.name} ref", f"{column.name} hemisphere"):
        letters = [cell.upper() for cell in apart.cells]
    values = column.numbers()
    is_negative = (np.array(letters) == sides[1]) | (column.unit.strip("° ").upper() == sides[1])
    return np.where(is_negative, -np.abs(values), values)


def _measurements(
    found: Mapping[str, list[Column]], named: Mapping[str, Column]
) -> dict[str, tuple[str, Column]]:
    """By name, with their quantities. The only column of a quantity is named after that."""
    chosen = {}
    for name, column in named.items():
        if name not in ROLES:
            roles = (headings.role_of(text) for text in (name, column.name))
            chosen[name] = next((role for role in roles if role in QUANTITIES), ""), column
    for quantity in (*QUANTITIES, ""):
        columns = [own for own in found[quantity] if quantity or _is_numeric(own)]
        for column in columns:
            name = quantity if len(columns) == 1 and quantity not in chosen else ""
            name = name or headings.words_of(column.name).replace(" ", "_")[:40]
            while name in chosen:
                name += "_2"
            chosen[name] = quantity, column
    if len(chosen) > _MOST_READINGS:
        raise UhiscaleError(
            f"{column.source} has more than {_MOST_READINGS} columns of measurements."
        )
    return chosen


def _is_numeric(column: Column) -> bool:
    try:
        column.numbers()
    except UhiscaleError:
        return False
    return True


def _readings(column: Column, quantity: str, usual_unit: str, notes: list[str]) -> np.ndarray:
    """In the quantity's own unit, and NaN where the logger had no reading."""
    if quantity == headings.DIRECTION and _first(column).isalpha():
        bearings = {name: str(place * 22.5) for place, name in enumerate(_COMPASS.split())}
        cells = [(bearings | {"calm": "", "---": ""}).get(c.lower(), c) for c in column.cells]
        column = replace(column, cells=cells, decimal_mark=".")
    values = column.numbers()
    is_fill = np.isin(values, _NO_READING)
    values[is_fill] = np.nan
    if quantity not in QUANTITIES:
        return values
    unit, (low, high) = QUANTITIES[quantity]
    if unit == CELSIUS:
        if scale := named_scale(stated_unit(column) or usual_unit):
            values = values * scale.gain + scale.offset
    elif quantity == headings.SPEED:
        endings = (own for own in _METRES_PER_SECOND if own and plain(column.name).endswith(own))
        if (factor := _METRES_PER_SECOND.get(plain(column.unit) or next(endings, ""))) is None:
            raise UhiscaleError(f"{column.source}: {column.name} is not in m/s, km/h, mph or kn.")
        values = values * factor
    elif quantity == headings.HUMIDITY and not column.unit and not (values > 1).any():
        values = values * 100
    impossible = (values < low) | (values > high)
    is_too_warm = quantity == headings.AIR and np.sum(values > 57) > np.sum(values <= 57)
    if is_too_warm or impossible.sum() > np.sum(~np.isnan(values)) / 2:
        remedy = "Give its unit in its heading, or with `temperature_unit` (--temperature-unit F)."
        raise column.fault(
            int(np.nanargmax(np.abs(values))),
            f"which is no {quantity.replace('_', ' ')} in {unit}. "
            + (remedy if unit == CELSIUS else "Give the column another name in `columns`."),
        )
    if (impossible := impossible | is_fill).any():
        notes.append(f"Impossible readings of {column.name} are left out: {impossible.sum():,}.")
    return np.where(impossible, np.nan, values)
