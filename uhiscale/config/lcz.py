"""How LCZ classifiers are trained and scored, as steps and Python functions take it."""

from typing import Annotated, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from uhiscale.config.settings import Length, LengthOrNone, Settings
from uhiscale.config.shared import Seed
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.classifier import Recipe, Request
from uhiscale.lcz.experiments import Splits
from uhiscale.lcz.features import Dates, Derivation
from uhiscale.learn.classifiers import MOST_TREES, Classifier, Kind
from uhiscale.learn.evaluation import Protocol

_OWN_DERIVATIONS = {"extra-trees": Derivation(), "cnn": Derivation(neighbourhoods_m=())}
_PAPER_REPEATS = 20
MODELS = ", ".join(f"`{kind}`" for kind in get_args(Kind)) + ", or one with a size, as `knn-10`"


def _known(name: str) -> str:
    Classifier.named(name)
    return name


def _filled(sets: dict[str, list[str]]) -> dict[str, list[str]]:
    if empty := [name for name, own in sets.items() if not own]:
        raise UhiscaleError(f"The set {empty[0]!r} names no layer.")
    return sets


_Names = Annotated[list[str], BeforeValidator(lambda own: [own] if isinstance(own, str) else own)]
LayerSets = Annotated[dict[str, _Names], AfterValidator(_filled)]
ModelName = Annotated[str, AfterValidator(_known)]


class Training(Settings):
    """uhiscale's own classifiers and the Austin study's differ in the defaults left open here."""

    dates: Dates | None = Field(
        None, description="By default a summary, but not for the paper's models."
    )
    neighbourhoods: list[Length] | None = Field(
        None,
        description="Windows for means and deviations: 300 m for extra trees, else none.",
    )
    smoothing: LengthOrNone | None = Field(
        None, description="The window that pools votes, or 0: 300 m for extra trees, else 0."
    )
    trees: int = Field(Classifier.trees, ge=1, le=MOST_TREES, description="In a forest.")
    epochs: int | None = Field(None, ge=1, le=10_000, description="For a network, if not its own.")
    trials: int = Field(0, ge=0, le=10_000, description="Of a search for the layers of an `ann`.")
    cells_per_polygon: int | None = Field(
        None,
        ge=1,
        description="About so many are drawn from each: 40, or 100 for the paper's models.",
    )
    protocols: list[Protocol] = Field(
        ["polygons"], description="How to split. Scores by polygon are always given."
    )
    repeats: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="Of the split: 20; for a map's scores by polygon 10, or 3 with a network.",
    )
    held_out: float = Field(0.3, ge=0, lt=1, description="The share of each class to score on.")
    seed: Seed = Field(0, description="For the sample, the splits and the model.")

    def recipe(self, model: str) -> Recipe:
        kind = Classifier.named(model).kind
        smoothing = 300.0 * (kind == "extra-trees") if self.smoothing is None else self.smoothing
        classifier = Classifier.named(
            model,
            trees=self.trees,
            epochs=self.epochs,
            trials=self.trials,
            # A network of patches has pooled them already.
            smoothing_m=0 if kind.endswith("cnn") else smoothing,
        )
        usual = _OWN_DERIVATIONS.get(kind, Derivation("separate", ()))
        sizes = (
            usual.neighbourhoods_m if self.neighbourhoods is None else tuple(self.neighbourhoods)
        )
        cells = self.cells_per_polygon or (40 if kind in _OWN_DERIVATIONS else 100)
        return Recipe(classifier, Derivation(self.dates or usual.dates, sizes), cells)

    def recipes(self, models: list[str]) -> list[Recipe]:
        return list(dict.fromkeys(map(self.recipe, models)))

    def requests(self, recipe: Recipe) -> list[Request]:
        """For the scores of a map."""
        if self.repeats == 0 or not self.held_out:
            return []
        usual = {"polygons": 3 if recipe.classifier.is_network else 10, "paper": _PAPER_REPEATS}
        return [Request(recipe, own, self.repeats or usual[own]) for own in self.splits().protocols]

    def splits(self) -> Splits:
        """For an experiment."""
        if self.repeats == 0 or not self.held_out:
            raise UhiscaleError("An experiment needs `repeats` and `held_out` above 0.")
        protocols = list(dict.fromkeys(["polygons", *self.protocols]))
        return Splits(protocols, self.repeats or _PAPER_REPEATS)
