"""Telling whether a layer can be taken as land cover."""

from dataclasses import replace

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.raster.classes import MOST_GUESSED_CLASSES, sample_patches, sample_values
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.windows import Window

_REMEDY = (
    "Reclassify it. If its values really are classes, say so: --kind classes, `kind: classes`, "
    'or attrs["kind"] = "classes".'
)


def as_cover(layer: Layer, name: str, within: Window | None) -> Layer:
    """One band, marked as classes. Its values `within` a window, if given, must look like them."""
    if len(layer.bands) > 1:
        raise UhiscaleError(f"{name} has {len(layer.bands)} bands; land cover has one. Choose it.")
    band = layer.bands[0]
    if not band.holds_classes:
        is_measured = band.units not in ("", "1")
        if is_measured or (within and _is_continuous(sample_patches(layer, within))):
            raise UhiscaleError(
                f"{name} ({band.name}) is a continuous quantity, not land cover. {_REMEDY}"
            )
    return Stack([layer], [replace(band, holds_classes=True)])


def likely_fill(cover: Layer) -> int | None:
    """0 or 255, if it takes up the corners of a map of several classes, as fill would."""
    height, width = cover.extent.shape
    corners = (Window(top, left, 64, 64) for top in (0, height - 64) for left in (0, width - 64))
    values = np.concatenate([cover.read(corner & cover.extent).ravel() for corner in corners])
    code = next((code for code in (0, 255) if np.mean(values == code) > 0.6), None)
    return (
        code
        if code is not None and len(np.unique(sample_values(cover, cover.extent))) > 3
        else None
    )


def _is_continuous(patches: list[np.ndarray]) -> bool:
    """Whole numbers are continuous if they are many, change often, and change by small steps."""
    values = np.concatenate([patch[~np.isnan(patch)] for patch in patches])
    if not np.array_equal(values, np.round(values)):
        return True
    if len(np.unique(values)) <= MOST_GUESSED_CLASSES:
        return False
    patches = [patch if patch.shape[1] > 1 else patch.T for patch in patches]
    steps = np.concatenate([np.abs(np.diff(patch)).ravel() for patch in patches])
    # A wide plain of one value, such as 0 % in the countryside, says nothing.
    busiest = max(np.mean(np.diff(patch) ** 2 > 0) for patch in patches if patch.shape[1] > 1)
    at_random = np.abs(values - np.random.default_rng(0).permutation(values))
    return bool(
        busiest > 0.4 and np.median(steps[steps > 0]) < 0.6 * np.median(at_random[at_random > 0])
    )
