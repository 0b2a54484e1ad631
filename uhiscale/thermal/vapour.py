"""Water vapour from the two thermal bands of TIRS (Ren et al. 2015)."""

from collections.abc import Callable

import numpy as np

from uhiscale.raster.windows import Window

ROLES = ("thermal", "thermal2", "red", "nir")
# About 1 km, which is ten of the sensor's own cells.
_SIDE = 33
_PATCH, _PATCHES = 3 * _SIDE, 6
_FEWEST_CELLS, _LEAST_R2, _FITTED = 100, 0.95, (0.06, 6.3)


def vapour_from_bands(read: Callable[[Window], np.ndarray], within: Window) -> float | None:
    """The median, in g/cm², of up to 324 windows spread over planes of `ROLES`.

    None if no window has enough clear land whose two temperatures vary together.
    """
    estimates = [
        vapour
        for top in _starts(within.top, within.height)
        for left in _starts(within.left, within.width)
        for vapour in _estimates(read(Window(top, left, _PATCH, _PATCH) & within))
    ]
    return float(np.median(estimates)) if estimates else None


def ratio_vapour(first: np.ndarray, second: np.ndarray) -> float | None:
    """w = 9.087 + 0.653 R - 9.674 R², with R the bands' covariance over the first's variance."""
    first, second = first - first.mean(dtype=float), second - second.mean(dtype=float)
    covariance, variance = first @ second, first @ first
    if covariance <= 0 or covariance**2 < _LEAST_R2 * variance * (second @ second):
        return None
    ratio = covariance / variance
    vapour = float(9.087 + 0.653 * ratio - 9.674 * ratio**2)
    return vapour if _FITTED[0] <= vapour <= _FITTED[1] else None


def _starts(first: int, length: int) -> list[int]:
    count = min(max(length // _PATCH, 1), _PATCHES)
    return [first + max((2 * n + 1) * length // (2 * count) - _PATCH // 2, 0) for n in range(count)]


def _estimates(values: np.ndarray) -> list[float]:
    found = []
    for window in Window(0, 0, *values.shape[1:]).tiles(_SIDE):
        first, second, red, nir = values[:, *window.slices()].reshape(len(ROLES), -1)
        land = np.isfinite(first + second) & (nir > np.abs(red))
        if land.sum() >= _FEWEST_CELLS:
            # Cells of one kind have one emissivity, so the bands differ only by the air.
            ndvi = (nir[land] - red[land]) / (nir[land] + red[land])
            alike = np.abs(ndvi - ndvi.mean()) <= 1.5 * ndvi.std() + 1e-6
            found.append(ratio_vapour(first[land][alike], second[land][alike]))
    return [vapour for vapour in found if vapour is not None]
