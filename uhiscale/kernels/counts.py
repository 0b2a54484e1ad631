"""Stored counts to values."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel


@inner_kernel
def scale_counts(
    counts: np.ndarray, missing: np.ndarray, gain: np.float32, offset: np.float32, out: np.ndarray
) -> None:
    for cell in range(len(counts)):
        value = np.float32(counts[cell]) * gain + offset
        out[cell] = np.float32(np.nan) if missing[cell] else value
