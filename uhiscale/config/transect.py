"""How tracks are read and analysed, as the step and the Python functions take it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uhiscale.config.settings import Crs, InputPath, InputPaths, Length, Settings
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.layer import Layer
from uhiscale.sources.headings import AIR, SURFACE
from uhiscale.sources.logs import ROLES, Dialect, Variable
from uhiscale.sources.temperature import named_scale
from uhiscale.sources.times import parse_zone
from uhiscale.transect.campaign import Campaign
from uhiscale.transect.cooling import remove_cooling
from uhiscale.transect.cover import Cover
from uhiscale.transect.flags import Limits
from uhiscale.transect.reading import read_tracks
from uhiscale.transect.segments import MOST_CLUSTERS, MOST_NODES, MapSettings
from uhiscale.transect.source_areas import (
    EggArea,
    RadiometerDisc,
    RoundArea,
    SourceArea,
    UpwindArea,
)
from uhiscale.transect.stations import Wind, read_stations, station_wind
from uhiscale.transect.survey import Request
from uhiscale.transect.tracks import Track


def _zone(text: str) -> str:
    parse_zone(text)
    return text


def _scale(unit: str) -> str:
    if not named_scale(unit):
        raise UhiscaleError(f"{unit!r} is not a unit of temperature. Write C, F or K.")
    return unit


Seconds = Annotated[
    float,
    BeforeValidator(lambda own: own.strip().removesuffix("s") if isinstance(own, str) else own),
    Field(allow_inf_nan=False),
]
Egg = Annotated[list[float], Field(min_length=4, max_length=4)]


class Sensor(Settings):
    """What one variable's sensor does not share with the others."""

    height: Length | None = None
    lag: Seconds | None = None
    view_factor: float | None = None
    half_angle: float | None = None
    radius: Length | None = None
    egg: Egg | None = None


class TrackSettings(Settings):
    loggers: InputPaths = Field([], description="Files to join to the tracks by time.")
    columns: dict[str, str] = Field(
        {}, description="Headings, by role or variable: `{time: Zeit, air_temperature: T1}`."
    )
    time_zone: Annotated[str, AfterValidator(_zone)] | None = Field(
        None, description="Of files that state none: `Europe/Paris`, `UTC+2`."
    )
    day_first: bool | None = Field(None, description="For dates such as 06/12/2023.")
    decimal_comma: bool | None = Field(None, description="Commas mark decimals and columns alike.")
    temperature_unit: Annotated[str, AfterValidator(_scale)] | None = Field(
        None, description="Of columns that state none. By default, °C."
    )
    crs: Crs | None = Field(None, description="Of columns x and y, and of polygons that have none.")
    lag: Seconds = Field(0, description="Seconds by which readings trail the position.")
    top_speed: float | None = Field(None, gt=0, description="In m/s. By default, from the pace.")
    keep_stops: bool = Field(False, description="Count the points taken at rest.")
    sensors: dict[str, Sensor] = Field(
        {},
        description="By variable, its own `height`, `lag`, `view_factor`, `half_angle`, `radius` "
        "or `egg`.",
    )

    @property
    def dialect(self) -> Dialect:
        columns = {
            name.lower() if name.lower() in ROLES else name: own
            for name, own in self.columns.items()
        }
        zone = parse_zone(self.time_zone) if self.time_zone else None
        return Dialect(
            columns, zone, self.day_first, self.decimal_comma, self.temperature_unit, self.crs
        )

    def read(self, tracks: Sequence[Path], others: Sequence[Path] = ()) -> Track:
        """`others` are the campaign's stations, which may lie in a folder of tracks."""
        lags = {name: own.lag for name, own in self.sensors.items() if own.lag is not None}
        limits = Limits(self.top_speed, self.keep_stops)
        return read_tracks(
            tracks, self.loggers, self.dialect, {"": self.lag, **lags}, limits, others
        )


class SegmentSettings(Settings):
    nodes: list[Annotated[int, Field(ge=1)]] = Field(
        [20, 20], min_length=1, max_length=2, description="Rows and columns of the map."
    )
    epochs: int | None = Field(None, ge=1, le=10_000, description="By default, 250 updates a node.")
    clusters: int = Field(4, ge=1, le=MOST_CLUSTERS, description="Of the map's nodes.")
    seed: int = Field(0, ge=0, description="For the map and its clusters.")

    @model_validator(mode="after")
    def _fitting_map(self) -> Self:
        if not self.clusters <= self.nodes[0] * self.nodes[-1] <= MOST_NODES:
            raise UhiscaleError(
                f"A map has from {self.clusters} (`clusters`) to {MOST_NODES:,} nodes."
            )
        return self

    @property
    def map_settings(self) -> MapSettings:
        return MapSettings(self.nodes[0], self.nodes[-1], self.epochs, self.seed)


class TransectSettings(SegmentSettings, TrackSettings):
    station: InputPath | None = Field(None, description="A fixed station, to remove cooling by.")
    cooling: bool = Field(True, description="Remove it, by `station` or places passed twice.")
    wind: InputPaths = Field([], description="Stations with the wind's direction and speed.")
    wind_direction: float | None = Field(
        None, ge=0, le=360, description="Of a steady wind, in degrees from which it blows."
    )
    radius: Length = Field(RoundArea.radius_m, description="Of the source area without wind.")
    height: Length = Field(UpwindArea.height_m, description="Of sensors whose heading gives none.")
    obukhov_length: float | None = Field(
        None, description="In metres; negative in unstable air. By default, the air is neutral."
    )
    roughness: Length = Field(UpwindArea.roughness_m, description="The roughness length.")
    friction_velocity: float = Field(UpwindArea.friction_velocity, description="In m/s.")
    lateral_spread: float | None = Field(
        None, description="SD of the lateral wind. By default, twice the friction velocity."
    )
    cutoff: Length = Field(UpwindArea.cutoff_m, description="The farthest ground upwind.")
    level: float = Field(UpwindArea.level, description="The share of the weight in the area.")
    egg: Egg | None = Field(
        None, description="Schmid's outline instead: near end, far end, half-width, its distance."
    )
    radiometer_height: Length = Field(
        RadiometerDisc.height_m, description="For surface temperature."
    )
    view_factor: float = Field(RadiometerDisc.view_factor, description="Of the radiometer's disc.")
    half_angle: float | None = Field(None, description="Of a narrow radiometer, in degrees.")
    variables: list[str] | None = Field(
        None, description="To segment by. By default, temperatures and humidity."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.wind and self.wind_direction is not None:
            raise UhiscaleError("Give only one of `wind` and `wind_direction`.")
        if self.station and not self.cooling:
            raise UhiscaleError("`station` serves to remove cooling, but `cooling` is false.")
        of_wind = {"egg", "obukhov_length", "roughness", "lateral_spread", "cutoff", "level"}
        idle = sorted(self.model_fields_set & {*of_wind, "friction_velocity"})
        idle += ["egg" for own in self.sensors.values() if own.egg]
        if idle and not self._has_wind:
            raise UhiscaleError(f"`{idle[0]}` needs `wind` or `wind_direction`.")
        return self

    @property
    def _has_wind(self) -> bool:
        return bool(self.wind) or self.wind_direction is not None

    @property
    def stations(self) -> list[Path]:
        return [*self.wind, *([self.station] if self.station else [])]

    def campaign(self, tracks: Sequence[Path]) -> Campaign:
        track = self.read(tracks, self.stations)
        points, wind = track.usable, None
        station = read_stations([self.station], points, self.dialect)[0] if self.station else None
        corrected, corrections = remove_cooling(points, station) if self.cooling else ({}, [])
        if self.wind:
            wind = station_wind(self.wind, points, self.dialect)
        elif self.wind_direction is not None:
            wind = Wind(np.full(len(points), self.wind_direction), np.full(len(points), np.nan))
        variables = track.variables or {"air": Variable(AIR, "")}
        sensors = {choose(name, variables, "variable"): own for name, own in self.sensors.items()}
        areas = {
            name: self._area(own, sensors.get(name, Sensor())) for name, own in variables.items()
        }
        return Campaign(track, points, corrected, corrections, wind, areas, RoundArea(self.radius))

    def request(self, campaign: Campaign, cover: Cover, layers: Mapping[str, Layer]) -> Request:
        request = Request(campaign, cover, layers, self.variables, self.map_settings, self.clusters)
        request.check()
        return request

    def _area(self, variable: Variable, sensor: Sensor) -> SourceArea:
        def own(name: str) -> Any:
            return getattr(self, name) if getattr(sensor, name) is None else getattr(sensor, name)

        height = sensor.height or variable.height_m
        if sensor.radius:
            return RoundArea(sensor.radius)
        if variable.quantity == SURFACE or {"view_factor", "half_angle"} & sensor.model_fields_set:
            angle = sensor.half_angle if sensor.view_factor else own("half_angle")
            return RadiometerDisc(height or self.radiometer_height, own("view_factor"), angle)
        if not self._has_wind:
            return RoundArea(self.radius)
        if own("egg"):
            return EggArea(*own("egg"))
        air = (self.obukhov_length, self.roughness, self.friction_velocity, self.lateral_spread)
        return UpwindArea(height or self.height, *air, self.cutoff, self.level)
