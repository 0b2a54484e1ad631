"""Three maps compared in coarse cells (Pontius, Peethambaram and Castella 2011)."""

import numpy as np

from uhiscale.kernels.automaton import NONE
from uhiscale.kernels.compile import inner_kernel, kernel


@kernel
def change_parts(
    start: np.ndarray, observed: np.ndarray, simulated: np.ndarray, classes: int, factor: int
) -> np.ndarray:
    """Hits, misses, wrong hits and false alarms, in cells that all three maps have.

    Within a coarse cell the maps agree as far as their counts allow, first on what persists.
    The rest is paired in proportion.
    """
    parts, (height, width) = np.zeros(4), start.shape
    across = -(-width // factor)
    counts, changed = np.zeros((across, 3, classes)), np.zeros(across, np.bool_)
    for top in range(0, height, factor):
        counts[:], changed[:] = 0, False
        for row in range(top, min(top + factor, height)):
            for block in range(across):
                for column in range(block * factor, min((block + 1) * factor, width)):
                    a, b, c = start[row, column], observed[row, column], simulated[row, column]
                    if max(a, b, c) != NONE:
                        counts[block, 0, a] += 1
                        counts[block, 1, b] += 1
                        counts[block, 2, c] += 1
                        changed[block] |= (a != b) | (a != c)
        for block in range(across):
            if changed[block]:
                _add_parts(counts[block, 0], counts[block, 1], counts[block, 2], parts)
    return parts


@inner_kernel
def _add_parts(start: np.ndarray, seen: np.ndarray, made: np.ndarray, parts: np.ndarray) -> None:
    changing = hits = misses = false_alarms = 0.0
    for own in range(len(start)):
        agreeing = min(seen[own], made[own])
        leaving = max(start[own] - agreeing, 0)
        changing += leaving
        hits += max(agreeing - start[own], 0)
        misses += leaving * (made[own] - agreeing)
        false_alarms += leaving * (seen[own] - agreeing)
    if changing:
        parts[0] += hits
        parts[1] += misses / changing
        parts[2] += changing - hits - (misses + false_alarms) / changing
        parts[3] += false_alarms / changing
