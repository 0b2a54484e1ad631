"""What the user knows of the air at each overpass, checked for its unit."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.grid import WGS84, transformed
from uhiscale.sources.tables import Column, Table, plain
from uhiscale.sources.temperature import named_scale
from uhiscale.sources.times import zone_in

_DATE_NAMES = ("date", "day", "datum", "datetime", "date time", "timestamp", "acquired", "time")
DATE_COLUMNS = (*_DATE_NAMES, *(f"{name} utc" for name in _DATE_NAMES))
_NO_READING = (-999, -9999, -99.9, -999.9)
_DEGREES = ("c", "k", "f", "degc", "degf", "celsius", "kelvin", "fahrenheit")
_ENDS_IN_UTC = re.compile(r".*\d\s*(z|utc|gmt|\+00:?00)", re.IGNORECASE)
_VALUE = re.compile(r"([-+]?\d*[.,]?\d+)\s*(.*)")


class Weather(NamedTuple):
    """In °C, per cent, g/cm², a share, and W/m²/sr/µm. None is unknown."""

    air_temperature: float | None = None
    humidity: float | None = None
    water_vapour: float | None = None
    transmittance: float | None = None
    upwelling: float | None = None
    downwelling: float | None = None

    @property
    def known(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    @property
    def path(self) -> tuple[float, float, float] | None:
        """Transmittance, upwelling and downwelling, if all three are known."""
        if self.transmittance is None or self.upwelling is None or self.downwelling is None:
            return None
        return self.transmittance, self.upwelling, self.downwelling


class _Quantity(NamedTuple):
    # Besides its own name.
    columns: tuple[str, ...]
    unit: str
    limits: tuple[float, float]
    factors: Mapping[str, float]
    hint: str


_RADIANCES = dict.fromkeys(("wm2sr1um1", "wm2sr1μm1", "wm2srum", "wm2srμm"), 1.0)
_QUANTITIES = {
    "air_temperature": _Quantity(
        ("air temp", "temperature", "temp", "t air", "ta", "t2m", "t"),
        "°C",
        (-70, 57),
        {},
        "If it is in kelvin or Fahrenheit, say so, as in 298 K or 77 F",
    ),
    "humidity": _Quantity(
        ("relative humidity", "rel humidity", "rh"),
        "%",
        (1.01, 100),
        {"%": 1, "percent": 1, "pct": 1, "fraction": 100},
        "If it is a fraction, write 0.5 as 50",
    ),
    "water_vapour": _Quantity(
        ("water vapor", "precipitable water", "tcwv", "pwv", "cwv", "vapour", "vapor", "wv"),
        "g/cm²",
        (0.02, 7),
        {"gcm2": 1, "cm": 1, "mm": 0.1, "kgm2": 0.1},
        "If it is in mm or kg/m², say so, as in 15 mm",
    ),
    "transmittance": _Quantity(
        ("transmission", "tau"), "", (0.05, 1), {"%": 0.01}, "If it is in %, write 85 %"
    ),
    "upwelling": _Quantity(
        ("upwelling radiance", "lu"), "W/m²/sr/µm", (0, 10), _RADIANCES, "A flux in W/m² is not it"
    ),
    "downwelling": _Quantity(
        ("downwelling radiance", "ld"),
        "W/m²/sr/µm",
        (0, 12),
        _RADIANCES,
        "A flux in W/m² is not it",
    ),
}


def given_weather(values: Mapping[str, float | str | None]) -> Weather:
    """From numbers, or text such as "298 K" and "15mm"."""
    known = {}
    for name, value in values.items():
        if value is not None:
            if not (match := _VALUE.fullmatch(str(value).strip())):
                raise UhiscaleError(f"`{name}` is {value!r}, which is not a number.")
            known[name] = _converted(name, float(match[1].replace(",", ".")), match[2], f"`{name}`")
    return Weather(**known)


def weather_by_day(table: Table) -> dict[date, Weather]:
    dates = table.require(*DATE_COLUMNS)
    columns = {name: column for name in _QUANTITIES if (column := _column(table, name))}
    if not columns:
        raise UhiscaleError(
            f"{table.source} has none of the columns {', '.join(_QUANTITIES)}. "
            f"It has: {', '.join(column.name for column in table.columns[:30])}."
        )
    _refuse_misspelt(table, columns)
    numbers = {name: column.numbers() for name, column in columns.items()}
    found: dict[date, Weather] = {}
    for row, day in enumerate(dates.days()):
        where = f"{table.source}, line {dates.lines[row]}:"
        weather = Weather(
            **{
                name: _converted(name, float(value), column.unit, f"{where} {column.name}")
                for name, column in columns.items()
                if not (math.isnan(value := numbers[name][row]) or value in _NO_READING)
            }
        )
        if found.setdefault(day, weather) != weather:
            raise dates.fault(row, "a day that has a row already. Keep the one of the overpass.")
    return found


def lacks_air_unit(table: Table) -> bool:
    column = _column(table, "air_temperature")
    return bool(column and not column.unit)


def is_dated_in_utc(table: Table) -> bool:
    """Whether its dates, or the times of day beside them, say so. Otherwise its days are local."""
    dates = table.require(*DATE_COLUMNS)
    clocks = [own for own in table.columns if re.match(r"\d\d?:\d\d", own.cells[0])]
    return any(
        zone_in(f"{own.name} {own.unit}") == UTC or all(map(_ENDS_IN_UTC.fullmatch, own.cells))
        for own in (dates, *clocks[:1])
    )


def local_day(acquired: datetime, grid: GeoBox) -> date:
    """The day by the sun at a grid's middle. Midnight in UTC stands for an unknown hour."""
    middle = grid.affine @ (np.array([grid.width / 2]), np.array([grid.height / 2]))
    longitude, latitude = (own.item() for own in transformed(middle, grid.crs, WGS84))
    # Tonga, Samoa and the Chatham Islands keep the calendar of New Zealand.
    longitude += 360 * (longitude < -171 and latitude < 0)
    return (acquired + timedelta(hours=longitude / 15 * (acquired.time() != time()))).date()


def _column(table: Table, name: str) -> Column | None:
    quantity = _QUANTITIES[name]
    return table.measured([name, *quantity.columns], quantity.factors or _DEGREES)


def _refuse_misspelt(table: Table, found: Mapping[str, Column]) -> None:
    """Otherwise a standard atmosphere would stand in for what the user has given."""
    used = {column.name for column in found.values()}
    others = {plain(own.name): own.name for own in table.columns if own.name not in used}
    for name, quantity in _QUANTITIES.items():
        for word in () if name in found else (name, *quantity.columns):
            if len(word) > 6 and (near := get_close_matches(plain(word), others, 1, 0.9)):
                raise UhiscaleError(
                    f"{table.source} has a column {others[near[0]]!r}, and none named {name}. "
                    f"Name it {name} if it is that, or else remove it."
                )


def _converted(name: str, number: float, unit: str, where: str) -> float:
    quantity, word = _QUANTITIES[name], plain(unit)
    if name == "air_temperature" and (scale := named_scale(unit)):
        value = number * scale.gain + scale.offset
    elif not word or word in quantity.factors:
        value = number * quantity.factors.get(word, 1)
    else:
        raise UhiscaleError(
            f"{where} is in {unit!r}, a unit that is not understood. "
            f"Give it in {quantity.unit or 'parts of 1'}."
        )
    low, high = quantity.limits
    if not low <= value <= high:
        raise UhiscaleError(
            f"{where} is {number:g} {unit or quantity.unit}".rstrip()
            + f", outside {low:.2g} to {high:g} {quantity.unit}".rstrip()
            + f": is the unit right? {quantity.hint}."
        )
    return value
