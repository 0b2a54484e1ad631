"""Scenes as layers on a grid: masked, calibrated, mosaicked by day and composited."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, get_args

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.series import summarise
from uhiscale.raster.align import align
from uhiscale.raster.files import RasterFile
from uhiscale.raster.formula import Calculated, Formula
from uhiscale.raster.grid import describe, shared_window
from uhiscale.raster.layer import Band, Derived, Layer, Mosaic, Stack
from uhiscale.raster.windows import Window
from uhiscale.sources.calendar import SEASONS, season_of
from uhiscale.sources.landsat.scene import SURFACE, TOP_OF_ATMOSPHERE, UNCALIBRATED, Scene
from uhiscale.sources.landsat.sensors import DEFAULT_ROLES, INDICES, QUALITY_PATTERNS, ROLES

Condition = Literal["cloud", "shadow", "snow"]
Period = Literal["season", "year", "all"]
Summary = Literal["median", "mean", "min", "max"]
DEFAULT_MASK: tuple[Condition, ...] = ("cloud", "shadow")
_BEST_FIRST = (SURFACE, TOP_OF_ATMOSPHERE, UNCALIBRATED)


class SceneStack(Stack):
    """A layer that remembers its scenes, at every level given, for steps that start from them."""

    def __init__(
        self,
        layer: Layer,
        scenes: Sequence[Scene],
        mask: Sequence[str],
        months: Sequence[int] | None = None,
    ) -> None:
        super().__init__([layer])
        self.scenes, self.mask, self.months = scenes, mask, months

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers need only the layer.
        return Stack, (self.layers,)


def select_scenes(
    scenes: Sequence[Scene],
    months: Sequence[int] | None = None,
    start: date | None = None,
    end: date | None = None,
    *,
    every_level: bool = False,
) -> list[Scene]:
    """The scenes of some months and dates, by default each acquisition in its best processing."""
    best: dict[tuple[str, ...], int] = {}
    for scene in scenes:
        key, rank = acquisition(scene), _BEST_FIRST.index(scene.processing)
        best[key] = min(best.get(key, rank), rank)
    chosen = [s for s in scenes if _BEST_FIRST.index(s.processing) == best[acquisition(s)]]
    chosen = list(scenes) if every_level else chosen
    if months or start or end:
        chosen = [
            scene
            for scene in chosen
            if (when := _dated(scene)).month in (months or range(1, 13))
            and (start or date.min) <= when <= (end or date.max)
        ]
    if not chosen:
        days = sorted({scene.day for scene in scenes})
        raise UhiscaleError(
            f"No scene falls in the months and dates given. Found: {', '.join(days)}."
        )
    return chosen


def scenes_on(scenes: Sequence[Scene], grid: GeoBox) -> list[Scene]:
    """The scenes that reach a grid, by date; within a day, the latest processing first."""
    reaching = [scene for scene in scenes if shared_window(scene.grid, grid).cells]
    if not reaching:
        raise UhiscaleError(
            f"No scene overlaps the grid ({describe(grid)}). "
            f"{scenes[0].name} covers {describe(scenes[0].grid)}."
        )
    return sorted(sorted(reaching, key=lambda s: s.name, reverse=True), key=lambda s: s.day)


def landsat_layer(
    scenes: Sequence[Scene],
    grid: GeoBox,
    bands: Sequence[str] | None = None,
    indices: Sequence[str] = (),
    mask: Sequence[str] = DEFAULT_MASK,
    composite: str | None = None,
    statistic: str = "median",
) -> Layer:
    """One band for each role or index in each day or period, named like "red 2019-04-26"."""
    scenes = scenes_on(scenes, grid)
    names = _band_names(scenes, bands, indices)
    days = defaultdict(list)
    for scene in scenes:
        days[scene.day].append(scene)
    layers = {day: _day_layer(own, grid, names, mask) for day, own in days.items()}
    if not composite:
        return Stack([layer for layer in layers.values() if layer])

    period = choose(composite, get_args(Period), "composite period")
    statistic = choose(statistic, get_args(Summary), "composite statistic")
    _require_one_processing(scenes, "a composite")
    periods = defaultdict(list)
    for day, layer in layers.items():
        if layer:
            periods[_period_of(days[day][0], period)].append(layer)
    labels = [season for season in SEASONS if season in periods] or sorted(periods)
    return Stack([_Composite(Stack(periods[label]), label, statistic) for label in labels])


def acquisition(scene: Scene) -> tuple[str, ...]:
    return scene.sensor, scene.place or scene.name, scene.day


def _dated(scene: Scene) -> date:
    if scene.acquired is None:
        raise UhiscaleError(
            f"{scene.name} has no date. Put its MTL beside it, or its product ID in its name."
        )
    return scene.acquired.date()


def _period_of(scene: Scene, period: str) -> str:
    if period == "all":
        return period
    return season_of(_dated(scene)) if period == "season" else str(_dated(scene).year)


def _require_one_processing(scenes: Sequence[Scene], purpose: str) -> None:
    for scene in scenes:
        if scene.processing != scenes[0].processing:
            raise UhiscaleError(
                f"{scenes[0].name} ({scenes[0].processing}) and {scene.name} ({scene.processing}) "
                f"measure different things and cannot share {purpose}. Use one processing level."
            )


def _roles_for(name: str) -> list[str]:
    return Formula(INDICES[name]).names if name in INDICES else [name]


def _band_names(
    scenes: Sequence[Scene], bands: Sequence[str] | None, indices: Sequence[str]
) -> list[str]:
    present = dict.fromkeys(role for scene in scenes for role in scene.bands)
    unknown = [role for role in present if role not in ROLES]
    if bands is None:
        bands = [role for role in (*DEFAULT_ROLES, *unknown) if role in present] or list(present)
    names = [choose(name, [*ROLES, *unknown, *INDICES], "Landsat band") for name in bands]
    names += [choose(name, INDICES, "index") for name in indices]
    for name in names:
        if not any(set(_roles_for(name)) <= set(scene.bands) for scene in scenes):
            raise UhiscaleError(f"No scene has the bands for {name}. Found: {', '.join(present)}.")
        for scene in scenes:
            if name in INDICES and scene.processing == UNCALIBRATED:
                raise UhiscaleError(
                    f"{name} needs reflectance, and {scene.name} has no MTL to calibrate it by. "
                    "Put the MTL beside its bands."
                )
    return list(dict.fromkeys(names))


def _day_layer(
    scenes: Sequence[Scene], grid: GeoBox, names: Sequence[str], conditions: Sequence[str]
) -> Layer | None:
    _require_one_processing(scenes, "a day's mosaic")
    day = scenes[0].day
    units = {role: band.calibration.units for s in scenes for role, band in s.bands.items()}
    names = [name for name in names if set(_roles_for(name)) <= set(units)]
    if not names:
        return None
    roles = list(dict.fromkeys(role for name in names for role in _roles_for(name)))

    def bands(series: Sequence[str]) -> list[Band]:
        return [Band(f"{s} {day}", units.get(s, "1"), series=s, period=day) for s in series]

    mosaic = Mosaic([align(SceneLayer(s, bands(roles), conditions), grid) for s in scenes])
    if names == roles:
        return mosaic
    formulas = [Formula(INDICES.get(name, name)) for name in names]
    arguments = [(f, {role: roles.index(role) for role in f.names}) for f in formulas]
    return Calculated(mosaic, bands(names), arguments)


class SceneLayer(Layer):
    """One scene on its own grid, masked before anything is resampled or merged.

    The `series` of each band is its role.
    """

    def __init__(self, scene: Scene, bands: Sequence[Band], mask: Sequence[str]) -> None:
        super().__init__(scene.grid, bands)
        self.scene = scene
        self.mask = [choose(name, get_args(Condition), "mask") for name in mask]
        self.counts = {
            band.series: align(own.file, self.grid)
            for band in bands
            if (own := scene.bands.get(band.series))
        }
        self.quality = scene.quality and align(scene.quality.file, self.grid, "nearest")

    def _fill(self, window: Window, out: np.ndarray) -> None:
        hidden = self._hidden(window)
        shows_any = not hidden.all()
        for plane, band in zip(out, self.bands, strict=True):
            if shows_any and band.series in self.counts:
                counts, missing = _counts(self.counts[band.series], window)
                self.scene.bands[band.series].calibration.apply(counts, missing | hidden, plane)
            else:
                plane[...] = np.nan

    def _hidden(self, window: Window, *, with_fill: bool = True) -> np.ndarray:
        if not (self.quality and self.scene.quality):
            return np.zeros(window.shape, bool)
        bits, hidden = _counts(self.quality, window)
        if bits.dtype != np.uint16:
            bits = np.where(hidden, 0, bits).astype(np.int64)
        layout = QUALITY_PATTERNS[self.scene.quality.layout]
        names = ["fill"] * with_fill + self.mask
        patterns = {pattern for name in names for pattern in layout.get(name, ())}
        single = {pattern for pattern in patterns if pattern.bit_count() == 1}
        hidden = hidden if with_fill else np.zeros_like(hidden)
        hidden |= bits & sum(single) != 0
        for pattern in patterns - single:
            hidden |= bits & pattern == pattern
        return hidden

    def _select(self, indices: Sequence[int]) -> Layer:
        return SceneLayer(self.scene, [self.bands[index] for index in indices], self.mask)


class MaskedCells(SceneLayer):
    """1 where the quality band masks a scene, and 0 where it is clear or fill."""

    def __init__(self, scene: Scene, mask: Sequence[str]) -> None:
        super().__init__(scene, [Band("masked")], mask)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        out[0] = self._hidden(window, with_fill=False)

    def _select(self, indices: Sequence[int]) -> Layer:
        return self


def _counts(layer: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """A band's values and which are missing. Whole numbers stay so, which saves several passes."""
    if isinstance(layer, RasterFile) and layer.dtype.kind in "iu" and layer.scaling[0] == (1, 0):
        counts, missing = layer.stored(window)
        return counts[0], missing[0]
    values = layer.read(window)[0]
    return values, np.isnan(values)


class _Composite(Derived):
    def __init__(self, source: Layer, period: str, statistic: str) -> None:
        members = defaultdict(list)
        for index, band in enumerate(source.bands):
            members[band.series].append(index)
        bands = [
            Band(f"{series} {period}", source.bands[own[0]].units, series=series, period=period)
            for series, own in members.items()
        ]
        super().__init__(source, bands)
        self.members, self.statistic = list(members.values()), statistic

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        for plane, members in zip(out, self.members, strict=True):
            [plane[...]] = summarise(values[members], [self.statistic])

    def _select(self, indices: Sequence[int]) -> Layer:
        source = self.source.select([member for i in indices for member in self.members[i]])
        return _Composite(source, self.bands[0].period, self.statistic)
