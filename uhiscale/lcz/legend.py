"""The 17 Local Climate Zones of Stewart and Oke (2012), in WUDAPT's colours."""

import re
from typing import Any

from uhiscale.raster.layer import Band, Category

SOURCES = (
    "Stewart and Oke (2012): the Local Climate Zones.",
    "Bechtel et al. (2020): accuracy weighted by the similarity of zones.",
    "Demuzere et al. (2020, 2021): the LCZ Generator's filter and measures of accuracy.",
)
_ZONES = (
    ("1", "compact high-rise", "#8c0000"),
    ("2", "compact mid-rise", "#d10000"),
    ("3", "compact low-rise", "#ff0000"),
    ("4", "open high-rise", "#bf4d00"),
    ("5", "open mid-rise", "#ff6600"),
    ("6", "open low-rise", "#ff9955"),
    ("7", "lightweight low-rise", "#faee05"),
    ("8", "large low-rise", "#bcbcbc"),
    ("9", "sparsely built", "#ffccaa"),
    ("10", "heavy industry", "#555555"),
    ("A", "dense trees", "#006a00"),
    ("B", "scattered trees", "#00aa00"),
    ("C", "bush, scrub", "#648525"),
    ("D", "low plants", "#b9db79"),
    ("E", "bare rock or paved", "#000000"),
    ("F", "bare soil or sand", "#fbf7ae"),
    ("G", "water", "#6a6aff"),
)
LEGEND = tuple(
    Category(code, f"LCZ {symbol} {name}", colour)
    for code, (symbol, name, colour) in enumerate(_ZONES, 1)
)
LCZ_BAND = Band("lcz", holds_classes=True, legend=LEGEND)
SYMBOLS = {code: symbol for code, (symbol, _, _) in enumerate(_ZONES, 1)}
NAMES = {code: name for code, (_, name, _) in enumerate(_ZONES, 1)}
BUILT = range(1, 11)

_CODES = {
    **{str(code): code for code in SYMBOLS},
    **{str(code + 90): code for code in SYMBOLS if code not in BUILT},
    **{symbol.lower(): code for code, symbol in SYMBOLS.items()},
    # Background, and WUDAPT's wetland and greenhouse classes beyond the 17.
    **dict.fromkeys(("0", "18", "19", "108", "109", "w", "h"), 0),
}
_LETTERS = {code: re.sub("[^a-z]", "", name) for code, name in NAMES.items()}
_LABEL = re.compile(r"(lcz|class)?[\s_-]*(?:0*(\d+)(?:[.,]0+)?|([a-hw])(?![a-z]))(.*)")


def parse_lcz(label: str) -> int | None:
    """The code 1-17 for 6, "106", "b", "LCZ 6", "6 - open low-rise" or "open low-rise".

    Gives 0 for a label that marks no zone, and None for one that is not understood.
    """
    text = label.strip().lower()
    if not (match := _LABEL.fullmatch(text)):
        letters = re.sub("[^a-z0-9]", "", text)
        return next((code for code, name in _LETTERS.items() if name == letters), None)
    prefix, number, letter, rest = match.groups()
    code = _CODES.get(number or letter)
    # WUDAPT suggests "LCZ1a" for a polygon of class 1.
    if not rest or (prefix and number and re.fullmatch("[a-z]", rest)):
        return code
    # More words must be the class's name: "LCZ 1-10", "LCZ A-G" and "3 new areas" name no class.
    words, name = re.sub("[^a-z0-9]", "", rest), _LETTERS.get(code or 0, "?")
    is_named = words.startswith(name) or (len(words) > 3 and name.startswith(words))
    return code if is_named or not words else None


def class_code(word: Any) -> Any:
    """A class of any cover: a number as it is, or the code of an LCZ's letter or name."""
    text = str(word).strip()
    return int(text) if text.removeprefix("-").isdigit() else parse_lcz(text) or word
