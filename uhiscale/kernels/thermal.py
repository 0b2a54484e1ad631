"""The arithmetic of surface temperature that is too long for NumPy to do quickly."""

from typing import Any

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_BARE, _COVERED = np.float32(0.2), np.float32(0.5)
# Water is the one surface that is darker in the near infrared than in the red, or nearly black.
_DIM, _BLACK = np.float32(0.15), np.float32(0.04)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_SPLIT_WINDOW = np.array([-0.268, 1.378, 0.183, 54.30, -2.238, -129.20, 16.40], np.float32)
_KELVIN, _NAN = np.float32(273.15), np.float32(np.nan)
_LN_2 = np.float32(np.log(2))
_ATANH = np.array([2, 2 / 3, 2 / 5, 2 / 7, 2 / 9], np.float32)

# Bare ground's emissivity and its slope by red, the two ends of the mixture, and water's.
Scheme = tuple[np.float32, ...]
# A band's gain and offset, and K1 and K2 if it is thermal.
Constants = tuple[np.float32, ...]


@inner_kernel
def invert_planck(radiance: np.ndarray, k1: np.float32, k2: np.float32) -> None:
    """Radiance to °C, in place."""
    for cell in range(len(radiance)):
        radiance[cell] = _celsius(radiance[cell], k1, k2)


@inner_kernel
def ndvi_emissivity(red: np.ndarray, nir: np.ndarray, scheme: Scheme, out: np.ndarray) -> None:
    for cell in range(len(out)):
        out[cell] = _emissivity(red[cell], nir[cell], scheme)


@inner_kernel
def split_window(
    bands: tuple[np.ndarray, ...],
    emissivity: tuple[np.ndarray, ...],
    vapour: np.float32,
    out: np.ndarray,
) -> None:
    """From the brightness temperatures and emissivities of TIRS bands 10 and 11."""
    (first, second), (one, other) = bands, emissivity
    for cell in range(len(out)):
        out[cell] = _split(first[cell], second[cell], one[cell], other[cell], vapour)


@inner_kernel
def split_window_of_counts(
    counts: tuple[np.ndarray, ...],
    constants: tuple[Constants, ...],
    schemes: tuple[Scheme, Scheme],
    vapour: np.float32,
    out: np.ndarray,
) -> None:
    """All of the above in one pass over the counts of bands 10, 11, 4 and 5, where 0 is fill."""
    (b10, b11, b4, b5), (c10, c11, c4, c5) = counts, constants
    for cell in range(len(out)):
        first = _celsius(_scaled(b10[cell], c10), c10[2], c10[3])
        second = _celsius(_scaled(b11[cell], c11), c11[2], c11[3])
        red, nir = _scaled(b4[cell], c4), _scaled(b5[cell], c5)
        one, other = _emissivity(red, nir, schemes[0]), _emissivity(red, nir, schemes[1])
        out[cell] = _split(first, second, one, other, vapour)


@inner_kernel
def _scaled(count: Any, constants: Constants) -> Any:
    value = np.float32(count) * constants[0] + constants[1]
    return value if count > 0 else _NAN


@inner_kernel
def _celsius(radiance: Any, k1: np.float32, k2: np.float32) -> Any:
    """T = K2 / ln(K1 / L + 1), and NaN unless L > 0."""
    celsius = k2 / _log_of_ratio(k1 + radiance, radiance) - _KELVIN
    return celsius if radiance > _ZERO else _NAN


@inner_kernel
def _log_of_ratio(a: Any, b: Any) -> Any:
    """ln(a / b) to float32's precision. Unlike the library's, it compiles to vector code."""
    # The bits of a float are nearly its logarithm, so they give the nearest power of 2.
    bits = np.float32(b).view(np.int32)
    power = np.int32(np.int32(np.float32(a).view(np.int32) - bits + (1 << 22)) >> 23)
    near_a = np.int32(bits + (power << 23)).view(np.float32)
    # What is left is 2 atanh(s), for |s| up to 0.2.
    s, c = (a - near_a) / (a + near_a), _ATANH
    z = s * s
    return np.float32(power) * _LN_2 + s * (c[0] + z * (c[1] + z * (c[2] + z * (c[3] + z * c[4]))))


@inner_kernel
def _emissivity(red: Any, nir: Any, scheme: Scheme) -> Any:
    bare, slope, sparse, dense, water = scheme
    ndvi = (nir - red) / (nir + red)
    cover = min((ndvi - _BARE) * (_ONE / (_COVERED - _BARE)), _ONE)
    land = bare - slope * red if ndvi < _BARE else sparse + (dense - sparse) * (cover * cover)
    is_water = (nir < _BLACK) | ((nir < red) & (nir < _DIM))
    # The product is NaN where a band is missing.
    return (water if is_water else land) + _ZERO * (nir + red)


@inner_kernel
def _split(first: Any, second: Any, one: Any, other: Any, vapour: np.float32) -> Any:
    """Jiménez-Muñoz et al. (2014)."""
    c, gap = _SPLIT_WINDOW, first - second
    by_mean = (c[3] + c[4] * vapour) * (_ONE - _HALF * (one + other))
    by_contrast = (c[5] + c[6] * vapour) * (one - other)
    return first + (c[0] + gap * (c[1] + c[2] * gap) + by_mean + by_contrast)


@kernel
def count_bins(values: np.ndarray, width: float, reach: int) -> np.ndarray:
    """How many values are nearest each multiple of `width`, from -`reach` to `reach` of them."""
    counts, scale = np.zeros(2 * reach + 1, np.int64), 1 / width
    for value in values:
        if not np.isnan(value):
            counts[int(min(max(value * scale + reach + 0.5, 0.0), 2.0 * reach))] += 1
    return counts
