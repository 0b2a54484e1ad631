"""What a change of temperature means for districts, and for the levels of the heat island."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Masked, Summed
from uhiscale.raster.grid import cell_km2
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.sources.zones import Zones
from uhiscale.tables import Table
from uhiscale.thermal.distribution import distributions
from uhiscale.thermal.levels import Levels, level_areas, level_scales
from uhiscale.thermal.periods import ALL

# Less than this is below what a thermal sensor resolves.
NOTICEABLE_K = 0.1
WHOLE_MAP = "whole map"


class Graded(NamedTuple):
    # Of the last date.
    levels: Layer
    areas: Table


def changed_temperature(observed: Layer, change: Layer, period: str = "") -> Layer:
    band = Band(f"temperature {period}".strip(), "°C", period=period)
    return Summed(Stack([observed, change.select([0])]), band)


def change_table(change: Layer, zones: Zones | None) -> Table:
    """A row for the whole map, and then one for each zone, from the most cooled."""
    planes = _Tallied(change)
    found, names = [zonal_statistics(planes, label="sum up")], [WHOLE_MAP]
    order = np.zeros(1, int)
    if zones:
        found.append(zonal_statistics(planes, zones.layers, zones.codes, "sum up by district"))
        names += map(str, zones.name(found[1].codes))
        order = np.append(0, 1 + np.argsort(found[1].mean[0], kind="stable"))
    valid, means, lows, highs = (
        np.hstack([getattr(own, name) for own in found])[:, order]
        for name in ("valid", "mean", "min", "max")
    )
    km2 = valid * cell_km2(change.grid)
    columns = {
        "area_km2": km2[0],
        "mean_change_k": means[0],
        "lowest_k": lows[0],
        "highest_k": highs[0],
        "cooler_km2": km2[1],
        "cooler_by_k": -means[1],
        "warmer_km2": km2[2],
        "warmer_by_k": means[2],
        "unfamiliar_share": means[3],
    } | ({"mean_spread_k": means[4]} if len(means) > 4 else {})
    return {
        "zone": [names[n] for n in order],
        **{name: own.tolist() for name, own in columns.items()},
    }


def graded(past: Layer, future: Layer, scheme: str) -> Graded:
    """The observed dates and the future one, on one scale and within the future one's ground."""
    year = future.bands[0].period
    labels = {"": "observed", ALL: "observed", year: f"{year} observed"}
    dates = [replace(band, period=labels.get(band.period, band.period)) for band in past.bands]
    if len(dates) > 1 and not past.bands[0].period:
        dates = list(past.bands)
    both = Stack([Masked(Stack([align(past, future.grid)], dates), future), future])
    scales = level_scales(distributions(both), scheme, shared=True)
    levels = Levels(both, scales)
    return Graded(levels.select([len(dates)]), level_areas(levels, scales))


class _Tallied(Derived):
    """The change; the same only where it cools, and only where it warms; the other bands."""

    def __init__(self, change: Layer) -> None:
        super().__init__(change, [Band(str(n)) for n in range(len(change.bands) + 2)])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0], out[3:] = values[0], values[1:]
        out[1] = np.where(values[0] <= -NOTICEABLE_K, values[0], np.nan)
        out[2] = np.where(values[0] >= NOTICEABLE_K, values[0], np.nan)
