"""The gradient of a surface."""

from typing import Any

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@inner_kernel
def _rise(before: float, middle: float, after: float) -> Any:
    """Per cell, from both neighbours or else from the one that is there."""
    both, first, second = (after - before) * np.float32(0.5), middle - before, after - middle
    one = first if first == first else second
    return both if both == both else one


@inner_kernel
def _blended(first: float, middle: float, last: float) -> Any:
    total = weight = np.float32(0)
    for rise, share in ((first, np.float32(1)), (middle, np.float32(2)), (last, np.float32(1))):
        total += rise * share if rise == rise else np.float32(0)
        weight += share if rise == rise else np.float32(0)
    return total / max(weight, np.float32(1))


@kernel
def horn_gradient(padded: np.ndarray) -> np.ndarray:
    """Horn's rise per column and per row, inside a margin of one cell. NaN stays NaN."""
    out = np.empty((2, padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    for row in range(out.shape[1]):
        upper, own, lower = padded[row], padded[row + 1], padded[row + 2]
        across, down = out[0, row], out[1, row]
        for west in range(len(across)):
            a, b, c = upper[west], upper[west + 1], upper[west + 2]
            d, e, f = own[west], own[west + 1], own[west + 2]
            g, h, i = lower[west], lower[west + 1], lower[west + 2]
            across[west] = _blended(_rise(a, b, c), _rise(d, e, f), _rise(g, h, i)) + (e - e)
            down[west] = _blended(_rise(a, d, g), _rise(b, e, h), _rise(c, f, i)) + (e - e)
    return out
