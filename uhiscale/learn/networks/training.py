"""Training a network on a stream of batches, in which copies and rotations are made as needed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uhiscale.learn.estimator import Scaling
from uhiscale.learn.networks.architectures import Architecture, build, load_keras
from uhiscale.learn.networks.network import Network, as_images
from uhiscale.learn.training import class_copies


class _Schedule(NamedTuple):
    epochs: int
    batch: int
    rate: float
    # The times that an epoch shows each sample.
    views: int = 1
    # At 1 every class is drawn equally often, and at 0 every sample.
    balance: float = 1


_SCHEDULES = {
    "ann": _Schedule(40, 256, 0.003),
    "paper-cnn": _Schedule(10, 32, 0.001, views=4),
    "cnn": _Schedule(10, 128, 0.01, balance=0.5),
}
_FEWEST_BATCHES = 25


def train_network(
    architecture: Architecture,
    values: np.ndarray,
    labels: np.ndarray,
    scaling: Scaling,
    epochs: int | None,
    seed: int,
) -> Network:
    """Fit cells (feature, sample) or patches (feature, cell, sample), with Adam.

    The learning rate falls to nothing along a cosine.
    """
    keras, schedule = load_keras(), _SCHEDULES[architecture.kind]
    classes, targets = np.unique(labels, return_inverse=True)
    batches = max(math.ceil(schedule.views * len(labels) / schedule.batch), _FEWEST_BATCHES)
    steps = batches * (epochs or schedule.epochs)
    model = build(architecture, len(values), len(classes), seed)
    model.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(schedule.rate, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    stream = _batches(values, targets, scaling, schedule, seed)
    for _, (rows, wanted) in zip(range(steps), stream, strict=False):
        model.train_on_batch(rows, wanted.reshape(-1, *[1] * (len(model.output_shape) - 2)))
    return Network(architecture, tuple(model.get_weights()), len(values), classes)


def _batches(
    values: np.ndarray, targets: np.ndarray, scaling: Scaling, schedule: _Schedule, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random, chances = (
        np.random.default_rng(seed),
        (class_copies(targets) ** schedule.balance).cumsum(),
    )
    # Each sample's values side by side, so that a batch is a few long reads.
    rows = np.ascontiguousarray(values.T)
    while True:
        drawn = np.searchsorted(chances, random.random(schedule.batch) * chances[-1])
        batch = as_images(scaling(rows[drawn].T).T)
        if batch.ndim > 2:
            batch = np.concatenate(
                [np.rot90(own, turns, (1, 2)) for turns, own in enumerate(np.split(batch, 4))]
            )
        yield batch, targets[drawn]
