"""Rasters that already hold temperature, in whatever unit they were saved."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.classes import sample_values
from uhiscale.raster.layer import Derived, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat.calibration import KELVIN, Calibration
from uhiscale.sources.tables import plain
from uhiscale.sources.times import DAY_S

Units = Literal["celsius", "kelvin", "fahrenheit", "usgs-counts"]
CELSIUS, FAHRENHEIT = "°C", "°F"
# Beyond these lie fills such as -99 and 255, or 0 in kelvin or in counts, and no ground or roof.
COLDEST, _HOTTEST = -95, 200
# A clipped copy can hold more of these than of temperatures.
_FILLS = (0, 9999, 32767, 65535)
_FILL_SHARE = 0.02


class _Unit(NamedTuple):
    scale: Calibration
    spellings: tuple[str, ...]
    # Medians that can be in no other unit. Level-1 counts of TIRS reach about 35,000.
    telling: tuple[float, float]


_UNITS = {
    "celsius": _Unit(Calibration(1, 0, CELSIUS), ("c", "degc", "degreec", "degreesc"), (-60, 65)),
    "kelvin": _Unit(Calibration(1, -KELVIN, CELSIUS), ("k", "degk"), (213, 350)),
    "fahrenheit": _Unit(Calibration(5 / 9, -160 / 9, CELSIUS), ("f", "degf", "degreesf"), (0, 0)),
    "usgs-counts": _Unit(Calibration(0.00341802, 149 - KELVIN, CELSIUS), (), (36_000, 59_000)),
}


def named_scale(unit: str) -> Calibration | None:
    """The way to °C from a unit as a file or a person spells it."""
    word = plain(unit)
    known = (own for name, own in _UNITS.items() if word in own.spellings or word.endswith(name))
    return next((own.scale for own in known), None)


def unit_symbol(unit: str) -> str:
    """°C, °F or K from any spelling, or "" for anything else."""
    return next(
        (own for own in (CELSIUS, FAHRENHEIT, "K") if named_scale(own) == named_scale(unit)), ""
    )


def temperature_scale(
    layer: Layer, name: str, units: str | None = None, *, is_usgs: bool = False
) -> Calibration:
    """The way to °C from a layer's first band: by `units`, its own unit, or else its values.

    A unit that the values contradict is never applied, so nothing is scaled twice.
    """
    values = _some_values(layer)
    stated = units and _UNITS[choose(units, get_args(Units), "unit of temperature")].scale
    declared = stated or named_scale(layer.bands[0].units)
    if not values.size:
        return declared or _UNITS["celsius"].scale
    median = float(np.median(values))
    if declared and -70 < median * declared.gain + declared.offset < 100:
        return declared
    if stated:
        raise UhiscaleError(
            f"{name} has values near {median:.5g}, which cannot be a surface's temperature in "
            f"{units}. Correct `units`, or leave it out."
        )
    is_whole = np.array_equal(values, np.round(values))
    if not is_usgs and (
        np.abs(values).max() <= 1 or (is_whole and (abs(median) < 10 or layer.bands[0].legend))
    ):
        raise UhiscaleError(
            f"{name} has values from {values.min():.3g} to {values.max():.3g}, like an index or "
            "classes. If it does hold temperature, state its `units` (--units)."
        )
    for own in _UNITS.values():
        low, high = own.telling
        is_sensor_counts = is_whole and values.max() <= 255 and low > 0
        if (19_000 if is_usgs and low > 1000 else low) < median < high and not is_sensor_counts:
            return own.scale
    raise UhiscaleError(
        f"{name} has values near {median:.5g}, which are not plainly °C, K or USGS Level-2 "
        "counts. Thermal counts of Level 1 have no calibration without their MTL: put it beside "
        f"them. Otherwise state the `units` (--units): {', '.join(_UNITS)}."
    )


class Celsius(Derived):
    """Temperatures in °C, without the fill that clipped copies seldom declare."""

    def __init__(self, source: Layer, scale: Calibration, zero_is_fill: bool = False) -> None:
        super().__init__(source, [band.quantity(CELSIUS) for band in source.bands])
        self.scale, self.zero_is_fill = scale, zero_is_fill

    @classmethod
    def of(cls, layer: Layer, name: str, units: str | None = None) -> "Celsius":
        scale, values = temperature_scale(layer, name, units), sample_values(layer, layer.extent)
        # A heap of exact zeros with next to nothing around it was never measured.
        zeros, near = np.sum(values == 0), np.sum(np.abs(values) <= 1)
        return cls(layer, scale, bool(zeros > _FILL_SHARE * values.size and zeros > 0.9 * near))

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        low, high = ((own - self.scale.offset) / self.scale.gain for own in (COLDEST, _HOTTEST))
        missing = (values < low) | (values > high)
        self.scale.apply(values, missing | (values == 0) if self.zero_is_fill else missing, out)

    def _select(self, indices: Sequence[int]) -> Layer:
        return Celsius(self.source.select(indices), self.scale, self.zero_is_fill)


def in_celsius(
    layer: Layer, name: str, units: str | None = None, *, readable: bool = True
) -> Layer:
    """A layer that cannot be read yet is in `units`, in its own unit, or else in °C."""
    if readable:
        return Celsius.of(layer, name, units)
    own = layer.bands[0].units
    if own and not (units or named_scale(own)):
        raise UhiscaleError(f"{name} is in {own!r}, which is no unit of temperature.")
    scale = _UNITS[units].scale if units else named_scale(own or CELSIUS)
    return Celsius(layer, scale) if scale and own != CELSIUS else layer


def _some_values(layer: Layer) -> np.ndarray:
    """Values other than fill: a sample, or else the first that a search of every band finds."""
    values = sample_values(layer, layer.extent)
    bands = (layer.select([band]) for band in range(len(layer.bands)))
    tiles = (band.read(tile) for band in bands for tile in layer.extent.tiles())
    while not (values := values[(values > COLDEST) & ~np.isin(values, _FILLS)]).size:
        if (tile := next(tiles, None)) is None:
            break
        values = tile
    return values


def warmest_air(latitude: float, seconds: float) -> float:
    """A rough bound in °C on the air at a Unix time: 50 in the tropics, 33 at 40° in midwinter."""
    years = (seconds / DAY_S - 15) / 365.2425
    winter = (1 + np.sign(latitude) * np.cos(2 * np.pi * years)) / 2
    return float(max(50 - max(abs(latitude) - 20, 0) * (0.1 + 0.75 * winter), 30))
