"""Emissivity from NDVI, from land cover or from a raster."""

from collections.abc import Mapping, Sequence

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.thermal import ndvi_emissivity
from uhiscale.raster.classes import sample_values
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.reclassify import Rules
from uhiscale.raster.windows import Window
from uhiscale.thermal.surfaces import surfaces_of
from uhiscale.wording import listed

# The planes of an emissivity map: band 6 of TM and ETM+, and bands 10 and 11 of TIRS.
CHANNELS = ("e6", "e10", "e11")
LOWEST = 0.5
# Sobrino et al. (2004) and Skoković et al. (2014), in the order that the kernel takes.
SCHEMES = {
    "e6": tuple(map(np.float32, (0.979, 0.035, 0.986, 0.990, 0.990))),
    "e10": tuple(map(np.float32, (0.979, 0.046, 0.971, 0.987, 0.992))),
    "e11": tuple(map(np.float32, (0.982, 0.027, 0.977, 0.989, 0.998))),
}
SURFACES = {
    "water": (0.990, 0.992, 0.998),
    "snow": (0.989, 0.989, 0.989),
    "vegetation": (0.990, 0.987, 0.989),
    "soil": (0.970, 0.971, 0.977),
    "built": (0.973, 0.973, 0.981),
    # Half built and half vegetation.
    "mixed": (0.9815, 0.980, 0.985),
}
ByClass = Mapping[int, float | str]


def from_ndvi(red: np.ndarray, nir: np.ndarray, channel: str) -> np.ndarray:
    out = np.empty(len(red), np.float32)
    ndvi_emissivity(red, nir, SCHEMES[channel], out)
    return out


def as_number(value: object) -> float | None:
    """An emissivity, or None for a word."""
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return None
    if not LOWEST <= number <= 1:
        raise UhiscaleError(
            f"An emissivity of {value} is outside {LOWEST} to 1. Write it like 0.97."
        )
    return number


def emissivity_map(
    layer: Layer, by_class: ByClass | None = None, *, readable: bool = True
) -> Layer:
    """A layer of `CHANNELS`, from classes with a legend or from one or two bands of emissivity."""
    band = layer.bands[0]
    if by_class or band.holds_classes:
        return _ByClass(layer.select([0]), _class_rules(band, by_class or {}))
    if len(layer.bands) > 2:
        raise UhiscaleError(
            f"The emissivity {band.name} has {len(layer.bands)} bands. Give one, or two for TIRS."
        )
    values = sample_values(layer, layer.extent) if readable else np.empty(0)
    if values.any() and not LOWEST <= (median := np.median(values[values != 0])) <= 1:
        raise UhiscaleError(
            f"{band.name} has values near {median:.4g}, and emissivity lies from {LOWEST} to 1. "
            "Scale it, or if it holds classes, give `class_emissivity`."
        )
    return _Given(layer, [Band(name, "1") for name in CHANNELS])


def _class_rules(band: Band, by_class: ByClass) -> list[Rules]:
    table = {**surfaces_of(band), **{int(code): own for code, own in by_class.items()}}
    if unknown := [str(category.code) for category in band.legend if category.code not in table]:
        raise UhiscaleError(
            f"The classes {listed(unknown, 20)} of {band.name} have no emissivity. Give each a "
            f"number or one of {', '.join(SURFACES)}: `class_emissivity: {{{unknown[0]}: built}}`."
        )
    values = {
        code: (number,) * len(CHANNELS)
        if (number := as_number(own))
        else SURFACES[choose(str(own), SURFACES, "surface")]
        for code, own in table.items()
    }
    channels = range(len(CHANNELS))
    return [Rules({code: own[n] for code, own in values.items()}, "missing") for n in channels]


class _ByClass(Derived):
    def __init__(self, cover: Layer, rules: Sequence[Rules]) -> None:
        super().__init__(cover, [Band(name, "1") for name in CHANNELS[: len(rules)]])
        self.rules = rules

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        for plane, rules in zip(out, self.rules, strict=True):
            plane[...] = rules(values[0])

    def _select(self, indices: Sequence[int]) -> Layer:
        return _ByClass(self.source, [self.rules[index] for index in indices])


class _Given(Derived):
    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = np.where((values >= LOWEST) & (values <= 1), values, np.nan)[[0, 0, -1]]
