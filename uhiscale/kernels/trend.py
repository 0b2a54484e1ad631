"""A sum of parabolas, added in a fixed order so that it does not depend on the tile."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel

_RUN = 2048


@inner_kernel
def add_trend(values: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """For `values` (feature, cell), and `terms` (feature, 5): centre, spread, slope, bend, cap.

    A square stops growing at its cap, so that beyond the samples only the line goes on.
    A missing value adds nothing.
    """
    for start in range(0, len(out), _RUN):
        totals = out[start : start + _RUN]
        for feature in range(len(values)):
            run, own = values[feature, start : start + _RUN], terms[feature]
            centre, scale, slope, bend, cap = own[0], 1 / own[1], own[2], own[3], own[4]
            for cell in range(len(run)):
                z = (run[cell] - centre) * scale if np.isfinite(run[cell]) else 0.0
                totals[cell] += slope * z + bend * (z * z if z * z < cap else cap)
