"""Models on disk: arrays and JSON in a NumPy archive, which no code is run to load."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uhiscale.atomic import replacing
from uhiscale.errors import UhiscaleError
from uhiscale.learn.bayes import Bayes
from uhiscale.learn.estimator import Arrays, Estimator, Scaling
from uhiscale.learn.forest import Forest
from uhiscale.learn.model import Model
from uhiscale.learn.neighbours import Neighbours
from uhiscale.learn.networks.network import Network
from uhiscale.learn.regression import Regression
from uhiscale.raster.layer import Category
from uhiscale.sources.paths import PathLike

FORMAT_VERSION = 1
LARGEST_MODEL = 8 << 30
_ESTIMATORS: dict[str, type[Estimator]] = {
    "forest": Forest,
    "neighbours": Neighbours,
    "bayes": Bayes,
    "network": Network,
    "regression": Regression,
}


def save_model(model: Any, path: PathLike, layers: Sequence[str] | None = None) -> None:
    """Save a model with the names of its layers, in the order in which it takes them.

    uhiscale's own models, and those that it has kernels for, are saved as plain arrays. Any other
    scikit-learn model is saved with skops.
    """
    model = Model.of(model, layers)
    if model.layers is None:
        raise UhiscaleError("Name the model's layers: save_model(model, path, stack.band.values).")
    model.order_of(None, len(model.layers))
    arrays: Any = to_arrays(model)
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def load_model(path: PathLike) -> Model:
    """Load what `save_model` or a study wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_MODEL:
                raise ValueError(f"it unpacks to more than {LARGEST_MODEL >> 30} GiB")
        with np.load(path, allow_pickle=False) as arrays:
            return from_arrays(arrays)
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError) as error:
        raise UhiscaleError(f"{path} cannot be loaded as a uhiscale model: {error}") from error


def to_arrays(model: Model) -> dict[str, np.ndarray]:
    kind = next((name for name, own in _ESTIMATORS.items() if type(model.estimator) is own), None)
    header = {
        "format": FORMAT_VERSION,
        "estimator": kind or "skops",
        "layers": model.layers,
        "classes": model.classes.tolist() if kind and model.classes is not None else None,
        "legend": model.legend,
        "essential": model.essential,
        "is_scaled_robustly": bool(model.scaling and model.scaling.is_robust),
        "smoothing_m": model.smoothing_m,
        "recipe": model.recipe,
    }
    if kind:
        arrays = model.estimator.arrays()
    else:
        import skops.io

        arrays = {"skops": np.frombuffer(skops.io.dumps(model.estimator), np.uint8)}
    scaling = {"scaling": np.array(model.scaling[:2])} if model.scaling else {}
    return {"header": np.array(json.dumps(header)), **scaling, **arrays}


def from_arrays(arrays: Arrays) -> Model:
    header = json.loads(str(arrays["header"]))
    if header["format"] > FORMAT_VERSION:
        raise ValueError(f"it has format {header['format']}; upgrade uhiscale")
    layers = tuple(header["layers"])
    if header["estimator"] == "skops":
        import skops.io

        estimator = skops.io.loads(arrays["skops"].tobytes())
    else:
        classes = None if header["classes"] is None else np.array(header["classes"])
        estimator = _ESTIMATORS[header["estimator"]].restored(arrays, len(layers), classes)
    scaling = None
    if "scaling" in arrays:
        centres, spreads = arrays["scaling"].reshape(2, len(layers))
        scaling = Scaling(centres, spreads, header["is_scaled_robustly"])
    return Model(
        estimator,
        layers,
        tuple(Category(*category) for category in header["legend"]),
        tuple(header["essential"] or ()) or None,
        scaling,
        float(header["smoothing_m"]),
        dict(header["recipe"]),
    )
