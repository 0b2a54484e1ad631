"""Stored counts to values."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@inner_kernel
def scale_counts(
    counts: np.ndarray, missing: np.ndarray, gain: np.float32, offset: np.float32, out: np.ndarray
) -> None:
    for cell in range(len(counts)):
        value = np.float32(counts[cell]) * gain + offset
        out[cell] = np.float32(np.nan) if missing[cell] else value


@kernel
def add_up_rows(differences: np.ndarray) -> np.ndarray:
    """Undo TIFF's horizontal predictor, wrapping around as its integers do."""
    values = np.empty(differences.shape, differences.dtype)
    for row in range(len(values)):
        steps, out, total = differences[row], values[row], 0
        for cell in range(len(out)):
            total += steps[cell]
            out[cell] = total
    return values
