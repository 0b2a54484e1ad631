"""Models on disk: arrays and JSON in a NumPy archive, which no code is run to load."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uhiscale.atomic import replacing
from uhiscale.errors import UhiscaleError
from uhiscale.kernels.trees import Trees, is_sound
from uhiscale.learn.forest import Forest
from uhiscale.learn.gaps import GapFiller
from uhiscale.learn.model import Model
from uhiscale.raster.layer import Category
from uhiscale.sources.paths import PathLike

FORMAT_VERSION = 1
LARGEST_MODEL = 8 << 30


def save_model(model: Any, path: PathLike, layers: Sequence[str] | None = None) -> None:
    """Save a model with the names of its layers, in the order in which it takes them.

    A forest is saved as plain arrays. Any other scikit-learn model is saved with skops.
    """
    model = Model.of(model, layers)
    if model.layers is None:
        raise UhiscaleError("Name the model's layers: save_model(model, path, stack.band.values).")
    model.order_of(None, len(model.layers))
    header = {
        "format": FORMAT_VERSION,
        "layers": model.layers,
        "legend": model.legend,
        "essential": model.essential,
    }
    arrays: dict[str, Any] = model.gaps._asdict() if model.gaps else {}
    if isinstance(model.estimator, Forest):
        header["classes"] = None if model.classes is None else model.classes.tolist()
        arrays |= model.estimator.trees._asdict()
    else:
        import skops.io

        arrays["skops"] = np.frombuffer(skops.io.dumps(model.estimator), np.uint8)
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez(file, header=json.dumps(header), **arrays)


def load_model(path: PathLike) -> Model:
    """Load what `save_model` or a study wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_MODEL:
                raise ValueError(f"it unpacks to more than {LARGEST_MODEL >> 30} GiB")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] > FORMAT_VERSION:
                raise ValueError(f"it has format {header['format']}; upgrade uhiscale")
            return _model_from(header, arrays)
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError) as error:
        raise UhiscaleError(f"{path} cannot be loaded as a uhiscale model: {error}") from error


def _model_from(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Model:
    layers = tuple(header["layers"])
    gaps = GapFiller(arrays["series"], arrays["offsets"]) if "series" in arrays else None
    if gaps and not gaps.series.shape == gaps.offsets.shape == (len(layers),):
        raise ValueError("its arrays do not fit its layers")
    if "skops" in arrays:
        import skops.io

        estimator = skops.io.loads(arrays["skops"].tobytes())
    else:
        trees = Trees(*(arrays[name] for name in Trees._fields))
        classes = None if header["classes"] is None else np.array(header["classes"])
        outputs = 1 if classes is None else len(classes)
        if not is_sound(trees, len(layers)) or trees.leaves.shape[1] != outputs:
            raise ValueError("its trees are damaged")
        estimator = Forest(trees, len(layers), classes)
    legend = tuple(Category(*category) for category in header["legend"])
    return Model(estimator, layers, legend, gaps, tuple(header["essential"] or ()) or None)
