"""A saved LCZ model on another year or city."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.features import Derivation, lcz_features
from uhiscale.lcz.processing import Processing, require_as_trained
from uhiscale.learn.model import Model
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.wording import quoted

_CELL_TOLERANCE = 0.2


@dataclass(frozen=True)
class Transfer:
    model: Model
    grid: GeoBox
    # Each of the model's layers, and the one that stands for it.
    pairs: dict[str, str]

    @classmethod
    def of(cls, model: Model, names: list[str], grid: GeoBox, processing: Processing) -> "Transfer":
        """Layers are paired by name, and those that are left by their order."""
        if model.recipe.get("subject") != "lcz":
            raise UhiscaleError(
                "The model is not one of Local Climate Zones that uhiscale trained."
            )
        wanted, trained, cell = model.recipe["layers"], model.recipe["cell_m"], cell_size(grid)[1]
        if len(names) != len(wanted):
            raise UhiscaleError(
                f"The model takes the layers {quoted(wanted)}, but was given {quoted(names)}."
            )
        if not math.isclose(cell, trained, rel_tol=_CELL_TOLERANCE):
            raise UhiscaleError(
                f"The model was trained on cells of {trained:g} m, and these are {cell:g} m. "
                f"Set the `resolution` to {trained:g}."
            )
        others = (name for name in names if name not in wanted)
        pairs = {own: own if own in names else next(others) for own in wanted}
        for own, levels in model.recipe["processing"].items():
            require_as_trained(pairs[own], processing.get(pairs[own], ()), levels)
        return cls(model, grid, pairs)

    def features(self, layers: Mapping[str, Layer], *, names_only: bool = False) -> Layer:
        recipe, needed = self.model.recipe, self.model.layers or ()
        derivation = Derivation(recipe["dates"], tuple(recipe["neighbourhoods_m"]))
        renamed = {own: layers[given] for own, given in self.pairs.items()}
        derived = lcz_features(
            renamed, self.grid, derivation, recipe["offsets"], names_only=names_only
        ).layer
        places = {band.name: index for index, band in enumerate(derived.bands)}
        if lacking := [name for name in needed if name not in places]:
            raise UhiscaleError(
                f"The model needs {quoted(lacking)}, which these layers lack. "
                + self._remedy(lacking)
            )
        return derived.select([places[name] for name in needed])

    def _remedy(self, lacking: list[str]) -> str:
        if self.model.recipe["dates"] == "separate":
            return (
                "A model of separate dates takes only the scenes that it was trained on. "
                "Train one with `dates: summary`."
            )
        if all(" spread" in name for name in lacking):
            return "A spread takes two dates or more. Add a scene, or train on a single date."
        pairs = ", ".join(f"{given!r} as {own!r}" for own, given in self.pairs.items())
        return f"It took {pairs}. For two sensors, train on the `bands` that both have."
