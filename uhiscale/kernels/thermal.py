"""The arithmetic of surface temperature that is too long for NumPy to do quickly."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

_BARE, _COVERED = np.float32(0.2), np.float32(0.5)
# Water is the one surface that is darker in the near infrared than in the red, or nearly black.
_DIM, _BLACK = np.float32(0.15), np.float32(0.04)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_SPLIT_WINDOW = np.array([-0.268, 1.378, 0.183, 54.30, -2.238, -129.20, 16.40], np.float32)


@inner_kernel
def ndvi_emissivity(red: np.ndarray, nir: np.ndarray, scheme: np.ndarray, out: np.ndarray) -> None:
    """`scheme` is bare ground's value and slope by red, the mixture's two ends, and water."""
    bare, slope, sparse, dense, water = scheme[0], scheme[1], scheme[2], scheme[3], scheme[4]
    for cell in range(len(out)):
        visible, infrared = red[cell], nir[cell]
        ndvi = (infrared - visible) / (infrared + visible)
        cover = min((ndvi - _BARE) * (_ONE / (_COVERED - _BARE)), _ONE)
        land = bare - slope * visible if ndvi < _BARE else sparse + (dense - sparse) * cover * cover
        is_water = (infrared < _BLACK) | ((infrared < visible) & (infrared < _DIM))
        # The product is NaN where a band is missing.
        out[cell] = (water if is_water else land) + _ZERO * (visible + infrared)


@inner_kernel
def split_window(
    first: np.ndarray,
    second: np.ndarray,
    first_emissivity: np.ndarray,
    second_emissivity: np.ndarray,
    vapour: np.float32,
    out: np.ndarray,
) -> None:
    """Jiménez-Muñoz et al. (2014), from the brightness temperatures of TIRS bands 10 and 11."""
    c = _SPLIT_WINDOW
    by_mean, by_contrast = c[3] + c[4] * vapour, c[5] + c[6] * vapour
    for cell in range(len(out)):
        gap, one, other = (
            first[cell] - second[cell],
            first_emissivity[cell],
            second_emissivity[cell],
        )
        surface = by_mean * (_ONE - _HALF * (one + other)) + by_contrast * (one - other)
        out[cell] = first[cell] + (c[0] + gap * (c[1] + c[2] * gap) + surface)


@kernel
def count_bins(values: np.ndarray, width: float, reach: int) -> np.ndarray:
    """How many values are nearest each multiple of `width`, from -`reach` to `reach` of them."""
    counts, scale = np.zeros(2 * reach + 1, np.int64), 1 / width
    for value in values:
        if not np.isnan(value):
            counts[int(min(max(value * scale + reach + 0.5, 0.0), 2.0 * reach))] += 1
    return counts
