"""Heat models on xarray objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from uhiscale.api.arguments import (
    Layers,
    as_list,
    by_name,
    is_lazy,
    named_layers,
    zones_on,
)
from uhiscale.config.documents import validated
from uhiscale.config.heat import Comparing, EditSettings, Fitting
from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.brief import Brief, periods_of
from uhiscale.heat.model import HeatModel, Predicted
from uhiscale.heat.outcomes import change_table, changed_temperature, graded
from uhiscale.learn.model import Model
from uhiscale.raster.arrays import ArrayLayer, to_dataset, to_xarray
from uhiscale.raster.cover import as_cover
from uhiscale.raster.layer import Layer
from uhiscale.sources.temperature import in_celsius


class HeatChange(NamedTuple):
    # `change`, `temperature` and `unfamiliar`; for a forecast also `level`, and `spread` with runs.
    maps: xr.Dataset
    districts: pd.DataFrame
    # For a forecast, the area by level and date.
    levels: pd.DataFrame | None = None


@dataclass(frozen=True)
class HeatResult:
    # `predicted`, `lower`, `upper` and `unfamiliar`.
    maps: xr.Dataset
    model: Model
    scores: pd.DataFrame
    # The share of unseen ground that lies between `lower` and `upper`.
    coverage: float
    importance: pd.DataFrame
    dependence: pd.DataFrame
    _brief: Brief = field(repr=False)
    _is_lazy: bool = field(repr=False)

    def scenario(
        self,
        edits: Mapping[str, Any] | Sequence[Mapping[str, Any]] = (),
        *,
        cover: xr.DataArray | None = None,
        replace: Layers | None = None,
        zones: Any = None,
        zone_field: str | None = None,
    ) -> HeatChange:
        """The effect of edits, of another cover in the same codes, or of other layers by name."""
        change = self._change(cover, replace, edits)
        return self._outcome(
            change, changed_temperature(self._brief.observed, change), zones, zone_field
        )

    def forecast(
        self,
        cover: xr.DataArray,
        year: int,
        *,
        runs: xr.DataArray | None = None,
        levels: str = "normalised",
        zones: Any = None,
        zone_field: str | None = None,
    ) -> HeatChange:
        """For the cover of a later year. `runs` (band, y, x) are other outcomes of that cover."""
        change = self._change(
            cover, {}, (), None if runs is None else ArrayLayer(runs, classes=True)
        )
        future = changed_temperature(self._brief.observed, change, str(year))
        maps, districts, _ = self._outcome(change, future, zones, zone_field)
        made = graded(self._brief.temperatures, future, levels)
        return HeatChange(
            maps.assign(level=to_xarray(made.levels, lazy=self._is_lazy)),
            districts,
            pd.DataFrame(made.areas),
        )

    def compare(
        self,
        repeats: int = 50,
        *,
        trees: int = 500,
        cells: int = 2000,
        protocol: str = "blocks",
        seed: int = 0,
    ) -> pd.DataFrame:
        """The errors of MC-RFR, a plain forest and linear regression, pooled over the repeats."""
        given = {"repeats": repeats, "trees": trees, "cells": cells, "protocols": protocol}
        chosen = validated(Comparing, given | {"seed": seed})
        return pd.DataFrame(chosen.compare(self._brief, chosen.protocols).scores)

    def _change(
        self,
        cover: xr.DataArray | None,
        others: Layers | None,
        edits: Any,
        runs: Layer | None = None,
    ) -> Layer:
        given = [edits] if isinstance(edits, Mapping) else as_list(edits)
        if not all(isinstance(own, Mapping) for own in given):
            raise UhiscaleError("An edit is a dict, like {'add': {'trees': 20}}.")
        placed = [validated(EditSettings, own).on(self._brief.grid, None)[0] for own in given]
        change = self._brief.change(
            HeatModel.from_one(self.model), _cover(cover), named_layers(others), placed, runs
        )
        # In memory it is computed once, for the maps and the tables.
        return change if self._is_lazy else ArrayLayer(to_dataset(change, lazy=False))

    def _outcome(
        self, change: Layer, temperature: Layer, zones: Any, field: str | None
    ) -> HeatChange:
        maps = to_dataset(change, lazy=self._is_lazy).assign(
            temperature=to_xarray(temperature, lazy=self._is_lazy)
        )
        return HeatChange(
            maps,
            pd.DataFrame(change_table(change, zones_on(zones, change, field))).set_index("zone"),
        )


def heat_model(
    temperature: xr.DataArray,
    cover: xr.DataArray | None = None,
    *,
    shares: Layers | None = None,
    layers: Layers | None = None,
    strata: str | None = None,
    units: str | None = None,
    **settings: Any,
) -> HeatResult:
    """Explain temperature by the ground, on its grid. The settings are the `heat-model` step's."""
    chosen, shares, layers = validated(Fitting, settings), by_name(shares), by_name(layers)
    celsius = in_celsius(ArrayLayer(temperature, classes=False), "The temperature", units)
    brief = Brief(
        celsius.grid,
        *periods_of(celsius, chosen.period),
        _cover(cover),
        {name: ArrayLayer(own, classes=False) for name, own in shares.items()},
        named_layers(layers),
        strata and choose(strata, layers, "layer"),
        chosen.names,
        chosen.recipe,
    )
    chosen.recipe.predictors.checked_grid(brief.cover, brief.grid)
    fit, _ = brief.fit()
    lazy = is_lazy(temperature if cover is None else cover, shares, layers)
    maps = to_dataset(Predicted(brief.features, fit.fitted), lazy=lazy)
    importance = pd.DataFrame(fit.importance).set_index("driver")
    return HeatResult(
        maps,
        fit.fitted.as_one(),
        pd.DataFrame(fit.scores),
        fit.coverage,
        importance,
        pd.DataFrame(fit.dependence),
        brief,
        lazy,
    )


def _cover(cover: xr.DataArray | None) -> Layer | None:
    if cover is None:
        return None
    layer = ArrayLayer(cover)
    return as_cover(layer, "The cover", layer.extent)
