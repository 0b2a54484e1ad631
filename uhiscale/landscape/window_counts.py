"""Counts of the moving windows of a tile, each made only if a metric asks for it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from uhiscale.kernels.patches import Cell
from uhiscale.kernels.runs import find_runs
from uhiscale.kernels.window_counts import Placing, window_counts, x_log_x
from uhiscale.kernels.window_patches import Index, index_runs, window_patches

_PAIRS_AT_ONCE = 64


class Scenery:
    """The classes under a tile's windows, and the planes derived from them for counting."""

    def __init__(
        self,
        classes: np.ndarray,
        class_count: int,
        spans: np.ndarray,
        cell: Cell,
        diagonal: bool,
        sums: int,
        grid_row: int,
    ) -> None:
        self.classes, self.class_count = classes.astype(np.int16), class_count
        self.spans, self.cell, self.diagonal, self.sums, self.grid_row = (
            spans,
            cell,
            diagonal,
            sums,
            grid_row,
        )
        # Each cell with its neighbour along the row, and across; and where both are in a window.
        own = self.classes
        self.neighbours = (own[:, :-1], own[:, 1:]), (own[:-1], own[1:])
        above, below = spans[:-1], spans[1:]
        shared = np.column_stack([np.maximum(above, below)[:, 0], np.minimum(above, below)[:, 1]])
        self.neighbour_spans = spans - (0, 1), shared
        self._planes: dict[tuple[str, bool], list[np.ndarray]] = {}

    def count(self, placing: Placing, name: str, by_class: bool) -> np.ndarray:
        """A `Source` of counts for a block of windows. By class, the last is an absent one."""
        codes = range(self.class_count + 1 if by_class else 1)
        if name == "patches":
            shape = len(codes), self.sums
            found = window_patches(
                self._index, self.spans, placing, self.grid_row, shape, self.diagonal, self.cell
            ).T
            return found if by_class else found[:, 0]
        if name == "cells":
            counts = window_counts(self._marks(name, by_class)[0], self.spans, placing, codes)
        elif name.endswith("_log"):
            counts = self._logs(placing, name == "edge_m_log")
            return counts if by_class else counts.sum(axis=0) / 2
        else:
            planes = self._marks("joins" if name == "joins" else "edges", by_class)
            along, across = self._both_ways(planes, placing, codes)
            counts = (
                along * self.cell[0] + across * self.cell[1] if name == "edge_m" else along + across
            )
        return counts if by_class else counts[0]

    def _both_ways(
        self, planes: list[np.ndarray], placing: Placing, codes: range
    ) -> Iterator[np.ndarray]:
        for own, spans in zip(planes, self.neighbour_spans, strict=True):
            yield window_counts(own, spans, placing, codes)

    def _marks(self, name: str, by_class: bool) -> list[np.ndarray]:
        """Stacks of planes that hold a class, or 0 for any, where there is something to count."""
        if (name, by_class) not in self._planes:
            stacks = []
            for first, second in [(self.classes,) * 2] if name == "cells" else self.neighbours:
                counted = (
                    first >= 0
                    if name == "cells"
                    else ((first | second) >= 0) & ((first == second) == (name == "joins"))
                )
                # 0 where it counts and -1 where not, which hides any class that it is joined to.
                hidden = counted.astype(np.int16) - 1
                owners = (first, second) if name == "edges" else (first,)
                stacks.append(
                    np.array([own | hidden for own in owners]) if by_class else hidden[np.newaxis]
                )
            self._planes[name, by_class] = stacks
        return self._planes[name, by_class]

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The pairs of classes that meet, and planes of their numbers."""
        size = self.class_count + 1
        codes = [
            np.where(
                hidden[0], size * size, np.minimum(a, b).astype(np.int32) * size + np.maximum(a, b)
            )
            for hidden, (a, b) in zip(self._marks("edges", False), self.neighbours, strict=True)
        ]
        numbers = np.zeros(size * size + 1, np.int32)
        for own in codes:
            numbers[own] = 1
        present = np.flatnonzero(numbers[:-1])
        numbers[present], numbers[-1] = np.arange(len(present)), -1
        numbers = numbers.astype(np.int16 if len(present) < 2**15 else np.int32)
        return np.column_stack(np.divmod(present, size)), [
            numbers[own][np.newaxis] for own in codes
        ]

    def _logs(self, placing: Placing, in_metres: bool) -> np.ndarray:
        (pairs, planes), (height, width) = self._pairs, self.cell if in_metres else (1, 1)
        totals = np.zeros((self.class_count + 1, placing.rows * placing.columns))
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            group = range(first, min(first + _PAIRS_AT_ONCE, len(pairs)))
            for pair, along, across in zip(
                pairs[first:], *self._both_ways(planes, placing, group), strict=False
            ):
                if height == width:
                    sides = along + across
                    term = x_log_x(sides[np.newaxis])
                    term = term if height == 1 else height * (term + np.log(height) * sides)
                else:
                    length = along * height + across * width
                    term = length * np.log(np.where(length > 0, length, 1))
                for own in pair:
                    totals[own] += term
        return totals

    @cached_property
    def _index(self) -> Index:
        runs = find_runs(self.classes.astype(np.int32), self.diagonal)
        return index_runs(runs, self.classes.shape[1])
