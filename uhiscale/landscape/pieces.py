"""The patches of one tile. Those that touch its border are pieces, to be joined with others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.adjacency import count_contacts, zone_keys
from uhiscale.kernels.patches import (
    ACROSS,
    ALONG,
    CELLS,
    FIRST_COLUMN,
    FIRST_ROW,
    Cell,
    add_patches,
    measure_patches,
)
from uhiscale.kernels.runs import components, find_runs
from uhiscale.landscape.cover import read_classes
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import Window

# The codes of the zones in a window, and each cell's place among them, or -1.
Zoning = Callable[[Window], tuple[np.ndarray, np.ndarray]]
_HALF = 1 << 31


def key_of(zones: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """One number for a class in a zone, which sorts by zone and then by class."""
    return zones.astype(np.int64) << 32 | classes + _HALF


def zone_and_class(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, (keys & 2 * _HALF - 1) - _HALF


@dataclass(frozen=True)
class Survey:
    """What is measured. Each zone is a landscape of its own; without zones, all is zone 0."""

    cover: Layer
    cell: Cell
    diagonal: bool
    # How many of the sums over patches are needed.
    sums: int
    zoning: Zoning | None = None
    # With a single tile, no patch is a piece.
    is_one_tile: bool = False

    def ids(self, patches: np.ndarray) -> np.ndarray:
        """A patch is named by its first cell in reading order, counted from 1."""
        return patches[:, FIRST_ROW] * self.cover.grid.width + patches[:, FIRST_COLUMN] + 1


class Totals(NamedTuple):
    """Of whole patches, for each key."""

    keys: np.ndarray
    cells: np.ndarray
    joins: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(
        cls, survey: Survey, keys: np.ndarray, places: np.ndarray, patches: np.ndarray, sums: int
    ) -> "Totals":
        """`places` gives each patch's key among `keys`, or -1 to leave the patch out."""
        own = np.zeros((len(keys), sums))
        add_patches(own, places, patches, survey.cell)
        cells, joins = (
            np.bincount(places + 1, counts, len(keys) + 1)[1:]
            for counts in (patches[:, CELLS], patches[:, ALONG] + patches[:, ACROSS])
        )
        present = cells > 0
        return cls(keys[present], cells[present], joins[present], own[present])


class Summary(NamedTuple):
    """What the first pass keeps of a tile."""

    zones: np.ndarray
    keys: np.ndarray
    cells: np.ndarray
    joins: np.ndarray
    sums: np.ndarray
    # The keys of two classes that meet, and their sides (along, across) the rows.
    pairs: np.ndarray
    sides: np.ndarray
    piece_keys: np.ndarray
    pieces: np.ndarray
    # The piece at each cell of the border, or -1.
    top: np.ndarray
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray


class Labelled:
    def __init__(self, survey: Survey, tile: Window) -> None:
        self.is_alone = survey.is_one_tile
        self.codes, self.classes = read_classes(survey.cover, tile)
        self.zones, self.cells = np.zeros(1, np.int64), self.classes
        if survey.zoning:
            self.zones, places = survey.zoning(tile)
            self.cells = zone_keys(self.classes, places, len(self.codes))
        self.keys = key_of(self.zones[:, np.newaxis], self.codes).ravel()
        self.runs = find_runs(self.cells, survey.diagonal)
        self.labels, count = components(len(self.runs.keys), self.runs.uppers, self.runs.lowers)
        # A run of missing cells is a patch too, whose place is -1.
        self.places, self.patches = measure_patches(self.runs, self.labels, count, *tile[:2])

    @cached_property
    def border(self) -> list[np.ndarray]:
        """The patch at each cell of the top, bottom, left and right."""
        if self.is_alone:
            return [self.labels[:0]] * 4
        runs, starts = self.runs, self.runs.row_starts
        rows = (slice(*starts[:2]), slice(*starts[-2:]))
        across = [np.repeat(self.labels[row], runs.ends[row] - runs.starts[row]) for row in rows]
        return [*across, self.labels[starts[:-1]], self.labels[starts[1:] - 1]]

    @cached_property
    def pieces(self) -> np.ndarray:
        touching = np.unique(np.concatenate(self.border))
        return touching[self.places[touching] >= 0]

    @cached_property
    def inner_places(self) -> np.ndarray:
        """`places`, with -1 for the pieces too."""
        places = self.places.copy()
        places[self.pieces] = -1
        return places


def summarise(survey: Survey, tile: Window) -> Summary:
    own = Labelled(survey, tile)
    classes = max(len(own.codes), 1)
    firsts, seconds, sides = count_contacts(own.cells, own.classes, len(own.keys), classes)
    numbers = np.full(len(own.places), -1, np.int32)
    numbers[own.pieces] = np.arange(len(own.pieces))
    top, bottom, left, right = (numbers[side] for side in own.border)
    return Summary(
        own.zones,
        *Totals.of(survey, own.keys, own.inner_places, own.patches, survey.sums),
        own.keys[np.column_stack([firsts, seconds])],
        sides,
        own.keys[own.places[own.pieces]],
        own.patches[own.pieces],
        top,
        bottom,
        left,
        right,
    )
