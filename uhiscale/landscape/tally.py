"""Counts of whole landscapes, with their patches joined across tiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.patches import LARGEST, SHAPE_SUMS, Cell
from uhiscale.landscape.counts import Counts
from uhiscale.landscape.joining import join_pieces
from uhiscale.landscape.pieces import Summary, Survey, Totals, summarise, zone_and_class
from uhiscale.landscape.reach import Reach, Reached, Sink, last_sums, patch_table
from uhiscale.raster.classes import MOST_CLASSES
from uhiscale.raster.tasks import map_resumable
from uhiscale.raster.windows import Window

MOST_ROWS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Counts by key, for the keys that occur."""

    cell: Cell
    zones: np.ndarray
    totals: Sequence[Totals]
    pairs: np.ndarray
    sides: np.ndarray
    # Keys, and the sums that follow `SHAPE_SUMS`.
    last_sums: Sequence[tuple[np.ndarray, np.ndarray]]

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(np.concatenate([zone_and_class(own.keys)[1] for own in self.totals]))

    def counts(self, zones: np.ndarray, classes: np.ndarray) -> Counts:
        """Laid out for ascending zones and classes, which include all that occur."""
        if len(self.classes) > MOST_CLASSES or len(zones) * len(classes) > MOST_ROWS:
            raise UhiscaleError(
                f"There are {len(classes):,} classes in {len(zones):,} zones. The limits are "
                f"{MOST_CLASSES:,} classes, and {MOST_ROWS:,} classes times zones."
            )
        shape = len(classes), len(zones)

        def places(keys: np.ndarray) -> np.ndarray:
            zone, code = zone_and_class(keys)
            return np.searchsorted(classes, code) * len(zones) + np.searchsorted(zones, zone)

        def summed(where: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(where, values, shape[0] * shape[1]).reshape(shape)

        keys, cells, joins, sums = map(np.concatenate, zip(*self.totals, strict=True))
        own = places(keys)
        patches = [summed(own, column) for column in sums.T]
        patches[LARGEST] = np.zeros(shape)
        np.maximum.at(patches[LARGEST].reshape(-1), own, sums[:, LARGEST])
        if self.last_sums:
            keys, sums = map(np.concatenate, zip(*self.last_sums, strict=True))
            patches += [summed(places(keys), column) for column in sums.T]

        # Each pair of classes in a zone, once from either side.
        first, second = places(self.pairs).T
        directed = np.concatenate(
            [
                first * len(classes) + second // len(zones),
                second * len(classes) + first // len(zones),
            ]
        )
        pairs, which = np.unique(directed, return_inverse=True)
        edges, edge_m = (
            np.bincount(which, np.tile(self.sides @ by, 2)) for by in ((1, 1), self.cell)
        )
        edge_counts = {"edges": edges, "edges_log": edges * np.log(edges)}
        edge_counts |= {"edge_m": edge_m, "edge_m_log": edge_m * np.log(edge_m)}
        by_class = {
            name: summed(pairs // max(len(classes), 1), values)
            for name, values in edge_counts.items()
        }
        by_class |= {"cells": summed(own, cells).astype(np.int64), "joins": summed(own, joins)}
        by_class["patches"] = np.array(patches)

        def source(name: str, of_classes: bool) -> np.ndarray:
            if of_classes:
                return by_class[name]
            total = by_class[name].sum(axis=-2)
            if name == "patches":
                total[LARGEST] = by_class[name][LARGEST].max(axis=0, initial=0)
            return total / 2 if name in edge_counts else total

        return Counts(source, self.cell)


def take_tally(
    survey: Survey,
    tiles: Sequence[Window],
    sink: Sink | None = None,
    label: str = "",
    run: Callable[..., list[Any]] = map_resumable,
) -> Tally:
    """Count the tiles of a rectangle, given in reading order. `sink` gets the patch table."""
    first = replace(survey, sums=min(survey.sums, SHAPE_SUMS), is_one_tile=len(tiles) == 1)
    summaries: list[Summary] = run(f"patches{label}", summarise, first, tiles, Summary)
    joined = join_pieces(survey, tiles, summaries)
    keys, places = np.unique(joined.keys, return_inverse=True)
    totals = [Totals(own.keys, own.cells, own.joins, own.sums) for own in summaries]
    totals.append(Totals.of(survey, keys, places.astype(np.int32), joined.patches, first.sums))

    last = []
    if sink or survey.sums > SHAPE_SUMS:
        job = Reach(first, tiles, summaries, joined), sink
        reached: list[Reached] = run(f"distances{label}", _reach, job, range(len(tiles)), Reached)
        owners, gaps = np.concatenate(joined.owners), np.full(len(joined.keys), np.inf)
        np.minimum.at(gaps, owners, np.concatenate([own.squared_gaps for own in reached]))
        distances = np.bincount(
            owners, np.concatenate([own.distances for own in reached]), len(gaps)
        )
        table = patch_table(survey, joined.keys, joined.patches, distances, gaps)
        last = [*((own.keys, own.sums) for own in reached), last_sums(joined.keys, table)]
        if sink:
            sink(table, len(tiles))
    return Tally(
        survey.cell,
        np.unique(np.concatenate([own.zones for own in summaries])),
        totals,
        np.concatenate([joined.pairs, *(own.pairs for own in summaries)]),
        np.concatenate([joined.sides, *(own.sides for own in summaries)]),
        last,
    )


def in_this_thread(
    _label: str,
    function: Callable[[Any, Any], Any],
    shared: Any,
    items: Sequence[Any],
    _kind: Any = None,
) -> list[Any]:
    """Stands in for `map_resumable` inside a task."""
    return [function(shared, item) for item in items]


def _reach(job: tuple[Reach, Sink | None], number: int) -> Reached:
    reach, sink = job
    reached, table = reach.measure(number)
    if sink:
        sink(table, number)
    return reached
