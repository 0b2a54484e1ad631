"""The maps of cover that the steps of land change read, and what a forecast offers."""

from collections.abc import Mapping
from typing import NamedTuple

from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import legend_for
from uhiscale.raster.align import align
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import Legend
from uhiscale.study.step import Context


def cover_of(context: Context, step: str) -> Layer:
    """A step's classes on the study's grid."""
    return context.clipped(align(context.cover(step), context.grid))


def legend_ahead(context: Context, steps: list[str], names: Mapping[int, str]) -> Legend:
    """The classes of maps that other steps have yet to make."""
    if names:
        return legend_for(list(names), [context.layer(own) for own in steps], names)
    try:
        layers = [context.with_legend(own) for own in steps]
    except UhiscaleError as error:
        raise UhiscaleError(str(error).replace("`classes`", "`names`")) from error
    return legend_for(list({c.code for own in layers for c in own.bands[0].legend}), layers, {})


class Course(NamedTuple):
    """What later steps know of a forecast of land cover."""

    start_step: str
    start_year: int
    year: int
    # The final cover of each seed.
    runs: Layer | None
