"""Colours for a legend that has none."""

import re
from collections.abc import Sequence

from uhiscale.raster.layer import Category

# Each with the cover that it usually stands for.
_MEANINGS = {
    "#cc6677": "built|urban|develop|sealed|settle|resid|imperv",
    "#ddcc77": "crop|farm|agri|field|arable|paddy",
    "#117733": "forest|wood|tree",
    "#88ccee": "water|lake|river",
    "#999933": "grass|scrub|shrub|range|meadow",
    "#44aa99": "wetland|marsh",
    "#888888": "bare|barren|rock",
    "#332288": "",
    "#aa4499": "",
    "#882255": "",
}


def coloured(legend: Sequence[Category]) -> tuple[Category, ...]:
    """Classes keep their own colours, or take the one that their name suggests, or any."""
    spare = dict(_MEANINGS)
    if len(legend) > len(spare):
        return tuple(legend)
    colours = [own.colour for own in legend]
    for place, own in enumerate(legend):
        for colour, words in spare.items():
            if not own.colour and words and re.search(rf"\b({words})", own.name.lower()):
                colours[place] = colour
                del spare[colour]
                break
    rest = iter(spare)
    pairs = zip(legend, colours, strict=True)
    return tuple(own._replace(colour=colour or next(rest)) for own, colour in pairs)
