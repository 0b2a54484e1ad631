"""Mobile transects as pandas tables. Keyword settings are those of the `transect` step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from uhiscale.api.arguments import (
    Layers,
    Like,
    as_a_step_gives_it,
    as_list,
    grid_like,
    named_layers,
    warn,
)
from uhiscale.config.documents import validated
from uhiscale.config.transect import SegmentSettings, TrackSettings, TransectSettings
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.arrays import ArrayLayer, to_dataset
from uhiscale.raster.cover import as_cover
from uhiscale.raster.grid import Points, overlap_of
from uhiscale.raster.layer import Layer
from uhiscale.report.explorer.page import write_explorer
from uhiscale.sources.headings import QUANTITIES, role_of
from uhiscale.sources.inputs import is_vector_file
from uhiscale.sources.paths import PathLike, expand, one_path
from uhiscale.sources.rasters import open_source
from uhiscale.sources.vectors import VectorFile
from uhiscale.transect import relations
from uhiscale.transect.campaign import CellMeans
from uhiscale.transect.cover import (
    Cover,
    PolygonCover,
    RasterCover,
    route_grid,
    some_of,
    with_lcz_names,
)
from uhiscale.transect.sampling import check_reach, sample_areas
from uhiscale.transect.segments import Segments, segment
from uhiscale.transect.source_areas import RoundArea, SourceArea
from uhiscale.transect.survey import COVER, Survey, kind_of, require_on, sampled
from uhiscale.transect.tracks import Track

Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class TransectResult:
    """The tables that the step writes under the same names."""

    points: pd.DataFrame
    flagged: pd.DataFrame
    runs: pd.DataFrame
    cooling: pd.DataFrame
    by_class: pd.DataFrame
    correlations: pd.DataFrame
    clusters: pd.DataFrame
    summary: list[str]
    survey: Survey = field(repr=False)

    def on_grid(self, like: Like) -> xr.Dataset:
        """Each variable's mean over the points in each cell."""
        return to_dataset(CellMeans(self.survey.campaign, grid_like(like)))

    def write_explorer(self, path: PathLike) -> None:
        write_explorer(self.survey, Path(path))


def read_track(tracks: Paths, loggers: Paths = (), **settings: Any) -> pd.DataFrame:
    """Every fix with its readings, as measured. `flag` is "" for those that count."""
    track = validated(TrackSettings, {"loggers": expand(loggers), **settings}).read(expand(tracks))
    warn(track.notes)
    return _frame(track, track.columns() | {"flag": track.flags})


def analyse_transect(
    tracks: Paths,
    cover: xr.DataArray | PathLike,
    layers: Layers | None = None,
    *,
    cover_field: str | None = None,
    cover_layer: str | None = None,
    **settings: Any,
) -> TransectResult:
    """All that the step does. `cover` is an array, or a file of a raster or of polygons."""
    chosen = validated(TransectSettings, settings)
    campaign = chosen.campaign(expand(tracks))
    warn(campaign.warnings())
    own = _cover(cover, campaign.points.places, cover_field, cover_layer, chosen.crs)
    survey = chosen.request(campaign, own, named_layers(layers)).survey()
    flagged = campaign.track[campaign.track.flags != ""]
    tables = (
        relations.runs,
        relations.cooling,
        relations.by_class,
        relations.correlations,
        relations.clusters,
    )
    runs, cooling, by_class, correlations, clusters = (
        pd.DataFrame(make(survey)) for make in tables
    )
    return TransectResult(
        _frame(campaign.points, survey.columns()),
        _frame(flagged, {"flag": flagged.flags, **flagged.columns()}),
        runs,
        cooling,
        by_class,
        correlations,
        clusters,
        list(campaign.sentences()),
        survey,
    )


def cover_fractions(
    points: pd.DataFrame,
    cover: xr.DataArray | PathLike,
    area: SourceArea | None = None,
    wind_direction: Any = None,
    *,
    cover_field: str | None = None,
    cover_layer: str | None = None,
    crs: object = None,
) -> pd.DataFrame:
    """The largest class, the share that is known, and each class's share of that, at each point.

    `points` has a `longitude` and a `latitude`; flagged ones get no result. The wind's direction
    is in degrees, for all points or for each. Where it is NaN, the area is `RoundArea()`.
    """
    area, (usable, places) = area or RoundArea(), _places(points)
    layer = _cover(cover, places, cover_field, cover_layer, crs).layer(places, area)
    return _sample(points, usable, places, COVER, layer, area, wind_direction)


def sample_source_areas(
    points: pd.DataFrame,
    layer: xr.DataArray | xr.Dataset,
    area: SourceArea | None = None,
    wind_direction: Any = None,
) -> pd.DataFrame:
    """Like `cover_fractions` for any layer: a quantity gives its weighted mean."""
    name, own = (
        str(getattr(layer, "name", None) or "layer"),
        with_lcz_names(as_a_step_gives_it(layer)),
    )
    return _sample(points, *_places(points), name, own, area or RoundArea(), wind_direction)


def segment_transect(
    points: pd.DataFrame,
    variables: Sequence[str],
    kinds: Mapping[str, str] | None = None,
    **settings: Any,
) -> Segments:
    """A self-organising map of some columns, by `nodes`, `epochs` and `seed`.

    Variables of one kind are normalised together. By default, temperatures are of one kind.
    """
    names = [choose(name, map(str, points.columns), "column") for name in as_list(variables)]
    usable = points["flag"] == "" if "flag" in points else np.ones(len(points), bool)
    values = {name: np.where(usable, points[name].to_numpy(float), np.nan) for name in names}
    own_kinds = [(kinds or {}).get(name) or _kind(name) for name in names]
    return segment(
        values, own_kinds, validated(SegmentSettings, {"clusters": 1, **settings}).map_settings
    )


def _kind(column: str) -> str:
    return kind_of(role) if (role := role_of(column)) in QUANTITIES else column


def _frame(track: Track, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    milliseconds = np.round(track.seconds * 1000)
    frame["time"] = (
        pd.to_datetime(milliseconds, unit="ms", utc=track.is_utc)
        if track.has_dates
        else pd.to_timedelta(milliseconds, unit="ms")
    )
    frame.attrs["units"] = {name: own.unit for name, own in track.variables.items()}
    return frame


def _places(points: pd.DataFrame) -> tuple[np.ndarray, Points]:
    """Which points count, and where they are."""
    names = (choose(name, map(str, points.columns), "column") for name in ("longitude", "latitude"))
    longitudes, latitudes = (points[name].to_numpy(float) for name in names)
    usable = (np.abs(longitudes) <= 180) & (np.abs(latitudes) <= 90)
    if "flag" in points:
        usable &= (points["flag"].fillna("") == "").to_numpy()
    if not usable.any():
        raise UhiscaleError("No point has a longitude and a latitude in degrees, and no flag.")
    return usable, (longitudes[usable], latitudes[usable])


def _cover(
    cover: xr.DataArray | PathLike,
    places: Points,
    field: str | None,
    layer: str | None,
    crs: object,
) -> Cover:
    if isinstance(cover, xr.DataArray):
        classes: Layer = ArrayLayer(cover)
    elif is_vector_file(path := one_path(cover)):
        return PolygonCover(VectorFile(path, layer, crs, "`cover_layer`"), field)
    else:
        classes = open_source(path, crs=crs).layer(route_grid(some_of(places)))
    within = overlap_of(classes.grid, route_grid(some_of(places)), COVER)
    return RasterCover(as_cover(classes, COVER, within))


def _sample(
    points: pd.DataFrame,
    usable: np.ndarray,
    places: Points,
    name: str,
    layer: Layer,
    area: SourceArea,
    wind_direction: Any,
) -> pd.DataFrame:
    if area.follows_wind and wind_direction is None:
        raise UhiscaleError("This source area lies upwind, so it needs a `wind_direction`.")
    if np.ndim(wind_direction) and len(wind_direction) != len(points):
        raise UhiscaleError(f"There are {len(wind_direction)} directions for {len(points)} points.")
    require_on(layer, places, name)
    check_reach(layer.grid, places, area, name)
    directions = np.broadcast_to(np.asarray(wind_direction, float), len(points))[usable]
    found = sampled(name, layer, sample_areas(layer, places, area, directions))
    columns = {key: values for own in found for key, values in own.columns().items()}
    frame = pd.DataFrame(columns, np.flatnonzero(usable), copy=False)
    return (frame if usable.all() else frame.reindex(range(len(points)))).set_axis(points.index)
