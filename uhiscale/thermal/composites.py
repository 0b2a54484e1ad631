"""Composites of many days, and change between them."""

import re
from collections.abc import Sequence

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.series import summarise
from uhiscale.raster.cellwise import Summed
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.sources.temperature import CELSIUS
from uhiscale.thermal.periods import ALL, Period

COUNT = "count"
FEWEST_FOR_TREND = 3
_DAYS_AT_ONCE = 16
TREND_BANDS = (Band("trend", "K/decade"), Band("standard error", "K/decade"))


def statistic_names(names: Sequence[object]) -> list[str]:
    """From mean, median, min, max, and percentiles as p90 or 90 %. The count is always made."""
    found = []
    for name in map(str, names):
        if match := re.fullmatch(r"p?\s*(100|\d\d?(?:\.\d+)?)\s*(%|th)?", name.strip().lower()):
            found.append(f"p{float(match[1]):g}")
        else:
            found.append(choose(name, ("mean", "median", "min", "max", "p90", COUNT), "statistic"))
    return [name for name in dict.fromkeys(found) if name != COUNT] or ["mean"]


def composites(days: Layer, periods: Sequence[Period], statistics: Sequence[str]) -> Layer:
    """For each period, a band for each statistic and one that counts the clear views."""
    kind = _Mean if list(statistics) == ["mean"] else _Composite
    return Stack([kind(days.select(own.members), own.name, statistics) for own in periods])


def series_of(layer: Layer, series: str) -> Layer:
    return layer.select([index for index, band in enumerate(layer.bands) if band.series == series])


def first_series(layer: Layer) -> Layer:
    """The first statistic, through all its periods."""
    return series_of(layer, layer.bands[0].series)


class _Composite(Derived):
    def __init__(self, days: Layer, period: str, statistics: Sequence[str]) -> None:
        suffix = "" if period == ALL else f" {period}"
        bands = [
            Band(f"{name}{suffix}", CELSIUS, series=name, period=period) for name in statistics
        ]
        small = len(days.bands) < 255
        views = Band(f"clear views{suffix}", "1", series=COUNT, period=period, small=small)
        super().__init__(days, [*bands, views])

    def _fill(self, window: Window, out: np.ndarray) -> None:
        # One chunk of every day fits in memory that the next chunk can use again.
        for chunk in window.tiles(CHUNK):
            super()._fill(chunk, out[:, *chunk.slices(window)])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        np.stack(summarise(values, [band.series for band in self.bands]), out=out)


class _Mean(_Composite):
    """A few days at a time, so that the files' tiles that two chunks share are inflated once."""

    def _fill(self, window: Window, out: np.ndarray) -> None:
        days, totals = range(len(self.source.bands)), np.zeros(window.shape)
        out[1] = 0
        for first in days[::_DAYS_AT_ONCE]:
            some = self.source.select(days[first : first + _DAYS_AT_ONCE])
            for chunk in window.tiles(CHUNK):
                mean, count = summarise(some.read(chunk), ["mean", COUNT])
                totals[chunk.slices(window)] += np.where(count, mean, 0) * count.astype(float)
                out[1][chunk.slices(window)] += count
        with np.errstate(invalid="ignore"):
            out[0] = totals / out[1]


def difference(layer: Layer, first: int, second: int) -> Layer:
    """The second of two bands less the first."""
    name = f"{layer.bands[second].period} minus {layer.bands[first].period}"
    return Summed(layer.select([second, first]), Band(name, "K"), -1)


class Trend(Derived):
    def __init__(self, layer: Layer, years: Sequence[float]) -> None:
        super().__init__(layer, TREND_BANDS)
        self.years = checked_years(years)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        fit_trend(self.years, values, read, window, out)


def checked_years(years: Sequence[float]) -> np.ndarray:
    found = np.array(years, float)
    if len(np.unique(found)) < FEWEST_FOR_TREND or not np.ptp(found) >= 1.5:
        raise UhiscaleError(
            f"A trend needs {FEWEST_FOR_TREND} or more dated periods that span two years, and "
            f"there are {len(found)}. Add scenes and group them by year, or ask for a difference."
        )
    return found


def fit_trend(
    years: np.ndarray, values: np.ndarray, read: Window, window: Window, out: np.ndarray
) -> None:
    """The least-squares slope through each cell's valid periods, and its standard error."""
    n, x, y, xx, xy, yy = np.zeros((6, *values.shape[1:]))
    for decade, plane in zip((years - years.mean()) / 10, values, strict=True):
        valid = ~np.isnan(plane)
        own, when = np.where(valid, plane, 0).astype(float), valid * decade
        for total, term in zip((n, x, y), (valid, when, own), strict=True):
            total += term
        for total, term in zip((xx, xy, yy), (when * when, when * own, own * own), strict=True):
            total += term
    with np.errstate(invalid="ignore", divide="ignore"):
        xx, xy, yy = xx - x * x / n, xy - x * y / n, yy - y * y / n
        out[0] = np.where(n >= FEWEST_FOR_TREND, xy / xx, np.nan)
        out[1] = np.sqrt(np.maximum(yy - xy * xy / xx, 0) / (n - 2) / xx) + 0 * out[0]
