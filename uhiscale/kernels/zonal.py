"""Adding up values by zone."""

import numpy as np

from uhiscale.kernels.compile import kernel


@kernel
def zone_moments(values: np.ndarray, places: np.ndarray, zones: int) -> np.ndarray:
    """Count, mean, squared deviations, minimum and maximum of each zone, as (5, zone).

    NaN values and places of -1 are left out. A zone with no values has a mean of 0.
    """
    moments, origins = np.zeros((5, zones)), np.zeros(zones)
    moments[3], moments[4] = np.inf, -np.inf
    cell = 0
    while cell < len(values):
        place = places[cell]
        if place < 0 or np.isnan(values[cell]):
            cell += 1
            continue
        # Sums from a value of the zone's own lose no digits, and a run keeps them in registers.
        if not moments[0, place]:
            origins[place] = values[cell]
        origin, count, total, squares = origins[place], 0, 0.0, 0.0
        low = high = values[cell]
        while cell < len(values) and places[cell] == place and not np.isnan(values[cell]):
            step = values[cell] - origin
            count, total, squares = count + 1, total + step, squares + step * step
            low, high = min(low, values[cell]), max(high, values[cell])
            cell += 1
        moments[0, place] += count
        moments[1, place] += total
        moments[2, place] += squares
        moments[3, place] = min(moments[3, place], low)
        moments[4, place] = max(moments[4, place], high)
    for place in range(zones):
        shift = moments[1, place] / max(moments[0, place], 1)
        moments[2, place] = max(moments[2, place] - shift * moments[1, place], 0)
        moments[1, place] = origins[place] + shift
    return moments
