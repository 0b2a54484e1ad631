"""Rectangles of cells, and the ways a grid is cut into them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

CHUNK = 512
TILE = 2 * CHUNK


class Window(NamedTuple):
    """A rectangle of cells, which may reach beyond its grid."""

    top: int
    left: int
    height: int
    width: int

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float) -> "Window":
        """The cells that a box, given in cells, touches."""
        row, column = math.floor(top), math.floor(left)
        return cls(row, column, math.floor(bottom) + 1 - row, math.floor(right) + 1 - column)

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def chunks(self) -> int:
        return math.ceil(self.height / CHUNK) * math.ceil(self.width / CHUNK)

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The window as rasterio takes it."""
        return (self.top, self.bottom), (self.left, self.right)

    def __and__(self, other: "Window") -> "Window":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Window(top, left, max(bottom - top, 0), max(right - left, 0))

    def grown(self, rows: int, columns: int) -> "Window":
        return Window(
            self.top - rows, self.left - columns, self.height + 2 * rows, self.width + 2 * columns
        )

    def anchored(self, side: int) -> "Window":
        """This window, grown to multiples of `side` from the grid's corner."""
        top, left = self.top // side * side, self.left // side * side
        bottom, right = (-(-edge // side) * side for edge in (self.bottom, self.right))
        return Window(top, left, bottom - top, right - left)

    def moved(self, rows: int, columns: int) -> "Window":
        return self._replace(top=self.top + rows, left=self.left + columns)

    def slices(self, within: "Window | None" = None) -> tuple[slice, slice]:
        """Where these cells lie in an array of the whole grid, or of the window `within`."""
        top, left = (self.top - within.top, self.left - within.left) if within else self[:2]
        return slice(top, top + self.height), slice(left, left + self.width)

    def halves(self) -> tuple["Window", "Window"]:
        if self.height >= self.width:
            upper = self._replace(height=self.height // 2)
            return upper, self._replace(top=upper.bottom, height=self.height - upper.height)
        western = self._replace(width=self.width // 2)
        return western, self._replace(left=western.right, width=self.width - western.width)

    def tiles(self, side: int = TILE) -> Iterator["Window"]:
        """This window, cut at every multiple of `side` from the grid's corner."""
        if self.cells:
            for top in range(self.top // side * side, self.bottom, side):
                for left in range(self.left // side * side, self.right, side):
                    yield self & Window(top, left, side, side)
