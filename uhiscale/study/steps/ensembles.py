"""What the steps of land change share: settings of ensembles, and their maps of cover."""

from pydantic import Field

from uhiscale.config.settings import Length
from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import legend_for
from uhiscale.landchange.ensemble import FEWEST_CELLS, MOST_CELLS, Method, Recipe, Split
from uhiscale.landchange.members import Name
from uhiscale.raster.align import align
from uhiscale.raster.cover import as_cover
from uhiscale.raster.grid import overlap_of
from uhiscale.raster.layer import Layer
from uhiscale.raster.legends import Legend
from uhiscale.study.step import Context, ReadsFiles


def members_field(recipe: Recipe) -> list[Name]:
    return Field(list(recipe.members), min_length=1, description="The models of an ensemble.")  # type: ignore[arg-type]


def consensus_field(recipe: Recipe) -> Method:
    return Field(recipe.consensus, description="How they are blended.")  # type: ignore[arg-type]


def cells_field(recipe: Recipe) -> int:
    meaning = "About this many are drawn with the class, and as many without."
    return Field(recipe.cells, ge=2 * FEWEST_CELLS, le=MOST_CELLS, description=meaning)


class Modelling(ReadsFiles):
    names: dict[int, str] = Field(
        {}, description="Like `{1: built}`. No other code may then occur."
    )
    members: list[Name] = members_field(Recipe())
    consensus: Method = consensus_field(Recipe())
    cells: int = cells_field(Recipe())
    split: Split = Field("blocks", description="What is held out; the paper's is `random`.")
    block: Length | None = Field(
        None, description="Their side. By default 2 km, or less to get 50."
    )
    min_auc: float = Field(0, ge=0, le=1, description="Members that score less are left out.")
    seed: int = Field(0, ge=0, lt=2**32, description="For samples, splits, models and ties.")

    @property
    def recipe(self) -> Recipe:
        settings = {"members", "consensus", "cells", "split", "min_auc", "seed"}
        return Recipe(block_m=self.block, **self.model_dump(include=settings))

    def legend_ahead(self, context: Context, steps: list[str]) -> Legend:
        """The classes of maps that other steps have yet to make."""
        if self.names:
            return legend_for(list(self.names), [context.layer(own) for own in steps], self.names)
        try:
            layers = [context.with_legend(own) for own in steps]
        except UhiscaleError as error:
            raise UhiscaleError(str(error).replace("`classes`", "`names`")) from error
        return legend_for(list({c.code for own in layers for c in own.bands[0].legend}), layers, {})


def cover_of(context: Context, step: str) -> Layer:
    """A step's classes on the study's grid."""
    layer = context.layer(step)
    within = overlap_of(layer.grid, context.grid, step)
    cover = as_cover(layer, step, within if context.is_readable(step) else None)
    return context.clipped(align(cover, context.grid))
