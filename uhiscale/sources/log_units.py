"""What a logger's file says of the unit of its temperatures."""

import re
from collections.abc import Collection

import numpy as np

from uhiscale.sources.headings import words_of
from uhiscale.sources.tables import Column, Table
from uhiscale.sources.temperature import CELSIUS, FAHRENHEIT, unit_symbol

# As in "Temp (deg F)", "tempf" and Campbell's "AirTC".
_IN_HEADING = re.compile(
    r"\b(?:deg(?:rees)? ?|temp(?:erature)?|dewpt|air ?t)?([cfk]|celsius|fahrenheit|kelvin)\b"
)
# After a number, as in "up to 185 °F", it is the sensor that is described.
_IN_TITLE = re.compile(
    r"(?<![\d°º])(?<!\d )(?:(?:[°º\ufffd] ?|\bdeg(?:rees)? ?)([cf])\b|(celsius|fahrenheit))"
)


def stated_unit(column: Column) -> str:
    """°C, °F or K, or "" if the column does not say."""
    unit = re.sub("^o(?=[CF]$)", "°", column.unit)
    found = _IN_HEADING.findall(words_of(f"{column.name} {unit}"))
    return unit_symbol(found[-1]) if found else ""


def table_unit(table: Table, temperatures: Collection[tuple[str, Column]]) -> str:
    """For columns that state none: °F if the rest of the table speaks of nothing else.

    `temperatures` come with their quantities. "temp" beside "temp °F" is its twin in °C.
    """
    unitless = {quantity: own for quantity, own in temperatures if not stated_unit(own)}
    others = [own for quantity, own in temperatures if unitless and quantity not in unitless]
    said = {_suggested_by(own, next(iter(unitless.values()))) for own in others}
    said |= {unit_symbol("".join(own)) for own in _IN_TITLE.findall(table.titles.lower())}
    for column in table.columns:
        if re.fullmatch(r"(temp\w* )?(units?|scale|einheit)", words_of(column.name)):
            said |= set(map(unit_symbol, set(column.cells)))
    return FAHRENHEIT if said - {""} == {FAHRENHEIT} else CELSIUS


def _suggested_by(stated: Column, unitless: Column) -> str:
    """The unit of one column, unless that is °F and the other's readings are nearer it as °C."""
    if stated_unit(stated) != FAHRENHEIT:
        return stated_unit(stated)
    known, unknown = (median_reading(own.numbers()) for own in (stated, unitless))
    return CELSIUS if abs(unknown - (known - 32) / 1.8) < abs(unknown - known) else FAHRENHEIT


def median_reading(values: np.ndarray) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmedian(values))
