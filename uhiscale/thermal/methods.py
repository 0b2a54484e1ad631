"""The retrieval methods, each with the atmosphere of one scene.

Each takes calibrated planes by role, with temperatures in °C, and an emissivity for each of its
thermal bands. It gives surface temperature in °C.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from uhiscale.kernels.thermal import split_window
from uhiscale.sources.landsat.calibration import KELVIN, Planck, to_celsius, to_radiance
from uhiscale.sources.landsat.sensors import THERMAL_CONSTANTS

MethodName = Literal[
    "auto", "usgs", "split-window", "mono-window", "single-channel", "radiative-transfer"
]
Planes = Mapping[str, np.ndarray]
# Transmittance, upwelling and downwelling radiance.
Path = tuple[float, float, float]
PATH_ROLES = ("transmittance", "upwelling", "downwelling")

# The constant of the band, and each ψ as a polynomial in water vapour.
_SINGLE_CHANNEL = {
    5: (
        1256,
        (
            (0.07518, -0.00492, 1.03189),
            (-0.59600, -1.22554, 0.08104),
            (-0.02767, 1.43740, -0.25844),
        ),
    ),
    7: (
        1277,
        ((0.06518, 0.00683, 1.02717), (-0.53003, -1.25866, 0.10490), (-0.01965, 1.36947, -0.24310)),
    ),
    8: (
        1324,
        ((0.04019, 0.02916, 1.01523), (-0.38333, -1.50294, 0.20324), (0.00918, 1.36072, -0.27514)),
    ),
}
_TWINS = {4: 5, 9: 8}
# Above this water vapour, in g/cm², the errors of those polynomials grow quickly.
SINGLE_CHANNEL_VAPOUR = 3


@dataclass(frozen=True)
class Method:
    """On its own, a temperature that is taken as it is."""

    thermal_bands: ClassVar[int] = 0

    @property
    def roles(self) -> tuple[str, ...]:
        return ("thermal",)

    def __call__(self, planes: Planes, emissivity: Sequence[np.ndarray]) -> np.ndarray:
        return planes["thermal"]


@dataclass(frozen=True)
class SplitWindow(Method):
    """Jiménez-Muñoz et al. (2014)."""

    thermal_bands = 2
    vapour: float

    @property
    def roles(self) -> tuple[str, ...]:
        return "thermal", "thermal2"

    def __call__(self, planes: Planes, emissivity: Sequence[np.ndarray]) -> np.ndarray:
        bands, out = (planes["thermal"], planes["thermal2"]), np.empty_like(planes["thermal"])
        split_window(bands, tuple(emissivity), np.float32(self.vapour), out)
        return out


@dataclass(frozen=True)
class MonoWindow(Method):
    """Qin, Karnieli and Berliner (2001), with the line of Wang et al. (2015) for TIRS."""

    thermal_bands = 1
    transmittance: float
    column_kelvin: float
    is_tirs: bool
    is_warm: bool

    def __call__(self, planes: Planes, emissivity: Sequence[np.ndarray]) -> np.ndarray:
        tirs = (-70.1775, 0.4581) if self.is_warm else (-62.7182, 0.4339)
        a, b = tirs if self.is_tirs else (-67.355351, 0.458606)
        tau, kelvin = self.transmittance, planes["thermal"] + KELVIN
        c, d = emissivity[0] * tau, (1 - tau) * (1 + (1 - emissivity[0]) * tau)
        rest = 1 - c - d
        return (a * rest + (b * rest + c + d) * kelvin - d * self.column_kelvin) / c - KELVIN


@dataclass(frozen=True)
class SingleChannel(Method):
    """Jiménez-Muñoz et al. (2009, 2014)."""

    thermal_bands = 1
    constant: float
    psi: tuple[float, ...]
    planck: Planck

    @classmethod
    def from_vapour(cls, satellite: int, vapour: float) -> "SingleChannel":
        """Landsat 4 and 9 take their twins' fits, and so their twins' radiance too."""
        twin = _TWINS.get(satellite, satellite)
        constant, fits = _SINGLE_CHANNEL[twin]
        psi = tuple(float(np.polyval(fit, vapour)) for fit in fits)
        return cls(constant, psi, THERMAL_CONSTANTS[twin])

    @classmethod
    def from_path(cls, satellite: int, path: Path, planck: Planck) -> "SingleChannel":
        (tau, up, down), twin = path, _TWINS.get(satellite, satellite)
        return cls(_SINGLE_CHANNEL[twin][0], (1 / tau, -down - up / tau, down), planck)

    def __call__(self, planes: Planes, emissivity: Sequence[np.ndarray]) -> np.ndarray:
        celsius, psi = planes["thermal"], self.psi
        radiance = to_radiance(celsius, self.planck)
        emitted = (psi[0] * radiance + psi[1]) / emissivity[0] + psi[2]
        return celsius + (celsius + KELVIN) ** 2 / self.constant * (emitted / radiance - 1)


@dataclass(frozen=True)
class RadiativeTransfer(Method):
    """B = (L - Lu - τ(1 - ε)Ld) / (τε). With no `path`, it is read from the Level-2 layers."""

    thermal_bands = 1
    path: Path | None
    planck: Planck
    is_level_2: bool

    @property
    def roles(self) -> tuple[str, ...]:
        return "radiance" if self.is_level_2 else "thermal", *(() if self.path else PATH_ROLES)

    def __call__(self, planes: Planes, emissivity: Sequence[np.ndarray]) -> np.ndarray:
        tau, up, down = self.path or [planes[role] for role in PATH_ROLES]
        seen = (
            planes["radiance"] if self.is_level_2 else to_radiance(planes["thermal"], self.planck)
        )
        emitted = (seen - up - tau * (1 - emissivity[0]) * down) / (tau * emissivity[0])
        return to_celsius(np.where(np.isfinite(emitted), emitted, np.nan), self.planck)
