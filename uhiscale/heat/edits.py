"""A plan's changes to the ground."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.ground import Ground
from uhiscale.landchange.covers import place_of
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.windows import Window
from uhiscale.sources.burning import covered_totals
from uhiscale.sources.feature_index import meets
from uhiscale.thermal.surfaces import water_codes


class Edit(NamedTuple):
    """Classes and layers go by code or name. Shares and points are from 0 to 1."""

    # In cells, and not overlapping. With None, everywhere.
    polygons: np.ndarray | None
    becomes: Mapping[str, float]
    add: Mapping[str, float]
    # The classes that give way, or gain what is taken away. By default, all others but water.
    give_way: Sequence[str]
    values: Mapping[str, float]


class _Step(NamedTuple):
    """An edit, by places among the bands."""

    values: dict[int, float]
    add: dict[int, float]
    givers: list[int]


def edited_shares(cells: Layer, ground: Ground, edits: Sequence[Edit]) -> Layer:
    """The ground's bands, shares first. An edit counts by how much of a cell it covers."""
    if not edits:
        return cells
    steps = [_step(own, cells.bands, ground) for own in edits]
    covered = [_Covered(cells.grid, own.polygons) for own in edits]
    return _EditedShares(cells, covered, steps, len(ground.shares or ground.legend))


def edited_cover(cover: Layer, edits: Sequence[Edit]) -> Layer:
    """A cell that an edit covers half of takes its class."""
    for edit in edits:
        if edit.add or edit.values or len(edit.becomes) != 1:
            raise UhiscaleError("For a model of landscape pattern, an edit `becomes` one class.")
        legend = cover.bands[0].legend
        code = legend[place_of(next(iter(edit.becomes)), legend)].code
        cover = _EditedCover(Stack([cover, _Covered(cover.grid, edit.polygons)]), code)
    return cover


def _step(edit: Edit, bands: Sequence[Band], ground: Ground) -> _Step:
    def share(word: str) -> int:
        names = list(ground.shares)
        return (
            place_of(word, ground.legend)
            if ground.cover
            else names.index(choose(word, names, "share"))
        )

    count, places = len(ground.shares or ground.legend), {b.name: n for n, b in enumerate(bands)}
    values = dict.fromkeys(range(count), 0.0) if edit.becomes else {}
    values |= {share(word): own for word, own in edit.becomes.items()}
    if (total := sum(values.values())) > 1.001 or (edit.becomes and ground.cover and total < 0.999):
        raise UhiscaleError(f"What the ground `becomes` adds up to {100 * total:g} %, not 100.")
    for word, value in edit.values.items():
        name = choose(word, dict.fromkeys([*ground.layers, *list(places)[count:]]), "layer")
        if legend := name in ground.layers and ground.layers[name].bands[0].legend:
            chosen = legend[place_of(f"{value:g}", legend)]
            values |= {places[f"{name} share {own.code}"]: float(own == chosen) for own in legend}
        else:
            values[places[choose(name, list(places)[count:], "band")]] = value
    add = {share(word): points for word, points in edit.add.items()}
    water = (
        [share(str(code)) for code in water_codes(ground.cover.bands[0])] if ground.cover else []
    )
    # The place after the shares stands for the ground that none of them covers.
    givers = list(map(share, edit.give_way)) or [
        n for n in range(count + bool(ground.shares)) if n not in water
    ]
    givers = [own for own in givers if own not in add]
    if add and not givers:
        raise UhiscaleError("No class is left to give way. Name one in `instead_of`.")
    return _Step(values, add, givers)


class _EditedShares(Derived):
    def __init__(
        self, cells: Layer, covered: Sequence[Layer], steps: Sequence[_Step], shares: int
    ) -> None:
        super().__init__(Stack([cells, *covered]), cells.bands)
        self.steps, self.shares = steps, shares

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = values[: len(out)]
        for step, covered in zip(self.steps, values[len(out) :], strict=True):
            inside = covered > 0
            cells, part = out[:, inside], covered[inside]
            for place, value in step.values.items():
                cells[place] += part * (value - cells[place])
            for place, points in step.add.items():
                _move(cells[: self.shares], place, step.givers, points * part)
            out[:, inside] = cells


def _move(shares: np.ndarray, place: int, givers: list[int], points: np.ndarray) -> None:
    """As far as there is ground to take, and in proportion to what each giver has."""
    parts = np.vstack([shares, np.maximum(1 - shares.sum(axis=0), 0)])
    total = parts[givers].sum(axis=0)
    moved = np.clip(points, -parts[place], total)
    parts[givers] -= moved * np.where(
        total > 0, parts[givers] / np.where(total > 0, total, 1), 1 / len(givers)
    )
    parts[place] += moved
    shares[...] = parts[:-1]


class _EditedCover(Derived):
    def __init__(self, source: Layer, code: int) -> None:
        super().__init__(source, source.bands[:1])
        self.code = code

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0] = np.where((values[1] >= 0.5) & ~np.isnan(values[0]), self.code, values[0])


class _Covered(Blockwise):
    def __init__(self, grid: GeoBox, polygons: np.ndarray | None) -> None:
        super().__init__(grid, [Band("covered", "1")])
        self.polygons = polygons

    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        if self.polygons is None:
            out[...] = 1
            return
        near = self.polygons[meets(shapely.bounds(self.polygons), block)]
        # Rounded, or the dust of summing would edit cells beside a polygon.
        out[0] = covered_totals(near, np.ones((len(near), 1)), block)[0][part].round(5)
