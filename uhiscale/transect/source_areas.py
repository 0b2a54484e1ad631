"""The ground that a sensor sees, as a weight in metres upwind of it and across the wind."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from uhiscale.errors import UhiscaleError

KARMAN = 0.4
_TURN = np.linspace(0, 2 * np.pi, 97)


class SourceArea(ABC):
    """Weights are relative, and 0 beyond the outline."""

    follows_wind: ClassVar[bool] = False

    @abstractmethod
    def weight(self, upwind: np.ndarray, across: np.ndarray) -> np.ndarray: ...

    @property
    @abstractmethod
    def outline(self) -> np.ndarray:
        """A ring, as (upwind, across)."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def reach_m(self) -> float:
        return float(np.hypot(*self.outline).max())


def wind_frame(direction: float) -> np.ndarray:
    """From (east, north) to (upwind, across) and back, for wind from some degrees east of north."""
    sine, cosine = math.sin(math.radians(direction)), math.cos(math.radians(direction))
    return np.array([[sine, cosine], [cosine, -sine]])


def _require(is_true: bool, what: str, value: object) -> None:
    if not is_true:
        raise UhiscaleError(f"A source area's {what}, not {value}.")


@dataclass(frozen=True)
class RoundArea(SourceArea):
    """Equal weight within a radius."""

    radius_m: float = 50

    def __post_init__(self) -> None:
        _require(0 < self.radius_m < math.inf, "radius must be positive", self.radius_m)

    def weight(self, upwind: np.ndarray, across: np.ndarray) -> np.ndarray:
        return (upwind**2 + across**2 <= self.radius_m**2).astype(float)

    @property
    def outline(self) -> np.ndarray:
        return self.radius_m * np.array([np.cos(_TURN), np.sin(_TURN)])

    def describe(self) -> str:
        return f"a circle of radius {self.radius_m:g} m"


@dataclass(frozen=True)
class RadiometerDisc(SourceArea):
    """Below a flat sensor that faces down: r = h / √(1/F − 1), or h tan α for a half-angle α.

    The weight at a distance ρ is h² / (π (ρ² + h²)²).
    """

    height_m: float = 0.3
    view_factor: float = 0.95
    # In degrees. If given, it takes the place of the view factor.
    half_angle: float | None = None

    def __post_init__(self) -> None:
        _require(0 < self.height_m < math.inf, "height must be positive", self.height_m)
        _require(0 < self.view_factor < 1, "view factor lies between 0 and 1", self.view_factor)
        is_angle = self.half_angle is None or 0 < self.half_angle < 90
        _require(is_angle, "half-angle lies between 0 and 90 degrees", self.half_angle)

    @property
    def radius_m(self) -> float:
        if self.half_angle:
            return self.height_m * math.tan(math.radians(self.half_angle))
        return self.height_m / math.sqrt(1 / self.view_factor - 1)

    def weight(self, upwind: np.ndarray, across: np.ndarray) -> np.ndarray:
        squares, height = upwind**2 + across**2, self.height_m**2
        return (squares <= self.radius_m**2) * height / (np.pi * (squares + height) ** 2)

    @property
    def outline(self) -> np.ndarray:
        return RoundArea(self.radius_m).outline

    def describe(self) -> str:
        return f"a radiometer's disc of radius {self.radius_m:.3g} m"


@dataclass(frozen=True)
class EggArea(SourceArea):
    """Schmid's (1994) outline, two half-ellipses that meet where it is widest, weighted equally."""

    near_m: float
    far_m: float
    half_width_m: float
    widest_at_m: float

    follows_wind = True

    def __post_init__(self) -> None:
        _require(
            self.near_m < self.widest_at_m < self.far_m < math.inf
            and 0 < self.half_width_m < math.inf,
            "egg is its near end, far end, half-width and a distance between the ends",
            f"{self.near_m:g}, {self.far_m:g}, {self.half_width_m:g}, {self.widest_at_m:g}",
        )

    def _half_length(self, beyond: np.ndarray) -> np.ndarray:
        return np.where(beyond > 0, self.far_m - self.widest_at_m, self.widest_at_m - self.near_m)

    def weight(self, upwind: np.ndarray, across: np.ndarray) -> np.ndarray:
        beyond = upwind - self.widest_at_m
        squares = (beyond / self._half_length(beyond)) ** 2 + (across / self.half_width_m) ** 2
        return (squares <= 1).astype(float)

    @property
    def outline(self) -> np.ndarray:
        upwind = self.widest_at_m + np.cos(_TURN) * self._half_length(np.cos(_TURN))
        return np.array([upwind, self.half_width_m * np.sin(_TURN)])

    def describe(self) -> str:
        return f"an egg from {self.near_m:g} to {self.far_m:g} m upwind"


@dataclass(frozen=True)
class UpwindArea(SourceArea):
    """Kormann and Meixner's (2001) weight for a concentration, up to `cutoff_m` upwind.

    It is the smallest area that holds the share `level` of that weight. `height_m` is above the
    displacement height, and speeds are in m/s. With no Obukhov length, the air is neutral.
    """

    height_m: float = 1.5
    obukhov_length_m: float | None = None
    roughness_m: float = 0.1
    friction_velocity: float = 0.3
    # The standard deviation of the lateral wind. By default, twice the friction velocity.
    lateral_spread: float | None = None
    cutoff_m: float = 200
    level: float = 0.9

    follows_wind = True

    def __post_init__(self) -> None:
        for name in ("roughness_m", "friction_velocity", "lateral_spread", "cutoff_m"):
            value = getattr(self, name)
            _require(value is None or 0 < value < math.inf, f"{name} must be positive", value)
        _require(0 < self.level < 1, "level lies between 0 and 1", self.level)
        is_valid = self.obukhov_length_m != 0 and abs(self._stability) < 3
        _require(
            is_valid, "Obukhov length must exceed a third of its height", self.obukhov_length_m
        )
        if not (
            self.roughness_m < self.height_m < math.inf and self.wind_speed > self.friction_velocity
        ):
            raise UhiscaleError(
                f"A sensor at {self.height_m:g} m is too low for a `roughness` of "
                f"{self.roughness_m:g} m in this air. Give that of the ground just below it."
            )
        if self.cutoff_m < self.powers[-1] / 5:
            raise UhiscaleError(
                f"A sensor at {self.height_m:g} m gets almost nothing from within "
                f"{self.cutoff_m:g} m. Raise `cutoff` to {5 * self.powers[-1]:.0f} m or so."
            )

    @property
    def _stability(self) -> float:
        return self.height_m / (self.obukhov_length_m or math.inf)

    @property
    def wind_speed(self) -> float:
        """At the sensor's height."""
        if self._stability >= 0:
            psi = 5 * self._stability
        else:
            x = (1 - 16 * self._stability) ** 0.25
            psi = math.log(8 / (1 + x) ** 2 / (1 + x * x)) + 2 * math.atan(x) - math.pi / 2
        return self.friction_velocity / KARMAN * (math.log(self.height_m / self.roughness_m) + psi)

    @cached_property
    def powers(self) -> tuple[float, float, float, float]:
        """The model's m, r, μ and ξ."""
        zeta, z = self._stability, self.height_m
        if zeta >= 0:
            phi_m = phi_c = 1 + 5 * zeta
            n = 1 / phi_c
        else:
            phi_m, phi_c = (1 - 16 * zeta) ** -0.25, (1 - 16 * zeta) ** -0.5
            n = (1 - 24 * zeta) / (1 - 16 * zeta)
        m = self.friction_velocity * phi_m / (KARMAN * self.wind_speed)
        r, diffusivity = 2 + m - n, KARMAN * self.friction_velocity * z / phi_c
        return m, r, (1 + m) / r, self.wind_speed * z * z / (r * r * diffusivity)

    def flux_profile(self, upwind: np.ndarray) -> np.ndarray:
        """f(x) = ξ^μ exp(−ξ/x) / (Γ(μ) x^(1+μ)), integrated across the wind, per metre."""
        _, _, mu, xi = self.powers
        return (xi / upwind) ** mu * np.exp(-xi / upwind) / (math.gamma(mu) * upwind)

    def profile(self, upwind: np.ndarray) -> np.ndarray:
        """c(x) = f(x) r x / (u z), the same for a concentration, in s/m²."""
        return self.flux_profile(upwind) * self.powers[1] * upwind / self.wind_speed / self.height_m

    def spread(self, upwind: np.ndarray) -> np.ndarray:
        """σ(x) = σv x / ū(x), the standard deviation across the wind, in metres."""
        m, r, mu, xi = self.powers
        speed = math.gamma(mu) / math.gamma(1 / r) * self.wind_speed * (upwind / xi) ** (m / r)
        return (self.lateral_spread or 2 * self.friction_velocity) * upwind / speed

    def weight(self, upwind: np.ndarray, across: np.ndarray) -> np.ndarray:
        upwind, across = np.broadcast_arrays(upwind, across)
        weight, inside = np.zeros(upwind.shape), (upwind > 0) & (upwind <= self.cutoff_m)
        spread = self.spread(upwind[inside])
        on_axis = self.profile(upwind[inside]) / (math.sqrt(2 * math.pi) * spread)
        weight[inside] = on_axis * np.exp(-0.5 * (across[inside] / spread) ** 2)
        return weight * (weight >= self._isopleth[0])

    @property
    def outline(self) -> np.ndarray:
        return self._isopleth[1]

    @cached_property
    def _isopleth(self) -> tuple[float, np.ndarray]:
        upwind = self.cutoff_m * np.linspace(0, 1, 1001)[1:] ** 2
        lowest, half_widths = isopleth(
            upwind, self.profile(upwind), self.spread(upwind), self.level
        )
        inside = np.flatnonzero(half_widths)
        kept = np.linspace(max(inside[0] - 1, 0), min(inside[-1] + 1, 999), 60).astype(int)
        side = np.array([upwind[kept], half_widths[kept]])
        return lowest, np.hstack([side, side[:, ::-1] * [[1], [-1]], side[:, :1]])

    def describe(self) -> str:
        return (
            f"the upwind area that holds {self.level:.0%} of the weight within {self.cutoff_m:g} m"
        )


def isopleth(
    upwind: np.ndarray, profile: np.ndarray, spread: np.ndarray, level: float
) -> tuple[float, np.ndarray]:
    """The weight whose contour holds a share of a Gaussian plume, and its half-widths."""
    from scipy.special import erf

    on_axis, masses = profile / (math.sqrt(2 * math.pi) * spread), profile * np.gradient(upwind)
    logs = np.log(np.maximum(on_axis, 1e-300))
    low, high = logs.max() - 50, logs.max()
    for _ in range(40):
        middle = (low + high) / 2
        depths = np.sqrt(np.maximum(logs - middle, 0))
        low, high = (middle, high) if masses @ erf(depths) > level * masses.sum() else (low, middle)
    return math.exp(middle), math.sqrt(2) * spread * depths
