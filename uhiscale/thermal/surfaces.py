"""What kind of surface a class of land cover is, going by its name in the legend."""

import re

from uhiscale.raster.layer import Band

# The first that fits: "LCZ E bare rock or paved" is sealed, and "woody wetlands" no water.
_WORDS = {
    "water": r"\b(fresh|salt|sea)?water|\blakes?\b|\brivers?\b|\bsea\b|\bocean",
    "snow": r"\bsnow|\bice\b|glacier",
    "mixed": r"open \w+-rise|sparsely built|developed, (open|low)|suburb|green urban|urban green",
    "built": r"-rise|industr|paved|developed|built|urban|sealed|impervious|building|road(?!.?lea)"
    r"|street(?! tree)|airfield",
    "vegetation": r"tree|forest|wood|plant|grass|crop|pasture|scrub|shrub|wetland|field|farm|agri"
    r"|veget|orchard|meadow|sedge|moss|lichen|arable",
    "soil": r"\bbare|barren|soil|sand|rock",
}
_COUNTRYSIDE = r"low plants|grass|crop|pasture|\bfield|farm|agri|meadow|arable"
# Nature's own rock shares LCZ E with paving, and LCZ 9 and parkland are mostly plants.
_NOT_CITY = r"bare rock|sparsely built|developed, open|green urban|urban green"
# "Non-urban" and "unpaved" say only what a class is not.
_DENIED = r"\b(non?|not|un|sparse)[-_ ]?(urban|built|developed|paved|sealed|forest|veget|water)\w*"


def surfaces_of(band: Band) -> dict[int, str]:
    """The surface of each class whose name tells it."""
    last_first = reversed(_WORDS.items())
    return {code: surface for surface, words in last_first for code in _named(band, words)}


def water_codes(band: Band) -> list[int]:
    return _named(band, _WORDS["water"])


def built_codes(band: Band) -> list[int]:
    built = [code for code, own in surfaces_of(band).items() if own in ("built", "mixed")]
    return sorted(set(built) - set(_named(band, _NOT_CITY)))


def countryside_codes(band: Band) -> list[int]:
    """LCZ D, or fields and grassland."""
    return [code for code in _named(band, _COUNTRYSIDE) if surfaces_of(band)[code] == "vegetation"]


def _named(band: Band, words: str) -> list[int]:
    names = {own.code: re.sub(_DENIED, "", own.name.lower()) for own in band.legend}
    return [code for code, name in names.items() if re.search(words, name)]
