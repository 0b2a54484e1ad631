"""A plan's changes to the ground."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.heat.ground import Ground
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.layer import Band, Category, Derived, Layer, Stack
from uhiscale.raster.legends import place_of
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
    values: Mapping[str, float | str]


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
    legend = ground.legend or tuple(Category(*own) for own in enumerate(ground.shares))

    def share(word: str) -> int:
        if ground.cover:
            return place_of(word, legend)
        return list(ground.shares).index(choose(word, ground.shares, "share"))

    values = dict.fromkeys(range(len(legend)), 0.0) if edit.becomes else {}
    values |= {share(word): own for word, own in edit.becomes.items()}
    total = sum(values.values())
    # Shares may leave ground over. But 1 % in all was meant as fractions.
    if total > 1.001 or 0 < total < 0.0101 or (edit.becomes and ground.cover and total < 0.999):
        raise UhiscaleError(f"What the ground `becomes` adds up to {100 * total:g} %, not 100.")
    others = {band.name: n for n, band in enumerate(bands) if n >= len(legend)}
    for word, value in edit.values.items():
        values |= _layer_values(word, value, others, ground)
    add = {share(word): points for word, points in edit.add.items()}
    water = water_codes(Band("", legend=legend))
    dry = [n for n, own in enumerate(legend) if own.code not in water]
    # The place after the shares stands for the ground that none of them covers.
    givers = list(map(share, edit.give_way)) or dry + [len(legend)] * bool(ground.shares)
    givers = sorted(set(givers) - set(add))
    if not givers and abs(sum(add.values())) > 1e-6:
        raise UhiscaleError("No class is left to give way. Name one in `instead_of`.")
    return _Step(values, add, givers)


def _layer_values(
    word: str, value: float | str, places: Mapping[str, int], ground: Ground
) -> dict[int, float]:
    name = choose(word, dict.fromkeys([*ground.layers, *places]), "layer")
    if legend := name in ground.layers and ground.layers[name].bands[0].legend:
        chosen = legend[place_of(value, legend)]
        return {places[f"{name} share {own.code}"]: float(own == chosen) for own in legend}
    if isinstance(value, str) or not np.isfinite(value):
        raise UhiscaleError(f"{name} is a quantity, so `set` it to a number, not {value!r}.")
    return {places[choose(name, places, "band")]: value}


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
            if step.add:
                _move(cells[: self.shares], step, part)
            out[:, inside] = cells


def _move(shares: np.ndarray, step: _Step, covered: np.ndarray) -> None:
    """What one share loses goes first to those that gain. The givers settle the rest.

    They do so as far as there is ground to take, and in proportion to what each has.
    """
    parts = np.vstack([shares, np.maximum(1 - shares.sum(axis=0), 0)])
    places, points = list(step.add), np.outer(list(step.add.values()), covered)
    gains, losses = np.maximum(points, 0), np.clip(-points, 0, parts[places])
    wanted, freed, spare = gains.sum(axis=0), losses.sum(axis=0), parts[step.givers].sum(axis=0)
    gained = np.minimum(wanted, freed + spare)
    if not step.givers:
        losses *= _ratio(gained, freed, 0)
    parts[places] += gains * _ratio(gained, wanted, 0) - losses
    if step.givers:
        portions = _ratio(parts[step.givers], spare, 1 / len(step.givers))
        parts[step.givers] -= (gained - freed) * portions
    shares[...] = parts[:-1]


def _ratio(part: np.ndarray, whole: np.ndarray, otherwise: float) -> np.ndarray:
    return np.asarray(
        np.divide(part, whole, out=np.full(part.shape, otherwise, float), where=whole > 0)
    )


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
