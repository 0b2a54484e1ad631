"""The three networks, as Keras models."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.learn.networks import PATCH

ACTIVATIONS = ("relu", "sigmoid", "softmax", "softplus", "softsign", "tanh", "selu", "elu")
_DROPOUT = 0.25
_REDIRECTING = threading.Lock()


class Architecture(NamedTuple):
    kind: str
    # Of the hidden layers.
    widths: tuple[int, ...]
    activation: str = "relu"

    def describe(self) -> str:
        widths = ", ".join(map(str, self.widths))
        return f"The network's hidden layers are {widths} wide, with {self.activation}."


ARCHITECTURES = {
    "ann": Architecture("ann", (57, 34, 48, 45, 32, 59, 57), "tanh"),
    "paper-cnn": Architecture("paper-cnn", (128,) * 4),
    "cnn": Architecture("cnn", (48, 24)),
}


def require_keras() -> None:
    if not (find_spec("keras") and find_spec("tensorflow")):
        raise UhiscaleError("Networks need TensorFlow. In a clone, run: pip install '.[cnn]'")


@cache
def load_keras() -> Any:
    """Keras on one thread: Dask does the parallel work, and sums keep their order."""
    require_keras()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The workers of a node share its GPU.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with _unheard():
        import keras
        import tensorflow as tf
    tf.get_logger().setLevel("ERROR")
    # A TensorFlow that the caller has already started keeps its threads.
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
    return keras


@contextmanager
def _unheard() -> Iterator[None]:
    """TensorFlow's libraries print as they load, before they have read the level of logging."""
    with _REDIRECTING, open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as errors:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(errors.fileno(), 2)


def build(architecture: Architecture, features: int, classes: int, seed: int = 0) -> Any:
    """A model that gives logits. Its randomness comes from `seed`, never from global state."""
    keras = load_keras()
    seeds = iter(np.random.SeedSequence(seed).generate_state(64) >> 1)
    layers = _LAYERS[architecture.kind](
        _Parts(keras, architecture.activation, seeds), architecture.widths, classes
    )
    sides = {"ann": (), "paper-cnn": (PATCH, PATCH), "cnn": (None, None)}[architecture.kind]
    return keras.Sequential([keras.Input((*sides, features)), *layers])


class _Parts(NamedTuple):
    keras: Any
    activation: str
    seeds: Iterator[int]

    def dense(self, width: int, *, is_last: bool = False) -> Any:
        activation = None if is_last else self.activation
        return self.keras.layers.Dense(width, activation, kernel_initializer=self._start())

    def convolution(self, width: int, side: int, padding: str = "valid") -> Any:
        return self.keras.layers.Conv2D(
            width, side, 1, padding, activation=self.activation, kernel_initializer=self._start()
        )

    def dropout(self) -> Any:
        return self.keras.layers.Dropout(_DROPOUT, seed=int(next(self.seeds)))

    def _start(self) -> Any:
        return self.keras.initializers.GlorotUniform(int(next(self.seeds)))


def _ann(parts: _Parts, widths: tuple[int, ...], classes: int) -> Iterator[Any]:
    for width in widths:
        yield from (parts.dense(width), parts.dropout())
    yield parts.dense(classes, is_last=True)


def _paper_cnn(parts: _Parts, widths: tuple[int, ...], classes: int) -> Iterator[Any]:
    for width in widths:
        yield parts.convolution(width, 5, "same")
        yield parts.keras.layers.MaxPooling2D(2, 1, "same")
        yield parts.dropout()
    yield from (parts.keras.layers.Flatten(), parts.dense(classes, is_last=True))


def _cnn(parts: _Parts, widths: tuple[int, ...], classes: int) -> Iterator[Any]:
    """Nothing is padded, so over a tile each cell gets the answer that its own patch would."""
    yield from (parts.convolution(widths[0], 1), parts.dropout(), parts.convolution(widths[1], 3))
    yield parts.keras.layers.AveragePooling2D(3, 1)
    yield parts.dense(classes, is_last=True)


_LAYERS = {"ann": _ann, "paper-cnn": _paper_cnn, "cnn": _cnn}
