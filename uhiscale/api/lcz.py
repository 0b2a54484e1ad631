"""Local Climate Zones on xarray objects."""

import os
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from uhiscale.api.arguments import (
    Layers,
    Like,
    is_lazy,
    layers_and_grid,
    warn,
)
from uhiscale.config.documents import validated
from uhiscale.config.lcz import LayerSets, ModelName, Training
from uhiscale.lcz import assessment, experiments, features
from uhiscale.lcz.classifier import Trainer
from uhiscale.lcz.comparison import cross_tabulate
from uhiscale.lcz.exchange import Recoded
from uhiscale.lcz.filter import Filtered
from uhiscale.lcz.legend import LCZ_BAND, parse_lcz
from uhiscale.lcz.processing import Processing
from uhiscale.lcz.quality import check_areas
from uhiscale.lcz.scores import agreement
from uhiscale.lcz.transfer import Transfer
from uhiscale.learn.classified import classified
from uhiscale.learn.model import Model
from uhiscale.learn.model_file import load_model
from uhiscale.raster.align import align
from uhiscale.raster.arrays import ArrayLayer, to_dataset, to_xarray
from uhiscale.raster.layer import Layer
from uhiscale.sources.paths import PathLike, one_path
from uhiscale.sources.training import read_training


class _Classification(Training):
    model: ModelName


class _Experiment(Training):
    models: list[ModelName] = Field(min_length=1)


class _Comparison(_Experiment):
    sets: LayerSets = {}


_Chosen = TypeVar("_Chosen", bound=Training)


class LczResult(NamedTuple):
    """`maps` holds `lcz` and `confidence`. The scores are None if nothing was held out."""

    maps: xr.Dataset
    model: Model
    # Each polygon with its faults and its `geometry`.
    training_areas: pd.DataFrame
    scores: pd.DataFrame | None
    classes: pd.DataFrame | None
    confusion: pd.DataFrame | None


def lcz_features(
    layers: Layers, like: Like | None = None, *, model: str = "extra-trees", **settings: Any
) -> xr.DataArray:
    """The (band, y, x) stack that `classify_lcz` would derive with the same settings."""
    chosen = validated(_Classification, settings | {"model": model})
    derivation = chosen.recipe(chosen.model).derivation
    return to_xarray(
        features.lcz_features(*layers_and_grid(layers, like), derivation).layer,
        lazy=is_lazy(layers),
    )


def classify_lcz(
    layers: Layers,
    training: PathLike,
    like: Like | None = None,
    *,
    model: str = "extra-trees",
    **settings: Any,
) -> LczResult:
    """Train on polygons, score on held-out ones, and map. The settings are the `lcz` step's."""
    trainer, chosen = _trainer(layers, training, like, _Classification, settings | {"model": model})
    recipe = chosen.recipe(chosen.model)
    fitted, honest, paper = trainer.train(recipe, chosen.requests(recipe))
    warn(trainer.warnings)
    layer = classified(trainer.features(recipe.derivation).layer, fitted, LCZ_BAND)
    columns, shapes = trainer.inspect(recipe)
    maps = to_dataset(layer, lazy=is_lazy(layers))
    areas = pd.DataFrame(columns | {"geometry": shapes})
    if not honest:
        return LczResult(maps, fitted, areas, None, None, None)
    scores = pd.DataFrame(assessment.score_table(honest, paper)).set_index("score")
    confusion = pd.DataFrame(assessment.matrix_table(honest.confusion)).set_index("reference")
    return LczResult(maps, fitted, areas, scores, pd.DataFrame(honest.by_class()), confusion)


def apply_lcz(model: Model | PathLike, layers: Layers, like: Like | None = None) -> xr.Dataset:
    """`lcz` and `confidence` for another year or city, from a model or its `model.npz`."""
    model = load_model(one_path(model)) if isinstance(model, str | os.PathLike) else Model.of(model)
    named, grid = layers_and_grid(layers, like)
    transfer = Transfer.of(model, list(named), grid, _processing(layers))
    return to_dataset(classified(transfer.features(named), model, LCZ_BAND), lazy=is_lazy(layers))


def compare_lcz_models(
    layers: Layers,
    training: PathLike,
    like: Like | None = None,
    *,
    models: str | list[str] = "extra-trees",
    sets: dict[str, list[str]] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The scores of every split, for each model on each named set of layers."""
    settings |= {"models": models, "sets": sets}
    trainer, chosen = _trainer(layers, training, like, _Comparison, settings)
    sets = chosen.sets or {" + ".join(layers): list(layers)}
    entries = experiments.compare(trainer, chosen.recipes(chosen.models), sets, chosen.splits())
    warn(trainer.warnings)
    return pd.DataFrame(experiments.repeat_table(entries))


def lcz_importance(
    layers: Layers,
    training: PathLike,
    like: Like | None = None,
    *,
    models: str | list[str] = "extra-trees",
    **settings: Any,
) -> pd.DataFrame:
    """The fall in macro F1 and AUROC when each layer, and each band on all dates, is shuffled."""
    trainer, chosen = _trainer(layers, training, like, _Experiment, settings | {"models": models})
    rows = experiments.importance(trainer, chosen.recipes(chosen.models), chosen.splits())
    warn(trainer.warnings)
    return pd.DataFrame(rows)


def filter_lcz(lcz: xr.DataArray) -> xr.DataArray:
    """The LCZ Generator's Gaussian filter. Codes 101-107 become 11-17."""
    return to_xarray(Filtered(_recoded(lcz)), lazy=lcz.chunks is not None)


def compare_lcz_maps(first: xr.DataArray, second: xr.DataArray) -> tuple[pd.Series, pd.DataFrame]:
    """OA, OAu, OAbu, OAw and kappa, and the cells by pair of classes, on the first map's grid."""
    own = _recoded(first)
    confusion = cross_tabulate(own, align(_recoded(second), own.grid))
    matrix = pd.DataFrame(assessment.matrix_table(confusion, "first")).set_index("first")
    return pd.Series(agreement(confusion)), matrix


def _recoded(lcz: xr.DataArray) -> Layer:
    return Recoded(ArrayLayer(lcz, classes=True), "The map")


def _processing(layers: Layers) -> Processing:
    return {
        name: set(np.ravel(data["processing"]).tolist())
        for name, data in layers.items()
        if "processing" in data.coords
    }


def _trainer(
    layers: Layers,
    training: PathLike,
    like: Like | None,
    kind: type[_Chosen],
    settings: dict[str, Any],
) -> tuple[Trainer, _Chosen]:
    class_field, layer, crs = (
        settings.pop(own, None) for own in ("class_field", "training_layer", "crs")
    )
    chosen, (named, grid) = validated(kind, settings), layers_and_grid(layers, like)
    areas = read_training(
        one_path(training), grid, parse_lcz, class_field=class_field, layer=layer, crs=crs
    )
    processing, warned = _processing(layers), check_areas(areas)
    return Trainer(named, grid, areas, chosen.held_out, chosen.seed, processing, warned), chosen
