"""What a classification is to do, read and checked before any work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.landcover.labels import Classes
from uhiscale.landcover.objects import band_weights, feature_bands
from uhiscale.landcover.rules import Rule
from uhiscale.landcover.segmentation import Fusion
from uhiscale.learn.classifiers import Classifier
from uhiscale.learn.splits import overlapping_pairs
from uhiscale.raster.colours import coloured
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.legends import Legend, cover_band
from uhiscale.sources.training import TrainingAreas

CART = "cart"


@dataclass(frozen=True)
class Recipe:
    # None classifies each cell.
    fusion: Fusion | None = field(default_factory=Fusion)
    weights: Mapping[str, float] = field(default_factory=dict)
    # A name, or a scikit-learn classifier.
    model: Any = CART
    leaves: int = 24
    cells_per_polygon: int = 100
    held_out: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.is_cart or hasattr(self.model, "fit"):
            return
        try:
            takes_patches = Classifier.named(str(self.model)).takes_patches
        except UhiscaleError as error:
            raise UhiscaleError(f"{error} Land cover also takes {CART}.") from error
        if takes_patches:
            raise UhiscaleError(f"{self.model} reads patches, and serves only the `lcz` step.")

    @property
    def is_cart(self) -> bool:
        return str(self.model).strip().lower() == CART


class Brief(NamedTuple):
    """Everything that a classification needs, read and checked. Areas are labelled by code."""

    layer: Layer
    weights: list[float]
    features: list[Band]
    legend: Legend
    training: TrainingAreas | None
    validation: TrainingAreas | None
    rules: list[Rule]
    recipe: Recipe
    warnings: list[str]

    @property
    def band(self) -> Band:
        return cover_band("cover", self.legend)


def brief(
    layers: Mapping[str, Layer],
    grid: GeoBox,
    recipe: Recipe,
    training: Path | None = None,
    validation: Path | None = None,
    rules: Mapping[Any, str] | None = None,
    names: Mapping[int, str] | None = None,
    **reading: Any,
) -> Brief:
    if not (training or rules):
        raise UhiscaleError("Land cover needs `training` samples, `rules`, or both.")
    layer, weights = band_weights(layers, grid, recipe.weights)
    features = feature_bands(layer.bands) if recipe.fusion else list(layer.bands)
    classes = Classes(names)
    taught = training and classes.read(training, grid, **reading)
    tested = validation and classes.read(validation, grid, **{**reading, "layer": None})
    ruled = {str(word): classes.parse(str(word)) for word in rules or {}}
    if unknown := [word for word, label in ruled.items() if not label]:
        raise UhiscaleError(f"There is a rule for {unknown[0]!r}, which is not among the `names`.")
    areas = [own for own in (taught, tested) if own]
    used = [*(label for own in areas for label in own.labels), *filter(None, ruled.values())]
    categories = classes.categories(used)
    for own in areas:
        own.labels = np.array([categories[label].code for label in own.labels])
    parsed = [
        Rule.of(categories[ruled[str(word)] or 0].code, text, [band.name for band in features])
        for word, text in (rules or {}).items()
    ]
    if any(rule.formula is None for rule in parsed[: None if taught else -1]):
        raise UhiscaleError(
            "`otherwise` takes all that is left, so no rule or model can follow it."
        )
    if taught and len(set(taught.labels)) < 2:
        raise UhiscaleError(f"Training needs two classes or more; {training} has one on the grid.")
    warnings = [note for own in areas for note in own.warnings]
    if taught and not names and (zeros := np.sum(taught.labels == 0)):
        warnings.append(
            f"{zeros:,} samples of {taught.files[0].name} have the class 0, which is mapped like "
            "any other. If it marks background, list the real classes in `names`."
        )
    if taught and tested:
        tested, notes = _apart(tested, taught)
        warnings += notes
    if tested:
        mapped = {*(taught.labels if taught else ()), *(rule.code for rule in parsed)}
        warnings += [
            f"{tested.files[0].name} has the class {own.name!r}, which nothing teaches or rules."
            for own in categories.values()
            if own.code in tested.labels and own.code not in mapped
        ]
    legend = coloured(sorted(categories.values()))
    return Brief(
        layer, weights, features, legend, taught or None, tested or None, parsed, recipe, warnings
    )


def _apart(tested: TrainingAreas, taught: TrainingAreas) -> tuple[TrainingAreas, list[str]]:
    overlapping, _ = overlapping_pairs(tested.polygons, taught.polygons)
    kept = ~np.isin(np.arange(len(tested.labels)), overlapping)
    if not kept.any():
        raise UhiscaleError(
            f"Every sample of {tested.files[0]} overlaps the training samples, so none is "
            "independent. Leave out `validation` to score on held-out ones."
        )
    note = f"{np.sum(~kept):,} validation samples overlap training samples, and are not scored."
    own = replace(tested, polygons=tested.polygons[kept], labels=tested.labels[kept])
    return own, [note] * bool((~kept).any())
