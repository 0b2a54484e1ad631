"""What each Landsat instrument's bands and quality bits mean."""

REFLECTIVE = ("coastal", "blue", "green", "red", "nir", "swir1", "swir2", "pan", "cirrus")
THERMAL = ("thermal", "thermal2")
DEFAULT_ROLES = (*REFLECTIVE[:7], *THERMAL)

_TM = {"blue": "1", "green": "2", "red": "3", "nir": "4", "swir1": "5", "swir2": "7"}
# The numbers that may hold each role, best first. ETM+'s high gain saturates on hot roofs.
BAND_NUMBERS: dict[str, dict[str, tuple[str, ...]]] = {
    "TM": {**{role: (number,) for role, number in _TM.items()}, "thermal": ("6",)},
    "ETM+": {
        **{role: (number,) for role, number in _TM.items()},
        "pan": ("8",),
        "thermal": ("6_VCID_1", "6", "6_VCID_2"),
    },
    "OLI/TIRS": {role: (str(n),) for n, role in enumerate((*REFLECTIVE, *THERMAL), 1)},
}
SENSORS = {4: "TM", 5: "TM", 7: "ETM+", 8: "OLI/TIRS", 9: "OLI/TIRS"}

# The layers behind Level-2 surface temperature: file suffix, scale and units.
RADIANCE = "W m-2 sr-1 um-1"
TEMPERATURE_LAYERS = {
    "radiance": ("ST_TRAD", 0.001, RADIANCE),
    "upwelling": ("ST_URAD", 0.001, RADIANCE),
    "downwelling": ("ST_DRAD", 0.001, RADIANCE),
    "transmittance": ("ST_ATRAN", 0.0001, "1"),
    "emissivity": ("ST_EMIS", 0.0001, "1"),
    "uncertainty": ("ST_QA", 0.01, "K"),
}
ROLES = (*REFLECTIVE, *THERMAL, *TEMPERATURE_LAYERS)

INDICES = {
    "ndvi": "nd(nir, red)",
    "ndbi": "nd(swir1, nir)",
    "ndwi": "nd(green, nir)",
    "mndwi": "nd(green, swir1)",
    "ndmi": "nd(nir, swir1)",
    "nbr": "nd(nir, swir2)",
    "ui": "nd(swir2, nir)",
    "bsi": "nd(swir1 + red, nir + blue)",
    "savi": "1.5 * (nir - red) / (nir + red + 0.5)",
    "evi": "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)",
}

# For metadata that lacks them: K1 and K2, and the solar irradiance of Chander et al. (2009).
THERMAL_CONSTANTS = {
    4: (671.62, 1284.30),
    5: (607.76, 1260.56),
    7: (666.09, 1282.71),
    8: (774.8853, 1321.0789),
    9: (799.0284, 1329.2405),
}
SOLAR_IRRADIANCE = {
    4: {"1": 1983, "2": 1795, "3": 1539, "4": 1028, "5": 219.8, "7": 83.49},
    5: {"1": 1983, "2": 1796, "3": 1536, "4": 1031, "5": 220.0, "7": 83.44},
    7: {"1": 1997, "2": 1812, "3": 1533, "4": 1039, "5": 230.8, "7": 84.90},
}

# A cell is in a condition when all the bits of any one pattern are set.
QUALITY_PATTERNS: dict[str, dict[str, tuple[int, ...]]] = {
    "collection 2": {"fill": (1,), "cloud": (2, 4, 8), "shadow": (16,), "snow": (32,)},
    "collection 1": {
        "fill": (1, 2),
        "cloud": (16, 3 << 11),
        "shadow": (3 << 7,),
        "snow": (3 << 9,),
    },
    "collection 1 level 2": {"fill": (1,), "cloud": (32, 3 << 8), "shadow": (8,), "snow": (16,)},
    "pre-collection": {"fill": (1, 2), "cloud": (3 << 14, 3 << 12), "snow": (3 << 10,)},
}
