"""Segments of like microclimate: a self-organising map, k-means on its nodes, and colours."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.som import nearest_nodes, sammon_stress, train_stage

MOST_CLUSTERS, MOST_NODES = 12, 2500
# The radius and the rate fall in so many steps.
_STAGES = 200
# The radius at some shares of the training, after it began as the map's longest side.
_RADII = {0.1: 4, 0.5: 1.5, 1: 0}
_FIRST_RATE = 0.5
_FEWEST_UPDATES_PER_NODE = 250
_RESTARTS = 4
# The corners of the plane of colours.
_CORNERS = np.array([[(30, 20, 200), (0, 220, 230)], [(240, 20, 90), (255, 240, 20)]])


class MapSettings(NamedTuple):
    rows: int = 20
    columns: int = 20
    # Each draws as many samples as there are. By default, enough for 250 updates a node.
    epochs: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Segments:
    variables: list[str]
    shape: tuple[int, int]
    # (node, variable), normalised and in the variables' units. Nodes go row by row.
    weights: np.ndarray
    values: np.ndarray
    # Each point's node; -1 if it lacks a variable.
    nodes: np.ndarray
    # The mean distance from a normalised point to its node.
    quantisation_error: float
    # Each node's cluster, from 1 by the first variable, for every number of clusters.
    partitions: dict[int, np.ndarray]
    # Each node's place in Sammon's plane, and its colour from that.
    sammon: np.ndarray
    stress: float
    colours: list[str]

    def clusters(self, count: int) -> np.ndarray:
        """Each point's cluster, or 0."""
        if count not in self.partitions:
            raise UhiscaleError(
                f"This map gives 1 to {max(self.partitions)} clusters, not {count}."
            )
        return np.append(self.partitions[count], 0)[self.nodes]


def segment(
    values: Mapping[str, np.ndarray], kinds: Sequence[str], settings: MapSettings
) -> Segments:
    """Variables of one kind are scaled to 0-1 together, so that their differences survive."""
    table = np.column_stack(list(values.values()))
    whole = np.isfinite(table).all(axis=1)
    if not whole.any():
        raise UhiscaleError(f"No point has all of {', '.join(values)}. Choose fewer `variables`.")
    lows, highs = table[whole].min(axis=0), table[whole].max(axis=0)
    alike = np.equal.outer(kinds, kinds)
    lows, highs = (
        np.where(alike, lows, np.inf).min(axis=1),
        np.where(alike, highs, -np.inf).max(axis=1),
    )
    samples = ((table[whole] - lows) / np.where(highs > lows, highs - lows, 1)).astype(np.float32)
    trained = train_map(samples, settings)
    nodes = np.full(len(table), -1)
    nodes[whole], error = quantised(trained, samples)
    weights = trained.T.astype(float)
    places, stress = sammon(weights)
    return Segments(
        list(values),
        (settings.rows, settings.columns),
        weights,
        lows + weights * (highs - lows),
        nodes,
        error,
        _partitions(weights, settings.seed),
        places,
        stress,
        _colours(places),
    )


def train_map(samples: np.ndarray, settings: MapSettings) -> np.ndarray:
    """Weights (variable, node) from float32 samples (point, variable) within 0 to 1.

    Within a radius r of the nearest node, a node at a distance d moves by rate × exp(−(2d/r)²).
    """
    nodes, random = settings.rows * settings.columns, np.random.default_rng(settings.seed)
    epochs = settings.epochs or -(-_FEWEST_UPDATES_PER_NODE * nodes // len(samples))
    lows, spans = samples.min(axis=0)[:, np.newaxis], np.ptp(samples, axis=0)[:, np.newaxis]
    weights = lows + spans * random.random((samples.shape[1], nodes), np.float32)
    longest = max(settings.rows, settings.columns)
    times = (np.arange(_STAGES) + 0.5) / _STAGES
    radii = np.interp(times, [0, *_RADII], [longest, *np.minimum([*_RADII.values()], longest)])
    counts = np.diff(np.linspace(0, epochs * len(samples), _STAGES + 1).astype(int))
    scratch = np.empty(nodes, np.float32)
    for time, radius, count in zip(times, radii, counts, strict=True):
        offsets = np.arange(-int(radius), int(radius) + 1) / radius
        squares = np.add.outer(offsets**2, offsets**2)
        pulls = (_FIRST_RATE * (1 - time) * np.exp(-4 * squares) * (squares <= 1)).astype(
            np.float32
        )
        drawn = samples.take(random.integers(len(samples), size=count), axis=0)
        train_stage(weights, settings.columns, drawn, pulls, scratch, scratch.view(np.int32))
    return weights


def quantised(weights: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, float]:
    """Each sample's nearest node, and the mean distance to it."""
    nodes = nearest_nodes(weights, np.ascontiguousarray(samples))
    return nodes, float(np.linalg.norm(samples - weights.T[nodes], axis=1).mean())


def sammon(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Places in a plane that keep the distances between nodes, and Sammon's stress."""
    from scipy.optimize import minimize
    from scipy.spatial.distance import cdist

    centred = np.pad(weights - weights.mean(axis=0), ((0, 0), (0, 1)))
    axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    start = centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))
    distances = cdist(weights, weights)

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = sammon_stress(flat.reshape(-1, 2), distances)
        return value, gradient.ravel()

    best = minimize(stress, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return best.x.reshape(-1, 2), float(2 * best.fun / (distances.sum() or 1))


def _partitions(weights: np.ndarray, seed: int) -> dict[int, np.ndarray]:
    from scipy.cluster.vq import kmeans2

    partitions = {}
    for count in range(1, min(MOST_CLUSTERS, len(np.unique(weights, axis=0))) + 1):
        random = np.random.default_rng([seed, count])
        with warnings.catch_warnings():
            # A start that leaves a cluster empty loses to the others.
            warnings.simplefilter("ignore")
            tries = [kmeans2(weights, count, 20, minit="++", seed=random) for _ in range(_RESTARTS)]
        centres, labels = min(tries, key=lambda own: np.sum((weights - own[0][own[1]]) ** 2))
        partitions[count] = np.argsort(np.argsort(centres[:, 0]))[labels] + 1
    return partitions


def _colours(places: np.ndarray) -> list[str]:
    """The short side is stretched no more than threefold, so like colours mean like nodes."""
    middle, spans = (places.min(axis=0) + places.max(axis=0)) / 2, np.ptp(places, axis=0)
    x, y = (0.5 + (places - middle) / np.maximum(spans, spans.max() / 3 or 1)).T
    mixed = np.einsum("in,jn,ijc->nc", [1 - x, x], [1 - y, y], _CORNERS)
    return ["#" + bytes(own).hex() for own in mixed.round().astype(np.uint8)]
