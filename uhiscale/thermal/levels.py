"""The five levels of a heat island. Each band of a temperature layer is a date."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Band, Category, Derived, Layer
from uhiscale.raster.legends import codes_of
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.tables import Table
from uhiscale.thermal.distribution import Distribution
from uhiscale.thermal.periods import ALL

Scheme = Literal["normalised", "deviation"]
TRIM_PERCENT = 0.5
LEVELS = (
    Category(1, "strong green island", "#2c7bb6"),
    Category(2, "green island", "#abd9e9"),
    Category(3, "normal", "#ffffbf"),
    Category(4, "heat island", "#fdae61"),
    Category(5, "strong heat island", "#d7191c"),
)
HOT_LEVEL = 4
_CUTS = {"normalised": (0.2, 0.4, 0.6, 0.8), "deviation": (-1.0, -0.5, 0.5, 1.0)}


class Scale(NamedTuple):
    """A temperature's place is (T - origin) / span: from 0 to 1, or in standard deviations."""

    scheme: str
    origin: float
    span: float

    @property
    def cuts(self) -> list[float]:
        """The temperatures at which levels 2 to 5 begin."""
        return [self.origin + self.span * cut for cut in _CUTS[self.scheme]]

    def places(self, celsius: np.ndarray) -> np.ndarray:
        is_range = self.scheme == "normalised"
        if not self.span:
            # A map of one temperature is normal all over.
            return celsius * 0 + 0.5 * is_range
        places = (celsius - self.origin) / self.span
        return np.clip(places, 0, 1) if is_range else places

    def levels(self, celsius: np.ndarray) -> np.ndarray:
        places = self.places(celsius)
        levels = places * 0 + 1
        for cut in _CUTS[self.scheme]:
            levels += places >= cut
        return levels


def level_scales(
    spread: Sequence[Distribution],
    scheme: str = "normalised",
    trim_percent: float = TRIM_PERCENT,
    *,
    shared: bool = False,
) -> list[Scale]:
    """A scale for each date, or with `shared` the same for all, from their `distributions`.

    The range leaves out `trim_percent` of the cells at each end. The mean and the deviation leave
    out only cells that lie more than that range's width beyond it.
    """
    scheme = checked_scheme(scheme, trim_percent)
    scales = []
    for own in [Distribution.pooled(list(spread))] if shared else spread:
        low, high = own.limits(trim_percent)
        span = high - low
        deviation = own.mean_and_deviation(low - span, high + span)
        scales.append(Scale(scheme, *((low, span) if scheme == "normalised" else deviation)))
    return scales * len(spread) if shared else scales


def checked_scheme(scheme: str, trim_percent: float) -> str:
    if not 0 <= trim_percent <= 25:
        raise UhiscaleError(f"`trim` is {trim_percent:g}. Give a percentage from 0 to 25.")
    return choose(scheme.lower().replace("ized", "ised"), get_args(Scheme), "scheme of levels")


def hot_limits(scales: Sequence[Scale], celsius: float | None = None) -> list[float]:
    """For each date, the temperature from which a cell is hot: as given, or that of level 4."""
    if celsius is not None and not -50 < celsius < 100:
        raise UhiscaleError(f"`hot` is {celsius:g}. Give it in °C.")
    own = [scale.cuts[HOT_LEVEL - 2] if scale.span else np.inf for scale in scales]
    return own if celsius is None else [celsius] * len(scales)


def date_of(band: Band) -> str:
    return band.period or band.name


def dated_bands(temperature: Layer, like: Band) -> list[Band]:
    """A band like `like` for each date."""
    dates = list(map(date_of, temperature.bands))
    names = [like.name] if dates == [ALL] else [f"{like.name} {own}" for own in dates]
    return [
        Band(name, like.units, like.holds_classes, like.legend, like.name, own)
        for name, own in zip(names, dates, strict=True)
    ]


def level_bands(temperature: Layer) -> list[Band]:
    return dated_bands(temperature, Band("level", holds_classes=True, legend=LEVELS))


class Levels(Derived):
    """The level of each cell, from 1 to 5; or with `places`, its place on the scale."""

    def __init__(self, temperature: Layer, scales: Sequence[Scale], places: bool = False) -> None:
        continuous = dated_bands(temperature, Band(scales[0].scheme, "1"))
        super().__init__(temperature, continuous if places else level_bands(temperature))
        self.scales, self.places = scales, places

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        for plane, celsius, scale in zip(out, values, self.scales, strict=True):
            plane[...] = scale.places(celsius) if self.places else scale.levels(celsius)

    def _select(self, indices: Sequence[int]) -> Layer:
        return Levels(self.source.select(indices), [self.scales[i] for i in indices], self.places)


def level_areas(levels: Layer, scales: Sequence[Scale] = ()) -> Table:
    """A row for each date and level, with its area. Scales add the temperature where it begins."""
    codes, rows = codes_of(LEVELS), []
    for index, band in enumerate(levels.bands):
        own = levels.select([index])
        cells = zonal_statistics(own, [own], codes, "measure levels").cells
        starts = [np.nan, *scales[index].cuts] if scales else [np.nan] * len(LEVELS)
        shares = cells / max(cells.sum(), 1)
        rows += [
            (date_of(band), level.code, level.name, start, count * cell_km2(levels.grid), share)
            for level, start, count, share in zip(LEVELS, starts, cells, shares, strict=True)
        ]
    names = ("period", "level", "name", "from_celsius", "area_km2", "share")
    table = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    return {name: own for name, own in table.items() if scales or name != "from_celsius"}
