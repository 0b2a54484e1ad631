"""Ensembles of suitability models, as steps and Python functions take them."""

from typing import Annotated, get_args

from pydantic import Field

from uhiscale.config.settings import Settings
from uhiscale.config.shared import Block, Seed
from uhiscale.landchange.ensemble import FEWEST_CELLS, Method, Recipe, Split
from uhiscale.landchange.members import Name

_Members = Annotated[list[Name], Field(min_length=1, description="The models of an ensemble.")]
_Consensus = Annotated[Method, Field(description="How they are blended.")]
_Cells = Annotated[
    int,
    Field(
        ge=2 * FEWEST_CELLS,
        le=200_000,
        description="About this many are drawn with the class, and as many without.",
    ),
]


class Ensembles(Settings):
    names: dict[int, str] = Field(
        {}, description="Like `{1: built}`. No other code may then occur."
    )
    members: _Members = Field(list(get_args(Name)))
    consensus: _Consensus = "weighted"
    cells: _Cells = 2500
    split: Split = Field("blocks", description="What is held out; the paper's is `random`.")
    block: Block = None
    min_auc: float = Field(0, ge=0, le=1, description="Members that score less are left out.")
    seed: Seed = Field(0, description="For samples, splits, models and ties.")

    @property
    def recipe(self) -> Recipe:
        members = tuple(dict.fromkeys(self.members))
        return Recipe(
            members, self.consensus, self.cells, self.split, self.block, self.min_auc, self.seed
        )


class ForecastEnsembles(Ensembles):
    # One smooth, one boosted and one bagged. The other five add time and no skill.
    members: _Members = Field(["gam", "gbm", "rf"])
    consensus: _Consensus = "mean"
    cells: _Cells = 5000
