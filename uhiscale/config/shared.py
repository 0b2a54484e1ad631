"""Settings that several kinds of step have, so that each has one type and one meaning."""

from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, Field

from uhiscale.config.settings import InputPath, Length
from uhiscale.sources.calendar import parse_day, parse_month
from uhiscale.sources.temperature import Units
from uhiscale.thermal.levels import Scheme

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Day = Annotated[date, BeforeValidator(parse_day)]
Months = Annotated[
    list[Annotated[int, BeforeValidator(parse_month)]] | None,
    Field(description="Use only these months."),
]
Block = Annotated[Length | None, Field(description="Held out together: 2 km, or less to get 50.")]

FileLayer = Annotated[str | None, Field(description="The layer of a file that has several.")]
Nodata = Annotated[float | None, Field(description="A fill value that the file does not declare.")]
ClassField = Annotated[str | None, Field(description="The attribute that holds the class.")]
ZonesFile = Annotated[InputPath | None, Field(description="Polygons, or a raster of zone codes.")]
ZoneField = Annotated[str | None, Field(description="The attribute that names the polygons.")]

TemperatureStep = Annotated[
    str, Field(description="An `lst` step, or any other that holds temperature.")
]
TemperatureUnits = Annotated[
    Units | None, Field(description="Of a ready raster. By default, by its values.")
]
LevelScheme = Annotated[Scheme, Field(description="By the range, or by mean and deviation.")]
