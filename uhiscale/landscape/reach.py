"""The second pass, for what must wait until patches are whole: GYRATE, ENN and the patch table."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from uhiscale.kernels.nearest import Segments, shorten
from uhiscale.kernels.patches import CELLS, COLUMNS, ROWS, SHAPE_SUMS, distance_sums, shapes_of
from uhiscale.landscape.counts import ALL_SUMS, MEASURES
from uhiscale.landscape.joining import Joined
from uhiscale.landscape.pieces import Labelled, Summary, Survey, zone_and_class
from uhiscale.raster.windows import Window

# A tile's neighbours are labelled again to search them, and the next tile needs most of them too.
_TILES_KEPT = 9
_SEVERAL = -1

Columns = dict[str, np.ndarray]
# Takes a part of the patch table and its number, on whichever worker made it.
Sink = Callable[[Columns, int], object]


class Reached(NamedTuple):
    """Of a tile: the last of the sums, over its whole patches; and what its pieces have found."""

    keys: np.ndarray
    sums: np.ndarray
    distances: np.ndarray
    squared_gaps: np.ndarray


class _Named(NamedTuple):
    labelled: Labelled
    ids: np.ndarray
    # Keys are places in `labelled.keys`.
    segments: Segments
    owners: np.ndarray


class Reach:
    """What every tile needs to know of the others."""

    def __init__(
        self, survey: Survey, tiles: Sequence[Window], summaries: Sequence[Summary], joined: Joined
    ) -> None:
        self.survey, self.tiles, self.owners = survey, list(tiles), joined.owners
        self.ids, self.centres = survey.ids(joined.patches), centres_of(joined.patches)
        self.contents = [
            _contents(own, self.ids[owners])
            for own, owners in zip(summaries, joined.owners, strict=True)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_named"}

    @cached_property
    def _named(self) -> Callable[[int], _Named]:
        return lru_cache(_TILES_KEPT)(self._name)

    def _name(self, number: int) -> _Named:
        tile, own = self.tiles[number], Labelled(self.survey, self.tiles[number])
        ids, runs = self.survey.ids(own.patches), own.runs
        ids[own.pieces] = self.ids[self.owners[number]]
        rows = np.repeat(np.arange(tile.top, tile.bottom), np.diff(runs.row_starts))
        firsts, lasts = (side.astype(np.int64) + tile.left for side in (runs.starts, runs.ends - 1))
        segments = Segments(rows, firsts, lasts, runs.keys.astype(np.int64), ids[own.labels])
        valid = runs.keys >= 0
        return _Named(own, ids, segments.where(valid), own.labels[valid])

    def measure(self, number: int) -> tuple[Reached, Columns]:
        """A tile's part of the sums, and the table of the patches that lie wholly inside it."""
        named, tile = self._named(number), self.tiles[number]
        own, centres = named.labelled, centres_of(named.labelled.patches)
        centres[own.pieces] = self.centres[self.owners[number]]
        distances = distance_sums(own.runs, own.labels, centres - tile[:2], self.survey.cell)
        gaps, inner = self._squared_gaps(number), own.inner_places >= 0
        keys = own.keys[own.places[inner]]
        table = patch_table(self.survey, keys, own.patches[inner], distances[inner], gaps[inner])
        return Reached(*last_sums(keys, table), distances[own.pieces], gaps[own.pieces]), table

    def _squared_gaps(self, number: int) -> np.ndarray:
        """Search the tile, then the others from near to far, while one could hold a nearer one."""
        (own, ids, segments, owners), cell = self._named(number), self.survey.cell
        least = (2 * min(cell)) ** 2
        least = least if self.survey.diagonal else min(least, cell[0] ** 2 + cell[1] ** 2)
        squared = np.full(len(ids), np.inf)
        shorten(squared, owners, segments, segments, cell, least)

        tile, others = self.tiles[number], np.array(self.tiles).T
        apart = _gaps_to(
            tile, others[0], others[0] + others[2] - 1, others[1], others[1] + others[3] - 1, cell
        )
        for other in np.argsort(apart, kind="stable")[1:]:
            unsettled = squared[owners] > max(apart[other], least)
            segments, owners = segments.where(unsettled), owners[unsettled]
            if not len(owners):
                break
            keys, sole = self.contents[other]
            if not len(keys):
                continue
            places = np.minimum(np.searchsorted(keys, own.keys), len(keys) - 1)[segments.keys]
            gaps = _gaps_to(
                self.tiles[other],
                segments.rows,
                segments.rows,
                segments.firsts,
                segments.lasts,
                cell,
            )
            asking = (keys[places] == own.keys[segments.keys]) & (sole[places] != segments.patches)
            asking &= gaps < squared[owners]
            if asking.any():
                self._ask(
                    other, tile, own.keys, segments.where(asking), owners[asking], squared, least
                )
        return squared

    def _ask(
        self,
        other: int,
        tile: Window,
        keys: np.ndarray,
        asking: Segments,
        owners: np.ndarray,
        squared: np.ndarray,
        least: float,
    ) -> None:
        theirs, _, targets, _ = self._named(other)
        asking = asking._replace(keys=np.searchsorted(theirs.keys, keys[asking.keys]))
        farthest = np.zeros(len(theirs.keys))
        np.maximum.at(farthest, asking.keys, squared[owners])
        gaps = _gaps_to(
            tile, targets.rows, targets.rows, targets.firsts, targets.lasts, self.survey.cell
        )
        shorten(
            squared,
            owners,
            asking,
            targets.where(gaps < farthest[targets.keys]),
            self.survey.cell,
            least,
        )


def centres_of(patches: np.ndarray) -> np.ndarray:
    return patches[:, [ROWS, COLUMNS]] / patches[:, [CELLS]]


def patch_table(
    survey: Survey,
    keys: np.ndarray,
    patches: np.ndarray,
    distances: np.ndarray,
    squared_gaps: np.ndarray,
) -> Columns:
    """`distances` are summed from each cell to its patch's centre."""
    cells, (rows, columns) = patches[:, CELLS], centres_of(patches).T
    x, y = survey.cover.grid.affine @ (columns + 0.5, rows + 0.5)
    # FRAGSTATS gives a single cell half a side.
    gyration = np.where(cells == 1, np.sqrt(np.prod(survey.cell)) / 2, distances / cells)
    nearest = np.sqrt(np.where(np.isinf(squared_gaps), np.nan, squared_gaps))
    zones, classes = zone_and_class(keys)
    measures = zip(MEASURES, (*shapes_of(patches, survey.cell), gyration, nearest), strict=True)
    return {
        "zone": zones,
        "patch": survey.ids(patches),
        "class": classes,
        "x": x,
        "y": y,
        "cells": cells,
        **dict(measures),
    }


def last_sums(keys: np.ndarray, table: Columns) -> tuple[np.ndarray, np.ndarray]:
    """For each key, the sums that follow `SHAPE_SUMS`."""
    distinct, places = np.unique(keys, return_inverse=True)
    cells, has_neighbour = table["cells"], ~np.isnan(table["ENN"])
    terms = [x * by for x in (table["GYRATE"], np.nan_to_num(table["ENN"])) for by in (1, x, cells)]
    sums = [
        np.bincount(places, own, len(distinct))
        for own in (*terms, has_neighbour, has_neighbour * cells)
    ]
    return distinct, np.array(sums, float).T.reshape(len(distinct), ALL_SUMS - SHAPE_SUMS)


def _contents(summary: Summary, piece_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A tile's keys, each with its only patch there if that reaches beyond the tile."""
    keys, places = np.unique(
        np.concatenate([summary.keys, summary.piece_keys]), return_inverse=True
    )
    ids = np.concatenate([np.full(len(summary.keys), _SEVERAL), piece_ids])
    sole = np.empty(len(keys), np.int64)
    sole[places] = ids
    sole[places[sole[places] != ids]] = _SEVERAL
    return keys, sole


def _gaps_to(
    tile: Window, top: Any, bottom: Any, left: Any, right: Any, cell: tuple[float, float]
) -> np.ndarray:
    """Squared metres from boxes, given by their first and last cells, to a tile."""
    down = np.maximum(np.maximum(tile.top - bottom, top - (tile.bottom - 1)), 0)
    across = np.maximum(np.maximum(tile.left - right, left - (tile.right - 1)), 0)
    return (down * cell[0]) ** 2 + (across * cell[1]) ** 2
