"""A linear trend, added in a fixed order so that it does not depend on the tile."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel

_RUN = 2048


@inner_kernel
def add_trend(values: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """For `values` (feature, cell), and each feature's centre and slope. A gap adds nothing."""
    for start in range(0, len(out), _RUN):
        totals = out[start : start + _RUN]
        for feature in range(len(values)):
            run, (centre, slope) = values[feature, start : start + _RUN], terms[feature]
            for cell in range(len(run)):
                totals[cell] += slope * (run[cell] - centre) if np.isfinite(run[cell]) else 0.0
