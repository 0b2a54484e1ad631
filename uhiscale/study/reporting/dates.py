"""Showing temperatures of several dates, for the `lst` and `heat-island` steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from uhiscale.raster.layer import Category, Layer, Stack
from uhiscale.report.charts import Chart, Series
from uhiscale.thermal.distribution import Distribution
from uhiscale.thermal.levels import date_of

_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b")
_MOST_SHOWN, _MOST_TOLD, _MOST_STEPS = len(_COLOURS), 3, 12
_BINS = 60


def shown(count: int, most: int = _MOST_SHOWN) -> list[int]:
    """The places of as many dates as a report has room for, evenly spread."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round()).astype(int).tolist()


def titled(title: str, layer: Layer, index: int = 0) -> str:
    """A title that names a band's date, where there is more than one."""
    several = len(set(map(date_of, layer.bands))) > 1
    return f"{title}, {date_of(layer.bands[index])}" if several else title


def by_date(layer: Layer, is_known: Sequence[object], words: Callable[[int], str]) -> str:
    """The words for some of the bands that are known, as "1 K (2010) and 2 K (2020)"."""
    known = [index for index, own in enumerate(is_known) if own]
    *others, last = (
        words(known[n]) + f" ({date_of(layer.bands[known[n]])})" * (len(layer.bands) > 1)
        for n in shown(len(known), _MOST_TOLD)
    )
    return f"{', '.join(others)} and {last}" if others else last


def histogram(temperature: Layer, spread: Sequence[Distribution]) -> Chart:
    low, high = Distribution.pooled(list(spread)).limits(0.02)
    # Old sensors count in steps of 0.5 K, and narrower bins would show a comb.
    width = max(np.ceil(2 * (high - low) / _BINS), 1) / 2
    edges = np.arange(np.floor(low), high + 2 * width, width)
    dates, series = shown(len(spread)), []
    for index, colour in zip(dates, _COLOURS, strict=False):
        percent = 100 * spread[index].histogram(edges) / max(spread[index].total, 1)
        series.append(Series(date_of(temperature.bands[index]), percent.tolist(), colour=colour))
    label = f"% of the map in each {width:g} K"
    return Chart("Area by temperature", "histogram", edges.tolist(), series, label, "°C")


def as_steps(counts: Layer, most: int) -> Layer:
    """A few clear views are drawn as classes, so that the smallest hole shows."""
    if most > _MOST_STEPS:
        return counts
    greens = np.linspace((199, 233, 192), (0, 90, 50), most).astype(np.uint8)
    colours = ["#d7191c", *(f"#{bytes(own).hex()}" for own in greens)]
    legend = tuple(Category(views, str(views), own) for views, own in enumerate(colours))
    return Stack([counts], [replace(b, holds_classes=True, legend=legend) for b in counts.bands])
