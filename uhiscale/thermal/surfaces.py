"""What kind of surface a class of land cover is, going by its name in the legend."""

import re

from uhiscale.raster.layer import Band

# The first that fits: "LCZ E bare rock or paved" is sealed, and "woody wetlands" no water.
_WORDS = {
    "water": r"\bwater|\blakes?\b|\brivers?\b|\bsea\b",
    "snow": r"\bsnow|\bice\b",
    "mixed": r"open \w+-rise|sparsely built|developed, (open|low)|suburb",
    "built": r"-rise|industr|paved|developed|built|urban|sealed|impervious|building|road",
    "vegetation": r"tree|forest|wood|plant|grass|crop|pasture|scrub|shrub|wetland|field|farm|agri"
    r"|veget|orchard|meadow|sedge|moss|lichen",
    "soil": r"\bbare|barren|soil|sand|rock",
}
_COUNTRYSIDE = r"low plants|grass|crop|pasture|field|farm|agri|meadow"
# Nature's own rock shares LCZ E with paving, and LCZ 9 and parkland are mostly plants.
_NOT_CITY = r"bare rock|sparsely built|developed, open"


def surfaces_of(band: Band) -> dict[int, str]:
    """The surface of each class whose name tells it."""
    return {
        category.code: fitting[0]
        for category in band.legend
        if (
            fitting := [k for k, words in _WORDS.items() if re.search(words, category.name.lower())]
        )
    }


def water_codes(band: Band) -> list[int]:
    return [code for code, surface in surfaces_of(band).items() if surface == "water"]


def built_codes(band: Band) -> list[int]:
    built = [code for code, own in surfaces_of(band).items() if own in ("built", "mixed")]
    return [code for code in built if code not in _named(band, _NOT_CITY)]


def countryside_codes(band: Band) -> list[int]:
    """LCZ D, or fields and grassland."""
    return [code for code in _named(band, _COUNTRYSIDE) if surfaces_of(band)[code] == "vegetation"]


def _named(band: Band, words: str) -> list[int]:
    return [category.code for category in band.legend if re.search(words, category.name.lower())]
