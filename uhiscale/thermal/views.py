"""Scenes and ready rasters as views: each one's surface temperature on a grid, and its record."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.align import align
from uhiscale.raster.files import RasterFile
from uhiscale.raster.grid import WGS84, rim, shared_window, transformed
from uhiscale.raster.layer import Band, Layer, Mosaic, Stack
from uhiscale.raster.tasks import map_on_threads
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.sources.calendar import day_in_name
from uhiscale.sources.landsat.calibration import Calibration
from uhiscale.sources.landsat.scene import UNCALIBRATED, Scene
from uhiscale.sources.landsat.stack import MaskedCells, SceneLayer, acquisition
from uhiscale.sources.temperature import CELSIUS, COLDEST, Celsius, in_celsius, temperature_scale
from uhiscale.tables import Table
from uhiscale.thermal import vapour
from uhiscale.thermal.choice import Overpass, choose_retrieval
from uhiscale.thermal.emissivity import CHANNELS
from uhiscale.thermal.options import Options
from uhiscale.thermal.retrieval import Record, Retrieved, Uncertain
from uhiscale.thermal.weather import local_day
from uhiscale.wording import listed

_LEVEL_1_METHODS = ("split-window", "mono-window", "single-channel")


class View(NamedTuple):
    name: str
    day: date | None
    sensor: str
    # One band in °C.
    layer: Layer
    record: Record
    cautions: Sequence[str] = ()
    # 1 where an uncertainty limit masks a clear cell.
    uncertain: Layer | None = None
    # Under which a weather table has it.
    row_day: date | None = None
    # 1 where its quality band masks the ground.
    masked: Layer | None = None

    @property
    def label(self) -> str:
        return self.day.isoformat() if self.day else self.name


def scene_views(
    scenes: Sequence[Scene],
    grid: GeoBox,
    options: Options,
    mask: Sequence[str],
    emissivity: Layer | None = None,
    units: str | None = None,
    *,
    skip_unusable: bool = False,
) -> tuple[list[View], list[str]]:
    """The views, and why any scene was left out. One with no clear cell on the grid always is."""
    scenes = _best_products(scenes, options)

    def attempt(scene: Scene) -> View | str:
        try:
            return _view(scene, grid, options, mask, emissivity, units)
        except UhiscaleError as error:
            if skip_unusable:
                return str(error)
            hint = " To go on without such scenes, set `skip_unusable` (--skip-unusable)."
            raise UhiscaleError(f"{error}{hint * (len(scenes) > 1)}") from error

    found = map_on_threads(attempt, scenes)
    return [v for v in found if isinstance(v, View)], [v for v in found if isinstance(v, str)]


def raster_views(
    layer: Layer, name: str, grid: GeoBox, options: Options, units: str | None, *, readable: bool
) -> list[View]:
    """A view for each band, dated by its own name or its file's. Each must hold temperature."""
    file = layer.layers[0] if isinstance(layer, Stack) else layer
    stem = Path(file.path).stem if isinstance(file, RasterFile) else name
    views, is_alone = [], len(layer.bands) == 1
    for index, band in enumerate(layer.bands):
        label = stem if is_alone and not day_in_name(band.name) else band.name
        day = day_in_name(label)
        overpass = Overpass(label, None, day, None, ["thermal"], "ready")
        retrieval = choose_retrieval(overpass, options, lambda: None)
        called = name if is_alone else f"The band {band.name!r} of {name}"
        own = align(in_celsius(layer.select([index]), called, units, readable=readable), grid)
        views.append(View(label, day, "", own, retrieval.record, retrieval.cautions, None, day))
    return views


def require_views(views: Sequence[View], left_out: Sequence[str], options: Options) -> None:
    if not views:
        others = f" Nor can {len(left_out) - 1} more be used." * (len(left_out) > 1)
        raise UhiscaleError(f"No scene gives a temperature. {left_out[0]}{others}")
    if options.by_day and not any(view.row_day in options.by_day for view in views):
        days = listed_days([str(view.row_day or view.name) for view in views])
        hint = " These are local days. If the table's are UTC's, head them `date (UTC)`."
        raise UhiscaleError(
            f"The weather table runs from {min(options.by_day)} to {max(options.by_day)}, and has "
            f"no row for any scene's day: {days}."
            + hint
            * any(view.row_day != view.day for view in views)
        )


def daily(views: Sequence[View]) -> tuple[Layer, list[date | None]]:
    """A band for each day, in order. Where a day's scenes overlap, a cell counts once."""
    by_day = defaultdict(list)
    # The latest processing comes first.
    for number, view in enumerate(sorted(views, key=lambda view: view.name, reverse=True)):
        by_day[view.label, 0 if view.day else number].append(view)
    days = [by_day[key] for key in sorted(by_day)]
    bands = [
        Band(f"temperature {own[0].label}", CELSIUS, series="temperature", period=own[0].label)
        for own in days
    ]
    stack = Stack([Mosaic([view.layer for view in own]) for own in days], bands)
    return stack, [own[0].day for own in days]


def records(views: Sequence[View]) -> Table:
    """A table of how each view was made, without the columns that none has a value for."""
    table: Table = {
        "day": [view.label if view.day else "" for view in views],
        "name": [view.name for view in views],
        "sensor": [view.sensor for view in views],
        **{name: [getattr(view.record, name) for view in views] for name in Record._fields},
    }
    return {name: own for name, own in table.items() if any(v != "" and v == v for v in own)}


def cautions(views: Sequence[View]) -> list[str]:
    """One sentence for each doubt, naming the days that it concerns."""
    days = defaultdict(list)
    for view in views:
        for caution in dict.fromkeys(view.cautions):
            days[caution].append(view.label)
    return [f"For {listed_days(own)}, {caution}." for caution, own in days.items()]


def latitude_of(grid: GeoBox) -> float:
    return float(np.mean(transformed(rim(grid), grid.crs, WGS84)[1]))


def listed_days(labels: Sequence[str]) -> str:
    return listed(sorted(set(labels)), 4)


def _best_products(scenes: Sequence[Scene], options: Options) -> list[Scene]:
    """Of an acquisition that is given at several levels, the one that suits the method."""

    def rank(scene: Scene) -> tuple[bool, bool, bool]:
        suits = scene.has_surface_temperature != (options.method in _LEVEL_1_METHODS)
        return "thermal" in scene.bands, suits, scene.processing != UNCALIBRATED

    best: dict[tuple[str, ...], tuple[bool, bool, bool]] = {}
    for scene in scenes:
        best[acquisition(scene)] = max(best.get(acquisition(scene), rank(scene)), rank(scene))
    chosen = [scene for scene in scenes if rank(scene) == best[acquisition(scene)]]
    return sorted(chosen, key=lambda scene: (scene.day, scene.name))


def _view(
    scene: Scene,
    grid: GeoBox,
    options: Options,
    mask: Sequence[str],
    emissivity: Layer | None,
    units: str | None,
) -> View | str:
    within = shared_window(scene.grid, grid)
    if not within.cells:
        return f"{scene.name} lies outside the grid."
    is_ready = scene.processing == UNCALIBRATED
    if is_ready:
        scene = _in_celsius(scene, units)
    day = scene.acquired.date() if scene.acquired else None
    overpass = Overpass(
        scene.name,
        scene.satellite,
        day,
        latitude_of(scene.grid[within.slices()]),
        list(scene.bands),
        "ready" if is_ready else "level 2" if scene.has_surface_temperature else "brightness",
        scene.planck,
        scene.acquired and local_day(scene.acquired, scene.grid),
    )
    bands = partial(_bands, scene, mask)
    retrieval = choose_retrieval(
        overpass, options, lambda: vapour.vapour_from_bands(bands(vapour.ROLES).read, within)
    )
    source = bands([role for role in retrieval.roles if role not in CHANNELS])
    if not _has_values(source.select([0]), within, COLDEST):
        if _has_values(source.select([0]), within):
            raise UhiscaleError(
                f"{scene.name} is below {COLDEST} °C all over, so its thermal band no longer holds "
                "the counts that its MTL describes. Use the original, or move the MTL away."
            )
        if _has_values(_bands(scene, (), retrieval.roles[:1]), within):
            return f"{scene.name} is wholly under {' or '.join(mask)} here, by its quality band."
        return f"{scene.name} has only fill here."
    if emissivity and retrieval.emissivity == "map":
        own = emissivity.select([CHANNELS.index(channel) for channel in retrieval.channels])
        source = Stack([source, align(own, scene.grid)])
    layer: Layer = (retrieved := Retrieved(source, retrieval))
    if is_ready:
        layer = Celsius(layer, Calibration())
    uncertain = align(Uncertain(retrieved), grid, "nearest") if retrieval.max_uncertainty else None
    return View(
        scene.name,
        day,
        scene.sensor,
        align(layer, grid),
        retrieval.record,
        retrieval.cautions,
        uncertain,
        options.row_day(day, overpass.local_day),
        align(MaskedCells(scene, mask), grid, "nearest") if mask and scene.quality else None,
    )


def _bands(scene: Scene, mask: Sequence[str], roles: Sequence[str]) -> Layer:
    return SceneLayer(scene, [Band(role, series=role) for role in roles], mask)


def _in_celsius(scene: Scene, units: str | None) -> Scene:
    """A scene with no MTL, reduced to the temperature that it holds and its uncertainty."""
    roles = ("thermal", "st_b10", "st_b6", "b10", "b6")
    band = next((scene.bands[role] for role in roles if role in scene.bands), None)
    if band is None:
        return scene
    is_usgs = scene.has_surface_temperature or band.token.startswith("ST_")
    if not (is_usgs or units):
        raise UhiscaleError(
            f"{band.file.path} holds thermal counts with no calibration: its MTL is missing. Put "
            "the MTL beside it. If it holds surface temperature, state its `units` (--units)."
        )
    scale = temperature_scale(band.file, band.file.path, units, is_usgs=is_usgs)
    kept = {role: own for role, own in scene.bands.items() if role == "uncertainty"}
    return replace(scene, bands={"thermal": band._replace(calibration=scale), **kept})


def _has_values(layer: Layer, within: Window, above: float = -np.inf) -> bool:
    """The search starts in the middle, where most scenes end it at once."""
    middle = within.top + within.height / 2, within.left + within.width / 2
    chunks = sorted(
        within.tiles(CHUNK), key=lambda own: abs(own.top - middle[0]) + abs(own.left - middle[1])
    )
    return any((layer.read(chunk) > above).any() for chunk in chunks)
