"""Self-organising maps and Sammon's mapping. A map's `weights` are float32 (variable, node)."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@inner_kernel
def _nearest(weights: np.ndarray, sample: np.ndarray, squares: np.ndarray, bits: np.ndarray) -> int:
    """The first nearest node. `bits` is the scratch `squares`, seen as int32."""
    squares[:] = 0
    for variable in range(len(weights)):
        value, own = sample[variable], weights[variable]
        for node in range(len(own)):
            squares[node] += (own[node] - value) * (own[node] - value)
    # Floats that are not negative sort as their bits do, and a minimum of integers vectorises.
    best = np.int64(2**62)
    for node in range(len(bits)):
        best = min(best, np.int64(bits[node]) << 32 | node)
    return int(best & 0xFFFFFFFF)


@kernel
def nearest_nodes(weights: np.ndarray, samples: np.ndarray) -> np.ndarray:
    squares, nodes = np.empty(weights.shape[1], np.float32), np.empty(len(samples), np.int64)
    bits = squares.view(np.int32)
    for index in range(len(samples)):
        nodes[index] = _nearest(weights, samples[index], squares, bits)
    return nodes


@inner_kernel
def train_stage(
    weights: np.ndarray,
    columns: int,
    samples: np.ndarray,
    pulls: np.ndarray,
    squares: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Move the nodes around each sample's nearest towards it, one sample after another.

    `pulls` is a square with the nearest node at its centre: the share of the way that each moves.
    """
    rows, reach = weights.shape[1] // columns, len(pulls) // 2
    for index in range(len(samples)):
        sample = samples[index]
        row, column = divmod(_nearest(weights, sample, squares, bits), columns)
        top, bottom = max(row - reach, 0), min(row + reach + 1, rows)
        left, right = max(column - reach, 0), min(column + reach + 1, columns)
        # Laid out as the nodes are, the pulls serve every variable in one long loop.
        first, end = top * columns + left, (bottom - 1) * columns + right
        laid = squares[first:end]
        laid[:] = 0
        for own in range(top, bottom):
            source = pulls[own - row + reach, left - column + reach :]
            target = squares[own * columns + left :]
            for step in range(right - left):
                target[step] = source[step]
        for variable in range(len(weights)):
            value, moved = sample[variable], weights[variable, first:end]
            for node in range(len(moved)):
                moved[node] += laid[node] * (value - moved[node])


@kernel
def sammon_stress(places: np.ndarray, distances: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum over pairs of (distance − distance in the plane)² / distance, and its gradient."""
    stress, gradient = 0.0, np.zeros_like(places)
    for first in range(len(places)):
        for second in range(first):
            wanted = distances[first, second]
            if wanted > 0:
                dx, dy = places[first, 0] - places[second, 0], places[first, 1] - places[second, 1]
                found = np.sqrt(dx * dx + dy * dy) + 1e-12
                excess = (found - wanted) / wanted
                stress += excess * (found - wanted)
                pull = 2 * excess / found
                gradient[first, 0] += pull * dx
                gradient[first, 1] += pull * dy
                gradient[second, 0] -= pull * dx
                gradient[second, 1] -= pull * dy
    return stress, gradient
