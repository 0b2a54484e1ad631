"""The cells that may not change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.landchange.covers import origin
from uhiscale.raster.classes import count_classes
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window
from uhiscale.sources.zones import Zones
from uhiscale.wording import listed


class Mask(NamedTuple):
    layer: Layer
    # Those that protect; None for any value.
    codes: Sequence[int] | None


def masks_of(areas: Zones, codes: Sequence[int] = ()) -> list[Mask]:
    """All polygons, or a raster's cells with some codes. One of 0 and 1 needs none."""
    if areas.names is not None:
        return [Mask(layer, None) for layer in areas.layers]
    [layer] = areas.layers
    counts = count_classes(layer)
    found = listed((f"{code} ({cells:,} cells)" for code, cells in counts.items()), 8)
    if not codes and not counts.keys() <= {0, 1}:
        raise UhiscaleError(
            f"{origin(layer)} has the codes {found}. Say which are protected, with "
            "`protected_codes` or --protected-codes."
        )
    if codes and counts.keys().isdisjoint(codes):
        raise UhiscaleError(f"{origin(layer)} has none of the codes {list(codes)}; it has {found}.")
    return [Mask(layer, codes or [1])]


class Protected(Derived):
    """1 where any mask protects, and 0 elsewhere."""

    def __init__(self, masks: Sequence[Mask]) -> None:
        super().__init__(Stack([mask.layer.select([0]) for mask in masks]), [Band("protected")])
        self.codes = [mask.codes for mask in masks]

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        pairs = zip(values, self.codes, strict=True)
        each = [~np.isnan(own) if codes is None else np.isin(own, codes) for own, codes in pairs]
        out[0] = np.logical_or.reduce(each)
