"""What the columns of a track, a logger or a weather station hold, from their usual names."""

import re
from typing import NamedTuple
from unicodedata import normalize

AIR, SURFACE, DEW_POINT, HUMIDITY = (
    "air_temperature",
    "surface_temperature",
    "dew_point",
    "humidity",
)
DIRECTION, SPEED = "wind_direction", "wind_speed"
TIME, LONGITUDE, LATITUDE, X, Y, RUN = "time", "longitude", "latitude", "x", "y", "run"
# Numbers that are not measurements of the climate.
BOOKKEEPING = "bookkeeping"


class Quantity(NamedTuple):
    unit: str
    # Beyond these, a reading is a logger's mark for none.
    limits: tuple[float, float]


QUANTITIES = {
    AIR: Quantity("°C", (-70, 65)),
    SURFACE: Quantity("°C", (-70, 98)),
    DEW_POINT: Quantity("°C", (-80, 45)),
    HUMIDITY: Quantity("%", (0, 105)),
    DIRECTION: Quantity("°", (0, 360)),
    SPEED: Quantity("m/s", (0, 90)),
}
_TEMPERATURE = r"(temp(?!s\b|o\b)\w*|t|tc|t\d+)"
# Words of a heading in English, French, German and Spanish. The first role that fits counts.
_WORDS = {
    DIRECTION: r"wind ?(dir\w*|richtung)|wd(ir)?|dd|direction (du )?vent|^dir(ection)?$",
    SPEED: r"wind ?(speed|spd|geschw\w*)|ws(pd)?|ff|vitesse (du )?vent|^wind( m s| km h)?$",
    BOOKKEEPING: r"batt\w*|volt\w*|cpu|panel|ptemp|internal|body|accuracy|err(or)?|[hvp]dop|heart"
    r"|time ?zone|elapsed|duration",
    DEW_POINT: r"dew\w*|td|tdew|rosee?|ros e|taupunkt|rocio",
    SURFACE: rf"(surf\w*|ir|infrared|skin|road|pavement|object) ?{_TEMPERATURE}|oberfl\w*"
    rf"|{_TEMPERATURE} (de )?(surf\w*|ir|sfc)|ts(urf\w*|fc)|tir|irt|lst|^surface( [cfk])?$",
    # Temperatures of something else.
    "": r"globe|wet|wbgt|soil|water|radiant|mrt|index|chill|feels|apparent",
    AIR: rf"{_TEMPERATURE}|air ?temp\w*|lufttemp\w*|t ?air\w*|ta\d*|atemp|t\dm|^air( [cfk])?$"
    r"|^(celsius|fahrenheit)$|air ?tf",
    HUMIDITY: r"(rel(ative)?)?hum\w*|rh\d*|hr|rf|\w*feuchte\w*",
    LONGITUDE: r"(gps)?(lon|lng|long|longitude?|longitud)|lae?nge(ngrad)?",
    LATITUDE: r"(gps)?(lat|latitude?)|breite(ngrad)?",
    X: r"^(utm |point )?x( m| coord\w*)?$|easting|rechtswert",
    Y: r"^(utm |point )?y( m| coord\w*)?$|northing|hochwert",
    TIME: r"(gps|local|utc|unix)?(date|time)\w*|utc|epoch|day|\w*zeit\w*|datum|heure|horodatage"
    r"|fecha|hora",
    RUN: r"^(run|route|transect|track|loop|station)( id| name| no)?$",
}
_PATTERNS = {role: re.compile(rf"\b({words})\b") for role, words in _WORDS.items()}
_COUNTERS = re.compile(
    r"^$|\b(f?id|n[or]?|num\w*|index|rec(ord)?|row|sample|point|seq\w*|unnamed|ele\w*|alt\w*|z"
    r"|height|speed|vitesse|course|heading|bearing|dist\w*|sat\w*|fix|cad\w*|power|serial)\b"
)


def words_of(heading: str) -> str:
    """Lower-case words without accents, parted by single spaces."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading[:200].replace("°", " "))
    bare = re.sub("[\u0300-\u036f]", "", normalize("NFKD", spaced))
    return " ".join(re.findall(r"[^\W_]+", bare.lower()))


def role_of(heading: str) -> str:
    """One of the names above, or "" for a measurement of some other kind."""
    words = words_of(heading)
    if re.fullmatch(r"(\w+ )?index", words) and "heat" not in words and "uv" not in words:
        return BOOKKEEPING
    for role, pattern in _PATTERNS.items():
        if pattern.search(words):
            return role
    return BOOKKEEPING if _COUNTERS.search(words) else ""


def height_in(heading: str) -> float | None:
    """Metres, from a heading such as "Ta 1.5 m" or "temp_50cm"."""
    match = re.search(r"(?<![\d.,])(\d+(?:[.,]\d+)?) ?(c?)m(?![a-z/])", heading.lower())
    return (float(match[1].replace(",", ".")) / (100 if match[2] else 1) or None) if match else None
