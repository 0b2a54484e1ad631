"""A fitted network: its weights, which each worker turns into a Keras model once."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uhiscale.atomic import replacing
from uhiscale.learn.estimator import Arrays, CompleteCells, Scaling
from uhiscale.learn.networks import PATCH
from uhiscale.learn.networks.architectures import (
    ACTIVATIONS,
    ARCHITECTURES,
    Architecture,
    build,
    load_keras,
)
from uhiscale.raster.windows import Window

# Blocks of one size, anchored to the grid, are rounded alike whatever the tile.
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class Network(CompleteCells):
    architecture: Architecture
    weights: tuple[np.ndarray, ...]
    n_features_in_: int
    classes: np.ndarray

    @property
    def batch(self) -> int:  # type: ignore[override]
        return 4096 if self.architecture.kind == "ann" else 256

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.architecture, self.weights, self.n_features_in_, self.classes)

    def over_window(
        self, values: np.ndarray, window: Window, scaling: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """(row, column, class) for `values` (feature, row, column), with a patch for each cell."""
        result, reach = np.empty((*window.shape, len(self.classes)), np.float32), PATCH // 2
        for part in window.tiles(_BLOCK):
            block = part.anchored(_BLOCK)
            seen = block.grown(reach, reach)
            cells, known = np.zeros((*seen.shape, len(values)), np.float32), seen & window
            cells[known.slices(seen)] = np.moveaxis(scaling(values[:, *known.slices(window)]), 0, 2)
            answers = self._model.predict_on_batch(cells[np.newaxis])[0]
            result[part.slices(window)] = answers[part.slices(block)]
        return result

    def export(self, path: Path, scaling: Scaling) -> None:
        """Write a `.keras` file that takes unscaled features."""
        keras = load_keras()
        given = keras.Input(self._model.input_shape[1:])
        scaled = keras.layers.Normalization(mean=scaling.centre, variance=scaling.spread**2)(given)
        whole = keras.Model(
            given, self._model(keras.ops.arcsinh(scaled) if scaling.is_robust else scaled)
        )
        # Keras insists on the suffix.
        with replacing(path) as draft, tempfile.NamedTemporaryFile(suffix=".keras") as named:
            whole.save(named.name)
            draft.write_bytes(Path(named.name).read_bytes())

    @cached_property
    def _model(self) -> Any:
        model = build(self.architecture, self.n_features_in_, len(self.classes))
        model.set_weights(self.weights)
        model.add(load_keras().layers.Softmax())
        return model

    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        """Rows are cells, or patches as (patch, cell, feature)."""
        full = np.zeros((self.batch, *rows.shape[1:]), np.float32)
        full[: len(rows)] = rows
        answers = self._model.predict_on_batch(as_images(full))
        return np.asarray(answers[: len(rows)].reshape(len(rows), -1))

    def arrays(self) -> dict[str, np.ndarray]:
        weights = {f"weights_{number}": own for number, own in enumerate(self.weights)}
        return {"architecture": np.array(json.dumps(self.architecture)), **weights}

    @classmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Network":
        kind, widths, activation = json.loads(str(arrays["architecture"]))
        weights = tuple(arrays[f"weights_{number}"] for number in range(2 * len(widths) + 2))
        biases = [own.shape for own in weights[1::2]]
        if not (
            kind in ARCHITECTURES
            and activation in ACTIVATIONS
            and biases == [(width,) for width in (*widths, len(classes))]
            and weights[0].shape[-2] == features
        ):
            raise ValueError("its network is damaged")
        return cls(Architecture(kind, tuple(widths), activation), weights, features, classes)


def as_images(rows: np.ndarray) -> np.ndarray:
    return rows if rows.ndim == 2 else rows.reshape(len(rows), PATCH, PATCH, -1)
