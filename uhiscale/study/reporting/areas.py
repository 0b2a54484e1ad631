"""The area of each class of a map."""

from collections.abc import Sequence

from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import categories
from uhiscale.study.results import Results
from uhiscale.tables import Table


def write_class_areas(
    classes: Table, counts: Sequence[int], cover: Layer, results: Results
) -> None:
    """`classes` are the columns that name them, of which `class` has the codes."""
    km2, total = cell_km2(cover.grid), max(sum(counts), 1)
    columns = {
        **classes,
        "cells": counts,
        "area_km2": [count * km2 for count in counts],
        "share_percent": [100 * count / total for count in counts],
    }
    colours = [own.colour for own in categories(cover.bands[0].legend, classes["class"])]
    results.table("areas", "Area by class", columns, style="bars", colours=colours)
