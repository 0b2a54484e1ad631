"""The classes of dated cover maps, and how many cells went from each to each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.automaton import MOST_CLASSES
from uhiscale.kernels.codes import count_places
from uhiscale.raster.classes import read_codes
from uhiscale.raster.colours import coloured
from uhiscale.raster.files import RasterFile
from uhiscale.raster.layer import Category, Layer
from uhiscale.raster.legends import Legend
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import Window


class Crossing(NamedTuple):
    """The cells with each combination of codes in some layers. None stands for missing."""

    layers: Sequence[Layer]
    cells: Mapping[tuple[int | None, ...], int]

    def counts(self, index: int) -> dict[int, int]:
        totals: Counter[int] = Counter()
        for codes, cells in self.cells.items():
            if (code := codes[index]) is not None:
                totals[code] += cells
        return dict(sorted(totals.items()))

    def table(self, indices: Sequence[int], *axes: Sequence[int]) -> np.ndarray:
        """An axis for each of some layers, over the given codes. Other cells are left out."""
        places = [{code: place for place, code in enumerate(codes)} for codes in axes]
        table = np.zeros([len(codes) for codes in axes], np.int64)
        for codes, cells in self.cells.items():
            at = [own.get(codes[i], -1) for i, own in zip(indices, places, strict=True)]  # type: ignore[arg-type]
            table[tuple(at)] += cells * (-1 not in at)
        return table

    def mention(self, index: int, code: int) -> str:
        cells = self.counts(index)[code]
        return f"{origin(self.layers[index])} has the code {code} in {cells:,} cell" + "s" * (
            cells > 1
        )


def cross(layers: Sequence[Layer]) -> Crossing:
    """Tabulate layers of classes on one grid against each other."""
    totals: Counter[tuple[int | None, ...]] = Counter()
    for _, cells in each_result("count classes", _cross, layers, list(layers[0].extent.tiles())):
        totals.update(cells)
    return Crossing(layers, totals)


def _cross(layers: Sequence[Layer], tile: Window) -> dict[tuple[int | None, ...], int]:
    combinations: list[tuple[int | None, ...]] = [()]
    joint = np.zeros(tile.cells, np.int32)
    for number, layer in enumerate(layers, 1):
        codes, places = read_codes(layer, tile)
        if len(codes) > MOST_CLASSES:
            raise too_many_classes(origin(layer))
        own = [None, *codes.tolist()]
        joint = joint * len(own) + places.ravel() + 1
        counts = count_places(joint, len(combinations) * len(own))
        found = np.flatnonzero(counts)
        combinations = [(*combinations[n // len(own)], own[n % len(own)]) for n in found]
        if number < len(layers):
            joint = (np.cumsum(counts > 0, dtype=np.int32) - 1)[joint]
    return dict(zip(combinations, counts[found].tolist(), strict=True))


def too_many_classes(what: str) -> UhiscaleError:
    return UhiscaleError(
        f"{what} has more than {MOST_CLASSES} classes, the most that can change. "
        "If it is land cover, merge classes with `reclassify`."
    )


def origin(layer: Layer) -> str:
    """The file behind a layer, or else its name."""
    inner: object = layer
    while inner is not None and not isinstance(inner, RasterFile):
        inner = getattr(inner, "source", None) or getattr(inner, "layers", [None])[0]
    return inner.path if inner else layer.bands[0].name


def legend_for(codes: Sequence[int], layers: Sequence[Layer], names: Mapping[int, str]) -> Legend:
    """`codes` with the given names, or else those of the last layer that knows them."""
    if len(codes) > MOST_CLASSES:
        raise too_many_classes("The cover")
    _require_same_codes([names, *({c.code: c.name for c in own.bands[0].legend} for own in layers)])
    known = {own.code: own for layer in layers for own in layer.bands[0].legend}
    legend = []
    for code in sorted(codes):
        _, name, colour = known.get(code, (code, str(code), None))
        legend.append(Category(code, names.get(code, name), colour))
    if len({own.name.casefold() for own in legend}) < len(legend):
        raise UhiscaleError(f"Two classes share a name: {', '.join(c.name for c in legend)}.")
    return coloured(legend)


def _require_same_codes(legends: Sequence[Mapping[int, str]]) -> None:
    """Maps that are classified apart may number the same classes differently."""
    codes: dict[str, int] = {}
    for legend in legends:
        own = {name.casefold(): code for code, name in legend.items()}
        if name := next((name for name in own if codes.get(name, own[name]) != own[name]), None):
            raise UhiscaleError(
                f"The class {name} has the code {codes[name]} in one legend and {own[name]} in "
                "another. Give every step the same `names`, or reclassify a map."
            )
        codes |= own
