"""The user's own demand, as a table of years and areas."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.tables import Column, plain, read_table

Units = Literal["km2", "ha", "m2", "cells"]
# By year, and then by the code or name of a class.
Wanted = Mapping[int, Mapping[Any, float]]
_SQUARE_METRES = {"km2": 1e6, "sqkm": 1e6, "ha": 1e4, "hectares": 1e4, "m2": 1.0}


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
    """Cells from a column `year` and one for each class. A heading may state its own unit."""
    table = read_table(path, ["year"])
    dates = table.require("year")
    years = dates.numbers()
    for row, year in enumerate(years):
        if not year.is_integer() or year in years[:row]:
            raise dates.fault(row, "but each row needs a year of its own.")
    columns = [own for own in table.columns if own is not dates and not _is_aside(own)]
    if len({own.name for own in columns}) < len(columns):
        raise UhiscaleError(f"{path} has two columns for one class.")
    cells = {own.name: _cells(own, unit, cell_m2) for own in columns}
    return {
        int(year): {name: own[row] for name, own in cells.items()} for row, year in enumerate(years)
    }


def _is_aside(column: Column) -> bool:
    """A sum, or remarks."""
    is_prose = any(column.cells) and not any(cell[:1].isdigit() for cell in column.cells)
    return plain(column.name) == "total" or (
        is_prose and any(map(str.isalpha, "".join(column.cells)))
    )


def _cells(column: Column, unit: str, cell_m2: float) -> np.ndarray:
    areas = column.numbers()
    if (faulty := np.flatnonzero(~(areas >= 0))).size:
        raise column.fault(faulty[0], "but the demand needs an area of 0 or more in every row.")
    return areas * cells_per(column.unit or unit, cell_m2, f"{column.source}: {column.name}")
