"""From a band's stored counts to reflectance or temperature."""

import math
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.counts import scale_counts
from uhiscale.kernels.thermal import invert_planck
from uhiscale.sources.landsat.metadata import Metadata
from uhiscale.sources.landsat.sensors import SOLAR_IRRADIANCE, THERMAL_CONSTANTS

KELVIN = 273.15
# K1 and K2 of a thermal band.
Planck = tuple[float, float]


class Calibration(NamedTuple):
    """`gain * count + offset`; with `planck` (K1, K2), that radiance as a temperature in °C."""

    gain: float = 1.0
    offset: float = 0.0
    units: str = ""
    planck: Planck | None = None

    def apply(self, counts: np.ndarray, missing: np.ndarray, out: np.ndarray) -> None:
        """Write the values of some counts, with NaN where `missing`."""
        values = out if out.flags.c_contiguous else np.empty(out.shape, np.float32)
        gain, offset = np.float32(self.gain), np.float32(self.offset)
        scale_counts(counts.ravel(), missing.ravel(), gain, offset, values.ravel())
        if self.planck:
            to_celsius(values, self.planck)
        if values is not out:
            out[...] = values


def to_celsius(radiance: np.ndarray, planck: Planck) -> np.ndarray:
    """Invert Planck's law on contiguous float32, in place."""
    invert_planck(radiance.ravel(), np.float32(planck[0]), np.float32(planck[1]))
    return radiance


def to_radiance(celsius: np.ndarray, planck: Planck) -> np.ndarray:
    return planck[0] / (np.exp(planck[1] / (celsius + KELVIN)) - 1)


def planck_constants(metadata: Metadata, satellite: int, number: str) -> Planck:
    keys = f"K1_CONSTANT_BAND_{number}", f"K2_CONSTANT_BAND_{number}"
    # Those of TIRS are in every MTL, so a file that lacks them is damaged.
    if keys[0] not in metadata and satellite < 8:
        return THERMAL_CONSTANTS[satellite]
    return metadata.number(keys[0]), metadata.number(keys[1])


def surface_reflectance(metadata: Metadata, number: str) -> Calibration:
    return Calibration(*_linear(metadata, "REFLECTANCE", number), "reflectance")


def surface_temperature(metadata: Metadata, number: str) -> Calibration:
    gain, offset = _linear(metadata, "TEMPERATURE", f"ST_B{number}")
    return Calibration(gain, offset - KELVIN, "°C")


def brightness_temperature(metadata: Metadata, satellite: int, number: str) -> Calibration:
    planck = planck_constants(metadata, satellite, number)
    return Calibration(*_radiance(metadata, number), "°C", planck)


def top_reflectance(metadata: Metadata, satellite: int, number: str) -> Calibration | None:
    """Reflectance at the top of the atmosphere. None at night, or with no known irradiance."""
    sun = math.sin(math.radians(metadata.number("SUN_ELEVATION")))
    if sun <= 0:
        return None
    if f"REFLECTANCE_MULT_BAND_{number}" in metadata or satellite not in SOLAR_IRRADIANCE:
        (gain, offset), factor = _linear(metadata, "REFLECTANCE", number), 1 / sun
    elif irradiance := SOLAR_IRRADIANCE[satellite].get(number):
        gain, offset = _radiance(metadata, number)
        factor = math.pi * _sun_distance(metadata) ** 2 / (irradiance * sun)
    else:
        return None
    return Calibration(gain * factor, offset * factor, "reflectance")


def _linear(metadata: Metadata, quantity: str, band: str) -> tuple[float, float]:
    gain, offset = (metadata.number(f"{quantity}_{term}_BAND_{band}") for term in ("MULT", "ADD"))
    return gain, offset


def _radiance(metadata: Metadata, number: str) -> tuple[float, float]:
    # Older files round RADIANCE_MULT to three decimals, which reads 0.4 K too cold.
    if f"RADIANCE_MAXIMUM_BAND_{number}" not in metadata:
        return _linear(metadata, "RADIANCE", number)
    high, low, top, bottom = (
        metadata.number(f"{key}_BAND_{number}")
        for key in ("RADIANCE_MAXIMUM", "RADIANCE_MINIMUM", "QUANTIZE_CAL_MAX", "QUANTIZE_CAL_MIN")
    )
    gain = (high - low) / (top - bottom)
    return gain, low - gain * bottom


def _sun_distance(metadata: Metadata) -> float:
    if "EARTH_SUN_DISTANCE" in metadata:
        return metadata.number("EARTH_SUN_DISTANCE")
    day = metadata.acquired.timetuple().tm_yday
    return 1 - 0.01672 * math.cos(math.radians(0.9856 * (day - 4)))
