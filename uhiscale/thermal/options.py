"""The user's settings of a retrieval."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, get_args

from uhiscale.errors import UhiscaleError, choose
from uhiscale.sources.tables import Table, plain
from uhiscale.thermal.atmosphere import PROFILES
from uhiscale.thermal.emissivity import as_number
from uhiscale.thermal.methods import MethodName
from uhiscale.thermal.weather import (
    Weather,
    given_weather,
    is_dated_in_utc,
    lacks_air_unit,
    weather_by_day,
)

EMISSIVITY_SOURCES = ("ndvi", "usgs")


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    # A number, one of `EMISSIVITY_SOURCES`, or "map".
    emissivity: float | str | None = None
    weather: Weather = Weather()  # noqa: RUF009 (a tuple)
    by_day: Mapping[date, Weather] = field(default_factory=dict)
    vapour_from_bands: bool = False
    profile: str | None = None
    max_uncertainty: float | None = None
    days_are_utc: bool = False
    air_lacks_unit: bool = False

    @classmethod
    def of(
        cls,
        method: str = "auto",
        emissivity: float | str | None = None,
        table: Table | None = None,
        atmosphere: str | None = None,
        max_uncertainty: float | None = None,
        **weather: Any,
    ) -> "Options":
        """From settings as users give them. `weather` has the fields of `Weather`."""
        weather = {choose(name, Weather._fields, "setting"): own for name, own in weather.items()}
        if from_bands := plain(str(weather.get("water_vapour"))) == "bands":
            del weather["water_vapour"]
        if emissivity is not None and emissivity != "map":
            emissivity = as_number(emissivity) or choose(
                str(emissivity), EMISSIVITY_SOURCES, "source of emissivity"
            )
        if max_uncertainty is not None and not max_uncertainty > 0:
            raise UhiscaleError(f"`max_uncertainty` is {max_uncertainty}. Give kelvins above 0.")
        return cls(
            choose(method, get_args(MethodName), "method"),
            emissivity,
            given_weather(weather),
            weather_by_day(table) if table else {},
            from_bands,
            atmosphere and choose(atmosphere, PROFILES, "standard atmosphere"),
            max_uncertainty,
            is_dated_in_utc(table) if table else False,
            lacks_air_unit(table) if table else False,
        )

    def row_day(self, utc: date | None, local: date | None) -> date | None:
        """The table's day for an overpass. A morning in Sydney is the day before in UTC."""
        return utc if self.days_are_utc else local or utc

    def weather_on(self, day: date | None) -> Weather:
        """The table's row, completed by the values that hold for every day."""
        own = self.by_day.get(day, Weather()) if day else Weather()
        return Weather(**self.weather.known | own.known)


def is_emissivity_setting(value: object) -> bool:
    """Whether it is anything but the name of a layer."""
    return value is None or plain(str(value)) in EMISSIVITY_SOURCES or bool(as_number(value))
