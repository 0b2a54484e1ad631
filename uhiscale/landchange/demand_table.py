"""The user's own demand, as a table of years and areas."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.tables import Column, Table, plain, read_table

Units = Literal["km2", "ha", "m2", "cells"]
# By year, and then by the code or name of a class.
Wanted = Mapping[int, Mapping[Any, float]]
_SQUARE_METRES = {"km2": 1e6, "sqkm": 1e6, "ha": 1e4, "hectares": 1e4, "m2": 1.0}
_UNIT_LAST = re.compile(r"(.+)[_ ](km2|ha|m2|cells)", re.IGNORECASE)
_CLASS_HEADINGS = ("class", "code", "name", "land cover", "land use")
HEADINGS = ("year", *_CLASS_HEADINGS)
# Only the heading can tell: by its cells, "about 17" under a class would pass for a remark.
_ASIDE = re.compile(r"total.*|sum|(note|remark|comment|source|description|scenario)s?")


def cells_per(unit: str, cell_m2: float, where: str = "The demand") -> float:
    if plain(unit) in ("cells", "pixels"):
        return 1.0
    if plain(unit) not in _SQUARE_METRES:
        raise UhiscaleError(f"{where} is in {unit!r}. Give it in km2, ha, m2 or cells.")
    return _SQUARE_METRES[plain(unit)] / cell_m2


def in_cells(areas: Mapping[int, Mapping[Any, float | None]], unit: str, cell_m2: float) -> Wanted:
    factor = cells_per(unit, cell_m2)
    return {
        year: {name: np.nan if area is None else area * factor for name, area in own.items()}
        for year, own in areas.items()
    }


def read_demand(path: Path, unit: str, cell_m2: float) -> Wanted:
    return demand_in(read_table(path, HEADINGS), unit, cell_m2)


def demand_in(table: Table, unit: str, cell_m2: float) -> Wanted:
    """Cells from a table with a row for each year, for each class, or for each of both."""
    dates, classes = table.find("year"), table.find(*_CLASS_HEADINGS)
    columns = [_with_unit(own) for own in table.columns if _holds_areas(own, table)]
    if dates and classes and len(columns) > 1:
        found = ", ".join(own.name for own in columns)
        raise UhiscaleError(f"{table.source} needs one column of areas, but has: {found}.")
    if classes and not all(classes.cells):
        raise classes.fault(classes.cells.index(""), "but each row needs a class.")
    wanted: dict[int, dict[str, float]] = {}
    for column in columns:
        years = _years(dates) if dates else [_year_above(column)] * len(table)
        words = classes.cells if classes else [column.name] * len(table)
        for year, word, cells in zip(years, words, _cells(column, unit, cell_m2), strict=True):
            if word in wanted.setdefault(year, {}):
                raise UhiscaleError(f"{table.source} gives the area of {word} in {year} twice.")
            wanted[year][word] = cells
    return wanted


def _holds_areas(column: Column, table: Table) -> bool:
    name = plain(column.name)
    numbers_rows = not name and column is table.columns[0]
    return not (numbers_rows or name in map(plain, HEADINGS) or _ASIDE.fullmatch(name))


def _with_unit(column: Column) -> Column:
    match = None if column.unit else _UNIT_LAST.fullmatch(column.name)
    return replace(column, name=match[1], unit=match[2]) if match else column


def _years(dates: Column) -> list[int]:
    years = dates.numbers()
    if (faulty := np.flatnonzero(years % 1 != 0)).size:
        raise dates.fault(faulty[0], "but each row needs a whole year.")
    return list(map(int, years))


def _year_above(column: Column) -> int:
    if not column.name.isdecimal():
        raise UhiscaleError(
            f"{column.source} has no column `year`, so its headings must be years, but one is "
            f"{column.name!r}."
        )
    return int(column.name)


def _cells(column: Column, unit: str, cell_m2: float) -> np.ndarray:
    areas = column.numbers()
    if (faulty := np.flatnonzero(~(areas >= 0))).size:
        raise column.fault(faulty[0], "but the demand needs an area of 0 or more in every row.")
    return areas * cells_per(column.unit or unit, cell_m2, f"{column.source}: {column.name}")
