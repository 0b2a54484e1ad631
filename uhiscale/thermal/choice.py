"""Choosing the best retrieval that a scene's product and the user's inputs allow."""

from calendar import timegm
from collections.abc import Callable, Collection
from datetime import date
from typing import Literal, NamedTuple

from uhiscale.errors import UhiscaleError
from uhiscale.sources.landsat.calibration import KELVIN, Planck
from uhiscale.sources.landsat.sensors import TEMPERATURE_LAYERS, THERMAL_CONSTANTS
from uhiscale.sources.temperature import warmest_air
from uhiscale.thermal import vapour as two_bands
from uhiscale.thermal.atmosphere import PROFILES, Profile, standard_profile, vapour_from_air
from uhiscale.thermal.emissivity import CHANNELS
from uhiscale.thermal.methods import (
    PATH_ROLES,
    SINGLE_CHANNEL_VAPOUR,
    Method,
    MonoWindow,
    RadiativeTransfer,
    SingleChannel,
    SplitWindow,
)
from uhiscale.thermal.options import Options
from uhiscale.thermal.retrieval import Record, Retrieval
from uhiscale.thermal.weather import Weather

# For a scene with no daylight bands: between sealed ground and plants.
_PLAIN_EMISSIVITY = 0.98
# The radiance of a black body at about 55 °C. Air emits no more of it than the share it absorbs.
_HOTTEST_AIR = 14


class Overpass(NamedTuple):
    """What the choice depends on."""

    name: str
    satellite: int | None
    day: date | None
    latitude: float | None
    roles: Collection[str]
    # Surface temperature from a Level-2 product, from a raster, or only brightness temperature.
    holds: Literal["level 2", "ready", "brightness"]
    planck: Planck | None = None
    # `day` is that of UTC.
    local_day: date | None = None


def choose_retrieval(
    scene: Overpass, options: Options, estimate_vapour: Callable[[], float | None]
) -> Retrieval:
    """`estimate_vapour` is called only if the two thermal bands have to give it."""
    return _Choice(scene, options, estimate_vapour).retrieval()


class _Choice:
    def __init__(
        self, scene: Overpass, options: Options, estimate_vapour: Callable[[], float | None]
    ) -> None:
        self.scene, self.options, self.estimate_vapour = scene, options, estimate_vapour
        self.row_day = options.row_day(scene.day, scene.local_day)
        self.weather = options.weather_on(self.row_day)
        self.is_tirs = (scene.satellite or 0) >= 8
        self.planck = scene.planck or THERMAL_CONSTANTS.get(scene.satellite or 0, (0, 0))
        # What the record will say.
        self.sources: list[str] = []
        self.used: dict[str, float] = {}
        self.cautions: list[str] = []

    def retrieval(self) -> Retrieval:
        scene, options = self.scene, self.options
        if not {"thermal", "radiance"} & set(scene.roles):
            raise UhiscaleError(
                f"{scene.name} has no thermal band (B6, B10 or ST_B10), only "
                f"{', '.join(scene.roles)}. An L2SR product has none: fetch its Level-1 product."
            )
        name = self._best() if options.method == "auto" else options.method
        if scene.holds == "brightness":
            self._check_weather()
            self._check_air_unit()
            method = self._from_brightness(name)
        else:
            method = self._from_surface(name)
        channels = (CHANNELS[1:] if self.is_tirs else CHANNELS[:1])[: method.thermal_bands]
        emissivity = self._emissivity() if channels else 1.0
        limit = options.max_uncertainty if scene.holds != "brightness" else None
        if options.max_uncertainty and not limit:
            self.cautions.append("`max_uncertainty` has no effect, as Level 1 has no such layer")
        if scene.holds == "ready":
            name = "ready"
        atmosphere = ", ".join(dict.fromkeys(self.sources))
        record = Record(name, str(emissivity) if channels else "", atmosphere, **self.used)
        retrieval = Retrieval(method, record, emissivity, channels, limit, cautions=self.cautions)
        if lacking := [role for role in retrieval.roles if role not in (*scene.roles, *CHANNELS)]:
            raise UhiscaleError(
                f"{scene.name} lacks {', '.join(_FILES[role] for role in lacking)}, which {name} "
                "needs with these settings. Add the files, or change the settings."
            )
        return retrieval

    def _best(self) -> str:
        scene, weather = self.scene, self.weather
        if scene.holds != "brightness":
            wants_own = (
                self.options.emissivity not in (None, "usgs") or "thermal" not in scene.roles
            )
            has_layers = {"radiance", *PATH_ROLES} <= set(scene.roles)
            return "radiative-transfer" if wants_own and has_layers else "usgs"
        if weather.path:
            return "radiative-transfer"
        if weather.transmittance is not None:
            return "mono-window"
        if "thermal2" in scene.roles:
            return "split-window"
        is_dry = weather.water_vapour is not None and weather.water_vapour <= SINGLE_CHANNEL_VAPOUR
        return "single-channel" if is_dry and weather.air_temperature is None else "mono-window"

    def _from_surface(self, name: str) -> Method:
        if name == "radiative-transfer" and self.scene.holds == "level 2":
            self._check_weather()
            return self._radiative_transfer()
        if name != "usgs":
            raise UhiscaleError(
                f"{self.scene.name} holds surface temperature already, and {name} needs the "
                "thermal counts of Level 1. Leave out the method, or fetch the Level-1 product."
            )
        if self.weather.known or self.options.emissivity not in (None, "usgs"):
            self.cautions.append(
                "the weather or emissivity given has no effect, as they hold surface temperature "
                "already"
            )
        return Method()

    def _from_brightness(self, name: str) -> Method:
        satellite, weather = self.scene.satellite or 0, self.weather
        if name == "usgs":
            raise UhiscaleError(
                f"{self.scene.name} has no surface temperature from the USGS, which comes with "
                "Collection 2 Level 2. Leave out the method, or fetch that product."
            )
        if name == "radiative-transfer":
            return self._radiative_transfer()
        if name == "split-window":
            if not self.is_tirs:
                raise UhiscaleError(
                    f"{self.scene.name} has one thermal band, and split-window needs the two of "
                    "Landsat 8 or 9. Leave out the method, or use mono-window."
                )
            return SplitWindow(self._vapour())
        if name == "mono-window":
            return self._mono_window()
        if weather.path:
            return SingleChannel.from_path(satellite, self._path(weather.path), self.planck)
        return SingleChannel.from_vapour(satellite, self._vapour(SINGLE_CHANNEL_VAPOUR))

    def _radiative_transfer(self) -> Method:
        path, is_level_2 = self.weather.path, self.scene.holds == "level 2"
        if not (path or is_level_2):
            raise UhiscaleError(
                f"radiative-transfer needs `transmittance`, `upwelling` and `downwelling` for "
                f"{self.scene.name}. Give them, in a weather table if they differ by day."
            )
        self.sources += [] if path else ["Level-2 layers"]
        return RadiativeTransfer(path and self._path(path), self.planck, is_level_2)

    def _mono_window(self) -> Method:
        profile, air, tau = (
            self._profile()[1],
            self.weather.air_temperature,
            self.weather.transmittance,
        )
        if tau is None:
            vapour = self._vapour(profile.most_vapour(self.is_tirs))
            tau = profile.transmittance(vapour, self.is_tirs)
        else:
            self.sources.append("given")
        if air is None:
            air = self._standard().air_kelvin - KELVIN
        else:
            self.sources.append("given")
        self.used |= {"air_temperature": air, "transmittance": tau}
        return MonoWindow(tau, profile.column_kelvin(air), self.is_tirs, profile.is_warm)

    def _path(self, path: tuple[float, float, float]) -> tuple[float, float, float]:
        self.sources.append("given")
        self.used |= dict(zip(PATH_ROLES, path, strict=True))
        return path

    def _vapour(self, fitted_up_to: float = float("inf")) -> float:
        weather, has_bands = self.weather, set(two_bands.ROLES) <= set(self.scene.roles)
        air, humidity = weather.air_temperature, weather.humidity
        if self.options.vapour_from_bands and not has_bands:
            raise UhiscaleError(
                f"{self.scene.name} cannot give water vapour from its bands: that needs B4, B5, "
                "B10 and B11 of Landsat 8 or 9 by day. Leave out `water_vapour`."
            )
        if weather.water_vapour is not None:
            vapour = weather.water_vapour
            self.sources.append("given")
        elif air is not None and humidity is not None and not self.options.vapour_from_bands:
            vapour, self.used["air_temperature"] = vapour_from_air(air, humidity), air
            self.sources.append("vapour from humidity")
        elif (
            has_bands
            and (self.options.vapour_from_bands or not self.options.profile)
            and (estimate := self.estimate_vapour())
        ):
            vapour = estimate
            self.sources.append("vapour from the thermal bands")
        else:
            vapour = self._standard().water_vapour
        if vapour > fitted_up_to:
            self.cautions.append(
                f"water vapour is above the {fitted_up_to:g} g/cm² for which the method was fitted"
            )
        self.used["water_vapour"] = vapour
        return vapour

    def _profile(self) -> tuple[str, Profile]:
        name, day, latitude = self.options.profile, self.scene.day, self.scene.latitude
        if not name:
            if day is None or latitude is None:
                raise UhiscaleError(
                    f"{self.scene.name} has no date or no CRS to choose a standard atmosphere by. "
                    f"Name one as `atmosphere`: {', '.join(PROFILES)}."
                )
            name = standard_profile(latitude, day.month)
        return name, PROFILES[name]

    def _standard(self) -> Profile:
        name, profile = self._profile()
        self.sources.append(f"standard {name}".replace("standard us-", "US "))
        self.cautions.append(
            "a standard atmosphere stands in for the day's weather, which can shift a whole scene "
            "by several kelvins. Give `weather` to correct that"
        )
        return profile

    def _emissivity(self) -> float | str:
        if self.options.emissivity is not None:
            return self.options.emissivity
        if "emissivity" in self.scene.roles:
            return "usgs"
        if {"red", "nir"} <= set(self.scene.roles):
            return "ndvi"
        self.cautions.append(
            f"emissivity is {_PLAIN_EMISSIVITY} everywhere, for want of red and near-infrared "
            "bands. Give `emissivity` from land cover"
        )
        return _PLAIN_EMISSIVITY

    def _check_air_unit(self) -> None:
        day, options = self.row_day, self.options
        if day and options.air_lacks_unit:
            air = options.by_day.get(day, Weather()).air_temperature or 0
            if air > warmest_air(self.scene.latitude or 0, timegm(day.timetuple())):
                raise UhiscaleError(
                    f"The weather of {day} has an air temperature of {air:g} with no unit, which "
                    "as °C is too warm for the place and the season. Head it `temp (F)`, or `(C)`."
                )

    def _check_weather(self) -> None:
        known = self.weather.known
        if self.options.by_day and self.row_day not in self.options.by_day:
            local = f", which there was {self.row_day}" * (self.row_day != self.scene.day)
            self.cautions.append(f"the weather table has no row for the day{local}")
        for given, needed in (
            ("humidity", ["air_temperature"]),
            ("upwelling", PATH_ROLES),
            ("downwelling", PATH_ROLES),
        ):
            if given in known and (lacking := [name for name in needed if name not in known]):
                raise UhiscaleError(
                    f"`{given}` is of no use without `{lacking[0]}`, which is not given for "
                    f"{self.row_day or self.scene.name}."
                )
        if (path := self.weather.path) and path[1] > (1.02 - path[0]) * _HOTTEST_AIR:
            raise UhiscaleError(
                f"For {self.row_day or self.scene.name}, `upwelling` is {path[1]:g}, which is "
                f"more than air with a `transmittance` of {path[0]:g} can emit. Check them."
            )


_FILES = {
    "thermal": "its thermal band",
    "thermal2": "band 11",
    "red": "the red band",
    "nir": "the near-infrared band",
    **{role: layer[0] for role, layer in TEMPERATURE_LAYERS.items()},
}
