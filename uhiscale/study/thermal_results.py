"""What the `lst` and `heat-island` steps both show."""

from collections.abc import Sequence

import numpy as np

from uhiscale.raster.layer import Layer
from uhiscale.report.charts import Chart, Series
from uhiscale.thermal.distribution import Distribution
from uhiscale.thermal.levels import cell_km2, date_of

_MOST_SHOWN = 6
_BINS = 60


def shown(count: int) -> list[int]:
    """The places of as many dates as a report has room for, evenly spread."""
    return (
        np.unique(np.linspace(0, count - 1, min(count, _MOST_SHOWN)).round()).astype(int).tolist()
    )


def titled(title: str, layer: Layer, index: int = 0) -> str:
    """A title that names a band's date, where there is more than one."""
    several = len(set(map(date_of, layer.bands))) > 1
    return f"{title}, {date_of(layer.bands[index])}" if several else title


def histogram(temperature: Layer, spread: Sequence[Distribution]) -> Chart:
    low, high = Distribution.pooled(list(spread)).limits(0.02)
    # Old sensors count in steps of 0.5 K, and narrower bins would show a comb.
    width = max(np.ceil(2 * (high - low) / _BINS), 1) / 2
    edges = np.arange(np.floor(low), high + 2 * width, width)
    series = [
        Series(
            date_of(temperature.bands[index]),
            (spread[index].histogram(edges) * cell_km2(temperature)).tolist(),
        )
        for index in shown(len(spread))
    ]
    label = f"km² in each {width:g} K"
    return Chart("Area by temperature", "histogram", edges.tolist(), series, label, "°C")
