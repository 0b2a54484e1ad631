"""The counts from which every metric is computed, whatever the scope."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from uhiscale.kernels.patches import SHAPE_MEASURES, SHAPE_SUMS, Cell

MEASURES = (*SHAPE_MEASURES, "GYRATE", "ENN")
# After the three sums of each measure come the number and cells of the patches with an ENN.
NEIGHBOURED, NEIGHBOURED_CELLS, ALL_SUMS = range(SHAPE_SUMS + 6, SHAPE_SUMS + 9)

# Gives a count by its name, as (class, landscape) if asked by class and else as (landscape,).
Source = Callable[[str, bool], np.ndarray]


class _Count:
    """Fetched from the source on first use, so a scope counts only what its metrics need."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, counts: "Counts", _owner: type) -> np.ndarray:
        value = vars(counts)[self.name] = counts.source(self.name, counts.by_class)
        return value


class Counts:
    """Of many landscapes at once: for each class, or for all classes together."""

    cells = _Count()
    # Sides shared by two cells of one class.
    joins = _Count()
    # Sides shared with another class, and their length. All together, each counts once.
    edges = _Count()
    edge_m = _Count()
    # Σ x ln x of those, over the other classes or over the pairs of classes.
    edges_log = _Count()
    edge_m_log = _Count()
    # The sums of `kernels.patches`, along a first axis.
    patches = _Count()

    def __init__(self, source: Source, cell: Cell, classes: "Counts | None" = None) -> None:
        self.source, self.cell, self.by_class = source, cell, classes is None
        self.cell_m2 = cell[0] * cell[1]
        self.classes = classes or self

    @cached_property
    def whole(self) -> "Counts":
        return Counts(self.source, self.cell, self) if self.by_class else self

    @cached_property
    def share(self) -> np.ndarray:
        return self.cells / self.whole.cells

    @cached_property
    def richness(self) -> np.ndarray:
        return np.count_nonzero(self.classes.cells, axis=0)

    @cached_property
    def perimeter(self) -> np.ndarray:
        """Of all patches, in cell sides, the landscape's boundary included."""
        return 4.0 * self.cells - 2.0 * self.joins
