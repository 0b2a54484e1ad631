"""Finding and counting the classes of a layer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.codes import count_places, number_codes
from uhiscale.raster.grid import shared_window
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.legends import plain_legend
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import Window

MOST_CLASSES = 1000
# Layers are float32.
_EXACT_BELOW = 2**24
MOST_GUESSED_CLASSES = 32
# More whole numbers than this, with few gaps between them, are counts or heights.
_LONGEST_LEGEND_RUN = 20


def count_classes(layer: Layer, within: Window | None = None) -> dict[int, int]:
    """The cells of each class in a layer's first band, by ascending code."""
    tiles = list((within or layer.extent).tiles())
    totals: Counter[int] = Counter()
    for _, counts in each_result("count classes", _count_tile, layer.select([0]), tiles):
        totals.update(counts)
        check_class_count(len(totals), layer)
    return dict(sorted(totals.items()))


def with_legend(layer: Layer, near: GeoBox, codes: Sequence[int] | None = None) -> Layer:
    """A layer of classes whose legend is `codes`, its own, or else what is found around `near`."""
    if not codes and all(band.legend for band in layer.bands):
        return layer
    if not codes:
        within, bands = shared_window(layer.grid, near), range(len(layer.bands))
        codes = sorted({c for band in bands for c in count_classes(layer.select([band]), within)})
    legend = plain_legend(codes)
    return Stack([layer], [replace(b, holds_classes=True, legend=legend) for b in layer.bands])


def sample_patches(layer: Layer, within: Window) -> list[np.ndarray]:
    """The first band in a window, or in 25 patches spread over a large one."""
    first, side = layer.select([0]), 64
    if within.cells <= 25 * side**2:
        return [first.read(within)[0]]
    tops = np.unique(np.linspace(within.top, within.bottom, 11)[1::2].astype(int) - side // 2)
    lefts = np.unique(np.linspace(within.left, within.right, 11)[1::2].astype(int) - side // 2)
    patches = (Window(int(top), int(left), side, side) & within for top in tops for left in lefts)
    return [first.read(patch)[0] for patch in patches]


def sample_values(layer: Layer, within: Window) -> np.ndarray:
    """The valid values among those."""
    return np.concatenate([own[~np.isnan(own)] for own in sample_patches(layer, within)])


def could_be_codes(distinct: np.ndarray, most: int) -> bool:
    return len(distinct) <= most and np.array_equal(distinct, np.round(distinct))


def looks_like_codes(distinct: np.ndarray) -> bool:
    """One value, such as the zeros around a city, says nothing either way."""
    if len(distinct) < 2 or not could_be_codes(distinct, MOST_GUESSED_CLASSES):
        return False
    return bool(np.sum(np.diff(np.sort(distinct)) == 1) < _LONGEST_LEGEND_RUN)


def read_codes(layer: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The codes in a window of the first band, and each cell's place among them, or -1."""
    codes, places = number_codes(layer.read(window)[0])
    if (fractional := codes[codes != np.round(codes)]).size:
        raise UhiscaleError(
            f"{layer.bands[0].name} should hold codes but has values such as {fractional[0]:g}. "
            "Reclassify it, or say that its `kind` is quantity."
        )
    if (large := codes[np.abs(codes) >= _EXACT_BELOW]).size:
        raise UhiscaleError(
            f"{layer.bands[0].name} has a code near {large[0]:,.0f}. From {_EXACT_BELOW:,} up, "
            "codes cannot be told apart. If it is fill, declare it as `nodata`. Otherwise "
            "renumber the codes, or give zones as polygons."
        )
    return codes.astype(np.int64), places


def _count_tile(layer: Layer, tile: Window) -> dict[int, int]:
    codes, places = read_codes(layer, tile)
    check_class_count(len(codes), layer)
    return dict(zip(codes.tolist(), count_places(places.ravel(), len(codes)).tolist(), strict=True))


def check_class_count(classes: int, layer: Layer) -> None:
    if classes > MOST_CLASSES:
        raise UhiscaleError(
            f"{layer.bands[0].name} has more than {MOST_CLASSES} classes. "
            "Say that its `kind` is quantity, or reclassify it."
        )
