"""One scene's surface temperature, from its bands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.thermal import split_window_of_counts
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat.calibration import Calibration
from uhiscale.sources.temperature import CELSIUS
from uhiscale.thermal.emissivity import SCHEMES, from_ndvi
from uhiscale.thermal.methods import Method, Planes, SplitWindow

# So few cells that every intermediate result stays in the processor's cache.
_STRIP = 1 << 15
# Uncertainty is stored in steps of 0.01 K, which float32 does not hold exactly.
_HALF_STEP = 0.005


class Record(NamedTuple):
    """How a scene's temperature was found. What played no part is empty or NaN."""

    method: str
    emissivity: str = ""
    atmosphere: str = ""
    water_vapour: float = np.nan
    air_temperature: float = np.nan
    transmittance: float = np.nan
    upwelling: float = np.nan
    downwelling: float = np.nan


@dataclass(frozen=True)
class Retrieval:
    """A function from one array for each of its `roles` to °C."""

    method: Method
    record: Record
    # A number, or where it comes from: "ndvi", "usgs" or "map".
    emissivity: float | str = 1.0
    channels: Sequence[str] = ()
    max_uncertainty: float | None = None
    # For roles that come as counts.
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    # Doubts that the user should hear of, each completing "In 3 scenes, ...".
    cautions: Sequence[str] = ()

    @property
    def roles(self) -> list[str]:
        sources: dict[float | str, Sequence[str]] = {
            "ndvi": ("red", "nir"),
            "usgs": ("emissivity",),
        }
        uncertainty = [] if self.max_uncertainty is None else ["uncertainty"]
        mapped = self.channels if self.emissivity == "map" else ()
        return [*self.method.roles, *sources.get(self.emissivity, ()), *uncertainty, *mapped]

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        flat = dict(zip(self.roles, map(np.ravel, arrays), strict=True))
        out = np.empty(arrays[0].size, np.float32)
        if isinstance(self.method, SplitWindow) and self.calibrations and self.emissivity == "ndvi":
            own = [self.calibrations[role] for role in flat]
            constants = [
                tuple(map(np.float32, (c.gain, c.offset, *(c.planck or (0, 0))))) for c in own
            ]
            schemes, vapour = (SCHEMES["e10"], SCHEMES["e11"]), np.float32(self.method.vapour)
            split_window_of_counts(tuple(flat.values()), tuple(constants), schemes, vapour, out)
            return out.reshape(arrays[0].shape)
        for start in range(0, len(out), _STRIP):
            strip = slice(start, start + _STRIP)
            planes = {role: self._calibrated(role, own[strip]) for role, own in flat.items()}
            with np.errstate(all="ignore"):
                out[strip] = self.method(planes, self._emissivity(planes))
            if self.max_uncertainty is not None:
                out[strip][self.too_uncertain(planes["uncertainty"])] = np.nan
        return out.reshape(arrays[0].shape)

    def too_uncertain(self, uncertainty: np.ndarray) -> np.ndarray:
        return uncertainty > (self.max_uncertainty or 0) + _HALF_STEP

    def _calibrated(self, role: str, values: np.ndarray) -> np.ndarray:
        if role not in self.calibrations:
            return np.asarray(values, np.float32)
        out = np.empty(len(values), np.float32)
        self.calibrations[role].apply(values, values <= 0, out)
        return out

    def _emissivity(self, planes: Planes) -> list[np.ndarray]:
        match self.emissivity:
            case "ndvi":
                return [from_ndvi(planes["red"], planes["nir"], own) for own in self.channels]
            case "map":
                return [planes[own] for own in self.channels]
            case "usgs":
                return [planes["emissivity"]]
        size = len(planes[self.method.roles[0]])
        return [np.full(size, self.emissivity, np.float32) for _ in self.channels]


class Retrieved(Derived):
    """The temperature of a layer that has a retrieval's roles."""

    def __init__(self, source: Layer, retrieval: Retrieval) -> None:
        super().__init__(source, [Band("temperature", CELSIUS)])
        self.retrieval = retrieval

    def _fill(self, window: Window, out: np.ndarray) -> None:
        if self.retrieval.roles == ["thermal"] and not self.retrieval.channels:
            self.source.read(window, out)
        else:
            super()._fill(window, out)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = self.retrieval(*values)


class Uncertain(Derived):
    """1 in the clear cells of a `Retrieved` layer that its limit masks, and 0 in the others."""

    def __init__(self, retrieved: Retrieved) -> None:
        self.retrieval = retrieved.retrieval
        roles = [0, self.retrieval.roles.index("uncertainty")]
        super().__init__(retrieved.source.select(roles), [Band("too uncertain")])

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = self.retrieval.too_uncertain(values[1]) + 0 * values[0]
