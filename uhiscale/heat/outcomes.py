"""What a change of temperature means for districts, and for the levels of the heat island."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uhiscale.heat.model import Summed
from uhiscale.raster.align import align
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.sources.zones import Zones
from uhiscale.thermal.distribution import distributions
from uhiscale.thermal.levels import Levels, cell_km2, level_areas, level_scales

# Less than this is below what a thermal sensor resolves.
NOTICEABLE_K = 0.1
WHOLE_MAP = "whole map"


class Graded(NamedTuple):
    # Of the last date.
    levels: Layer
    areas: dict[str, list[Any]]


def changed_temperature(observed: Layer, change: Layer, period: str = "") -> Layer:
    band = Band(f"temperature {period}".strip(), "°C", period=period)
    return Summed(Stack([observed, change.select([0])]), band)


def change_table(change: Layer, zones: Zones | None) -> dict[str, list[Any]]:
    """A row for the whole map, and then one for each zone, from the most cooled."""
    planes = _Tallied(change)
    found, names = [zonal_statistics(planes, label="sum up")], [WHOLE_MAP]
    order = np.zeros(1, int)
    if zones:
        codes = None if zones.names is None else np.arange(len(zones.names))
        found.append(zonal_statistics(planes, zones.layers, codes, "sum up by district"))
        names += map(str, zones.name(found[1].codes))
        order = np.append(0, 1 + np.argsort(found[1].mean[0], kind="stable"))
    valid, sums, means, lows, highs = (
        np.hstack([getattr(own, name) for own in found])[:, order]
        for name in ("valid", "sum", "mean", "min", "max")
    )
    columns = {
        "area_km2": valid[0] * cell_km2(change),
        "mean_change_k": means[0],
        "lowest_k": lows[0],
        "highest_k": highs[0],
        "cooler_km2": sums[1] * cell_km2(change),
        "warmer_km2": sums[2] * cell_km2(change),
        "unfamiliar_share": means[3],
    } | ({"mean_spread_k": means[4]} if len(means) > 4 else {})
    return {
        "zone": [names[n] for n in order],
        **{name: own.tolist() for name, own in columns.items()},
    }


def graded(past: Layer, future: Layer, scheme: str) -> Graded:
    """The observed dates and the future one, on one scale."""
    dates = [
        band if band.period not in ("", "all") else replace(band, period="observed")
        for band in past.bands
    ]
    both = Stack([Stack([align(past, future.grid)], dates), future])
    scales = level_scales(distributions(both), scheme, shared=True)
    levels = Levels(both, scales)
    return Graded(levels.select([len(dates)]), level_areas(levels, scales))


class _Tallied(Derived):
    """The change, whether it cools, whether it warms, and then the other bands."""

    def __init__(self, change: Layer) -> None:
        super().__init__(change, [Band(str(n)) for n in range(len(change.bands) + 2)])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[:3], out[3:] = (
            (values[0], values[0] <= -NOTICEABLE_K, values[0] >= NOTICEABLE_K),
            values[1:],
        )
