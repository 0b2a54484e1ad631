"""Suitability, forecasts and their validation, for xarray land cover."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox

from uhiscale.api.arguments import (
    Layers,
    as_list,
    is_lazy,
    named_layers,
    one_plane,
    warn,
    zones_on,
)
from uhiscale.api.deferring import deferred, shelf_for
from uhiscale.config.documents import validated
from uhiscale.config.landchange import Ensembles, ForecastEnsembles
from uhiscale.errors import UhiscaleError
from uhiscale.landchange import automaton, validation
from uhiscale.landchange.allocation import Rule
from uhiscale.landchange.covers import cross
from uhiscale.landchange.demand import stated_demand
from uhiscale.landchange.demand_table import HEADINGS, Wanted, demand_in, in_cells, read_demand
from uhiscale.landchange.drivers import Drivers
from uhiscale.landchange.forecast import Options, by_class, forecast
from uhiscale.landchange.markov import rescaled, transition_matrix
from uhiscale.landchange.outlook import checked_legend, look_ahead, split_dates
from uhiscale.landchange.protection import Protected, masks_of
from uhiscale.landchange.simulation import ChangeProbability
from uhiscale.landchange.suitability import checked_zones, fit_suitability, targets_in
from uhiscale.raster.align import align
from uhiscale.raster.arrays import ArrayLayer, attributes_of, coordinates_of, data_of, to_xarray
from uhiscale.raster.grid import cell_m2, metres, overlap_of
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.legends import called, codes_of, cover_band, place_of
from uhiscale.raster.tasks import on_threads
from uhiscale.sources.paths import one_path
from uhiscale.sources.tables import parse_table, plain

Covers = Mapping[int, xr.DataArray]


class SuitabilityResult(NamedTuple):
    """The maps have a `class` dimension. `contrast` is the best model less the worst."""

    maps: xr.DataArray
    contrast: xr.DataArray | None
    scores: pd.DataFrame
    importance: pd.DataFrame
    histograms: pd.DataFrame


class ForecastResult(NamedTuple):
    """What was not asked for or not learnt is None."""

    # In the year forecast, and in any year on the way.
    cover: xr.DataArray
    in_year: Callable[[int], xr.DataArray]
    # Of change, over the runs, and each run's map along `run`.
    probability: xr.DataArray | None
    runs: xr.DataArray | None
    suitability: xr.DataArray | None
    areas: pd.DataFrame
    scores: pd.DataFrame | None
    importance: pd.DataFrame | None
    validation: pd.DataFrame | None


def transitions(
    before: xr.DataArray, after: xr.DataArray, intervals: float | None = None
) -> pd.DataFrame:
    """Cells from each class (rows) to each, or their probabilities over so many `intervals`."""
    crossing = cross(_covers([after, before])[::-1])
    codes = codes_of(checked_legend(crossing, 2, {}))
    table = crossing.table((0, 1), codes, codes)
    if intervals is not None:
        if not 0 <= intervals < math.inf:
            raise UhiscaleError(f"`intervals` must be 0 or more, not {intervals}.")
        table = rescaled(transition_matrix(table), intervals)
    return pd.DataFrame(table, pd.Index(codes, name="from"), pd.Index(codes, name="to"))


def suitability(
    cover: xr.DataArray,
    drivers: Layers,
    classes: Any = None,
    *,
    before: xr.DataArray | None = None,
    sources: Any = None,
    zones: Any = None,
    zone_field: str | None = None,
    **settings: Any,
) -> SuitabilityResult:
    """Where `classes` are in `cover` or, with `before`, where they gained from `sources`.

    The other settings are the `suitability` step's.
    """
    chosen = validated(Ensembles, settings)
    layers = _covers([cover] if before is None else [cover, before])[::-1]
    crossing, grid = cross(layers), layers[0].grid
    legend = checked_legend(crossing, len(layers), chosen.names)
    wanted, origins = ([place_of(own, legend) for own in as_list(w)] for w in (classes, sources))
    targets = targets_in(crossing, legend, wanted, origins)
    if not (named := _drivers(drivers, grid)):
        raise UhiscaleError("Suitability needs at least one driver.")
    seen = Drivers.of(named, grid)
    areas = zones_on(zones, layers[-1], zone_field)
    models = fit_suitability(
        seen, layers[0], layers[-1], targets, chosen.recipe, areas and checked_zones(areas)
    )
    warn(models.warnings())
    lazy, contrast = is_lazy(cover, before, drivers), models.contrast(seen, layers[0])
    scored = [e.target.category.code for e in models.regional if e.fitted.assessment]
    return SuitabilityResult(
        _along("class", [own.category.code for own in targets], models.map(seen, layers[0]), lazy),
        _along("class", scored, contrast, lazy) if contrast else None,
        *map(pd.DataFrame, (models.scores(), models.importance(), models.histograms())),
    )


def land_change(
    covers: Covers,
    to: int,
    drivers: Layers | None = None,
    *,
    suitability: Any = None,
    demand: Any = None,
    demand_units: str = "km2",
    protected: Any = None,
    protected_codes: Any = None,
    forbidden: str | Sequence[str] = (),
    learn: str | None = None,
    neighbourhoods: Sequence[float | str] = (),
    new_patches: float | None = None,
    update_every: int | None = None,
    runs: int = 0,
    randomness: float = Options.randomness,
    **settings: Any,
) -> ForecastResult:
    """The cover in the year `to`, from maps by year. The settings are the `land-change` step's.

    A map of that year is only used to validate. Models are fitted and the automaton is run at
    once; maps of lazy inputs are then read lazily.
    """
    if not isinstance(covers, Mapping) or not all(str(year).isdigit() for year in [*covers, to]):
        raise UhiscaleError("Give the maps by whole year, as in {2010: early, 2017: late}.")
    to, arrays = int(to), {int(year): own for year, own in covers.items()}
    split_dates(arrays, to, demand is not None)
    # The latest map before the forecast gives the grid.
    order = sorted(arrays, key=lambda year: (year >= to, -year))
    layers = dict(zip(order, _covers([arrays[year] for year in order]), strict=True))
    sizes, lazy = (
        list(map(metres, as_list(neighbourhoods))),
        is_lazy(arrays, drivers, suitability),
    )
    chosen, shelf = validated(ForecastEnsembles, settings), shelf_for(lazy)
    options = Options(chosen.recipe, learn, sizes, new_patches, update_every, runs, randomness)
    with on_threads():
        start = layers[order[0]]
        wanted = None if demand is None else _wanted(demand, demand_units, start.grid)
        held = _protected(protected, protected_codes, start)
        outlook = look_ahead(layers, to, wanted, as_list(forbidden), held, chosen.names)
        if to in layers:
            checked_legend(cross([layers[to]]), 1, chosen.names)
        named = _drivers(drivers, start.grid)
        made = forecast(outlook, named, options, shelf, _suitability(suitability))
        scored = made.validate(layers[to], shelf) if to in layers else None
    warn(outlook.warnings + (made.models.warnings() if made.models else []))
    warn(scored.warnings if scored else [])
    ends = [own.cover() for own in made.runs]
    gaining = [outlook.land.legend[place].code for place in made.outlook.demand.gaining]
    return ForecastResult(
        to_xarray(made.simulation.cover(), lazy=lazy),
        lambda year: to_xarray(made.simulation.cover(year), lazy=lazy),
        to_xarray(ChangeProbability(made.runs).select([0]), lazy=lazy) if runs else None,
        _along("run", range(1, runs + 1), Stack(ends), lazy) if runs else None,
        _along("class", gaining, made.suitability, lazy) if made.suitability else None,
        pd.DataFrame(made.outlook.areas()).set_index("class"),
        made.models and pd.DataFrame(made.models.scores()),
        made.models and pd.DataFrame(made.models.importance()),
        scored and _validation_frame(scored),
    )


def simulate(
    cover: xr.DataArray,
    suitability: Any,
    flows: pd.DataFrame,
    steps: int = 1,
    *,
    protected: Any = None,
    new_patches: float = Rule.new_patches,
    randomness: float = 0.0,
    seed: int = 0,
) -> xr.DataArray:
    """The automaton alone: move `flows` cells from each class (rows) to each, in some `steps`.

    `suitability` gives an array for each class that gains, by code or along a `class` dimension.
    None is the same everywhere.
    """
    [layer], rule = _covers([cover]), Rule(new_patches, randomness, seed)
    if not all(str(code).removeprefix("-").isdigit() for own in flows.axes for code in own):
        raise UhiscaleError("The rows and columns of `flows` are labelled by the classes' codes.")
    rows, columns = (list(map(int, own)) for own in flows.axes)
    demand = stated_demand(flows.to_numpy(float), rows, columns, steps)
    given, lazy = (
        by_class(_suitability(suitability) or {}, demand.legend),
        is_lazy(cover, suitability),
    )
    stack = None
    if suitability is not None and demand.gaining:
        if lacking := [place for place in demand.gaining if place not in given]:
            raise UhiscaleError(f"There is no suitability for {called(demand.legend[lacking[0]])}.")
        stack = Stack([align(given[place], layer.grid) for place in demand.gaining])
    held, shelf = _protected(protected, None, layer), shelf_for(lazy)
    has_all = set(codes_of(demand.legend)) <= set(codes_of(layer.bands[0].legend))
    return deferred(
        lambda: automaton.simulate(layer, stack, demand, rule, shelf, held).cover(),
        layer.grid,
        layer.bands[0].renamed("cover") if has_all else cover_band("cover", ()),
        lazy=lazy,
    )


def validate_change(
    start: xr.DataArray,
    observed: xr.DataArray,
    simulated: xr.DataArray,
    years: int = validation.USUAL_YEARS,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """The figure of merit and its parts by rule and resolution, and the two disagreements."""
    shelf = shelf_for(is_lazy(start, observed, simulated))
    with on_threads():
        first, second, third = _covers([start, observed, simulated])
        scored = validation.validate(first, second, third, shelf, years, seed=seed)
    warn(scored.warnings)
    return _validation_frame(scored)


def _validation_frame(scored: validation.Validation) -> pd.DataFrame:
    fine = pd.DataFrame(scored.table()).assign(factor=1).set_index(["factor", "rule"])
    table = pd.DataFrame(scored.by_resolution()).set_index(["factor", "rule"])
    return table.join(fine.filter(like="disagreement")).sort_values("factor", kind="stable")


def _covers(arrays: Sequence[xr.DataArray]) -> list[Layer]:
    """On the grid of the first."""
    layers = [one_plane(own, "A map of cover", classes=True) for own in arrays]
    for own in layers:
        overlap_of(own.grid, layers[0].grid, own.bands[0].name)
    return [align(own, layers[0].grid) for own in layers]


def _drivers(drivers: Layers | None, grid: GeoBox) -> dict[str, Layer]:
    layers = named_layers(drivers, "drivers")
    for name, own in layers.items():
        overlap_of(own.grid, grid, name)
    return layers


def _suitability(given: Any) -> dict[Any, Layer] | None:
    if isinstance(given, xr.DataArray):
        if "class" not in given.dims:
            raise UhiscaleError("Say which class the suitability is for, as in {2: suitability}.")
        given = {code: given.sel({"class": code}) for code in given["class"].values}
    return given and {word: ArrayLayer(own, classes=False) for word, own in given.items()}


def _wanted(demand: Any, units: str, grid: GeoBox) -> Wanted:

    if isinstance(demand, pd.DataFrame):
        if {plain(str(own)) for own in (demand.index.name, *demand)}.isdisjoint(HEADINGS):
            demand = demand.rename_axis("year")
        table = parse_table(demand.to_csv(sep="\t"), "The demand", HEADINGS)
        return demand_in(table, units, cell_m2(grid))
    if not isinstance(demand, Mapping):
        return read_demand(one_path(demand), units, cell_m2(grid))
    if not all(str(year).isdigit() and isinstance(own, Mapping) for year, own in demand.items()):
        raise UhiscaleError("Give the demand by year and then by class, as in {2030: {1: 17.5}}.")
    return in_cells({int(year): own for year, own in demand.items()}, units, cell_m2(grid))


def _protected(areas: Any, codes: Any, cover: Layer) -> Layer | None:
    zones = zones_on(areas, cover, None)
    return Protected(masks_of(zones, as_list(codes))) if zones else None


def _along(dimension: str, labels: Sequence[int], layer: Layer, lazy: bool) -> xr.DataArray:
    coordinates = {**coordinates_of(layer.grid), dimension: list(labels)}
    data, attributes = data_of(layer, lazy=lazy), attributes_of(layer.bands[0])
    name = "cover" if layer.bands[0].holds_classes else "suitability"
    return xr.DataArray(data, coordinates, (dimension, "y", "x"), name, attributes)
