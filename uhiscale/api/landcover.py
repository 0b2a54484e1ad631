"""Segments and land cover of xarray imagery."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox

from uhiscale.api.arguments import (
    Layers,
    Like,
    is_lazy,
    layers_and_grid,
    warn,
)
from uhiscale.api.deferring import deferred, shelf_for
from uhiscale.errors import choose
from uhiscale.landcover.brief import Recipe, brief
from uhiscale.landcover.classification import classify
from uhiscale.landcover.objects import NUMBER, band_weights, feature_tables, filled, numbered
from uhiscale.landcover.segmentation import Fusion, Segmentation
from uhiscale.landcover.segmentation import segment as segment_layer
from uhiscale.learn.model import Model
from uhiscale.raster.arrays import ArrayLayer, to_xarray
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import on_threads
from uhiscale.sources.paths import PathLike, one_path

Imagery = Layers | xr.DataArray | xr.Dataset


class CoverResult(NamedTuple):
    """`rules` are a tree's. The last three are None if nothing could be scored."""

    cover: xr.DataArray
    model: Model | None
    rules: pd.DataFrame | None
    scores: pd.DataFrame | None
    classes: pd.DataFrame | None
    confusion: pd.DataFrame | None


def segment(
    layers: Imagery,
    scale: float = Fusion.scale,
    shape: float = Fusion.shape,
    compactness: float = Fusion.compactness,
    *,
    weights: Mapping[str, float] | None = None,
    like: Like | None = None,
) -> xr.DataArray:
    """Each cell's segment, numbered from 1. `scale` means the same in any units."""
    make, grid, lazy = _segmenter(layers, Fusion(scale, shape, compactness), weights, like)
    return deferred(lambda: numbered(make()), grid, NUMBER, lazy=lazy)


def segment_features(
    layers: Imagery,
    scale: float = Fusion.scale,
    shape: float = Fusion.shape,
    compactness: float = Fusion.compactness,
    *,
    weights: Mapping[str, float] | None = None,
    like: Like | None = None,
) -> pd.DataFrame:
    """A row for each of those segments: each band's mean and deviation, its area and shape."""
    make, _, _ = _segmenter(layers, Fusion(scale, shape, compactness), weights, like)
    with on_threads():
        return pd.concat(map(pd.DataFrame, feature_tables(make()))).set_index("segment")


def classify_cover(
    layers: Imagery,
    training: PathLike | None = None,
    *,
    rules: Mapping[Any, str] | None = None,
    validation: PathLike | None = None,
    names: Mapping[int, str] | None = None,
    by_segment: bool = True,
    scale: float = Fusion.scale,
    shape: float = Fusion.shape,
    compactness: float = Fusion.compactness,
    like: Like | None = None,
    class_field: str | None = None,
    training_layer: str | None = None,
    crs: object = None,
    **settings: Any,
) -> CoverResult:
    """Train, score and map, with the `land-cover` step's settings.

    `model` may also be any scikit-learn classifier, of which a copy is fitted.
    """
    named, grid, lazy = _named(layers, like)
    known = [own.name for own in fields(Recipe)[1:]]
    settings = {choose(name, known, "setting"): own for name, own in settings.items()}
    recipe = Recipe(Fusion(scale, shape, compactness) if by_segment else None, **settings)
    files = (None if path is None else one_path(path) for path in (training, validation))
    reading = {"class_field": class_field, "layer": training_layer, "crs": crs}
    with on_threads():
        own = brief(named, grid, recipe, next(files), next(files), rules, names, **reading)
        made = classify(own, shelf_for(lazy))
    warn(own.warnings)
    held = made.assessment
    tables = made.rules, *((held.scores(), held.by_class(), held.matrix()) if held else [None] * 3)
    frames = (None if table is None else pd.DataFrame(table) for table in tables)
    return CoverResult(to_xarray(made.cover, lazy=lazy), made.model, *frames)


def _named(layers: Imagery, like: Like | None) -> tuple[dict[str, Layer], GeoBox, bool]:
    if isinstance(layers, (xr.DataArray, xr.Dataset)):
        own = ArrayLayer(layers, classes=False).bands
        layers = {own[0].name if len(own) == 1 and not own[0].series else "": layers}
    return *layers_and_grid(layers, like), is_lazy(layers)


def _segmenter(
    layers: Imagery, fusion: Fusion, weights: Mapping[str, float] | None, like: Like | None
) -> tuple[Any, GeoBox, bool]:
    named, grid, lazy = _named(layers, like)
    (stack, each), shelf = band_weights(named, grid, weights or {}), shelf_for(lazy)

    def make() -> Segmentation:
        return segment_layer(filled(stack), fusion, shelf, each)

    return make, grid, lazy
