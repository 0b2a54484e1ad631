"""Exact Euclidean distances: to the true cells of a mask, and to line segments.

For a mask, each column's distance is found by two sweeps, and each row's by the lower envelope of
the columns' parabolas (Felzenszwalb and Huttenlocher). A block needs little from beyond itself:
the nearest true cell above and below in each column, and a list of true cells to either side.
"""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

# A row or column so far off that it stands for none.
FAR = 1 << 29
_RUN = 64
# Up to this many columns away, trying each in turn on whole vectors beats the envelope.
_NEAR = 96
_LEAF_CELLS = 64


class Beyond(NamedTuple):
    """True cells around a block, by row and column from its corner."""

    above: np.ndarray
    below: np.ndarray
    # Each is (row or column, cell), from the nearest column outwards.
    west: np.ndarray
    east: np.ndarray


@kernel
def outermost(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last true row of each column, and column of each row; or FAR and -FAR."""
    height, width = mask.shape
    rows, columns = np.empty((2, width), np.int32), np.empty((2, height), np.int32)
    first, last = rows[0], rows[1]
    first[:], last[:] = FAR, -FAR
    for row in range(height):
        line, here, west, east = mask[row], np.int32(row), np.int32(FAR), np.int32(-FAR)
        for column in range(width):
            first[column] = min(first[column], here if line[column] else np.int32(FAR))
            last[column] = max(last[column], here if line[column] else np.int32(-FAR))
        for column in range(width):
            west = min(west, np.int32(column) if line[column] else np.int32(FAR))
            east = max(east, np.int32(column) if line[column] else np.int32(-FAR))
        columns[0, row], columns[1, row] = west, east
    return rows, columns


@kernel
def block_distances(mask: np.ndarray, beyond: Beyond, down_m: float, across_m: float) -> np.ndarray:
    """Metres from each cell to the nearest true one. There must be one, here or beyond."""
    height, width = mask.shape
    steps, out = _column_steps(mask, beyond), np.empty((height, width), np.float32)
    room = width + beyond.west.shape[1] + beyond.east.shape[1] + 1
    places, heights, starts = np.empty(room), np.empty(room), np.empty(room)
    padded, squares = np.full(width + 2 * _NEAR + _RUN, np.inf), np.empty(width + _RUN)
    own, aspect, is_near = padded[_NEAR : _NEAR + width], (down_m / across_m) ** 2, True
    for row in range(height):
        rises = steps[row]
        for column in range(width):
            rise = np.float64(rises[column])
            own[column] = rise * rise * aspect if rise < FAR // 2 else np.inf
        if is_near:
            _pad(padded, width, row, aspect, beyond)
            is_near = _try_columns(padded, width, squares)
        if not is_near:
            _envelope(own, row, aspect, beyond, places, heights, starts, squares)
            is_near = squares[:width:16].max() < (_NEAR - 24) ** 2
        line = out[row]
        for column in range(width):
            line[column] = np.sqrt(squares[column]) * across_m
    return out


@kernel
def _column_steps(mask: np.ndarray, beyond: Beyond) -> np.ndarray:
    height, width = mask.shape
    steps = np.empty((height, width), np.int32)
    before = (-1 - beyond.above).astype(np.int32)
    for row in range(height):
        line, own = mask[row], steps[row]
        for column in range(width):
            own[column] = np.int32(0) if line[column] else np.int32(before[column] + 1)
        before = own
    before = (beyond.below - height).astype(np.int32)
    for row in range(height - 1, -1, -1):
        own = steps[row]
        for column in range(width):
            own[column] = min(own[column], np.int32(before[column] + 1))
        before = own
    return steps


@inner_kernel
def _pad(padded: np.ndarray, width: int, row: int, aspect: float, beyond: Beyond) -> None:
    """Enter the squared rises of the near columns outside the block."""
    for step in range(_NEAR):
        padded[step] = padded[_NEAR + width + step] = np.inf
    for cells in (beyond.west, beyond.east):
        for index in range(cells.shape[1]):
            place = cells[1, index] + _NEAR
            if place < 0 or place >= width + 2 * _NEAR:
                break
            rise = np.float64(cells[0, index] - row)
            padded[np.uintp(place)] = min(padded[np.uintp(place)], rise * rise * aspect)


@inner_kernel
def _try_columns(padded: np.ndarray, width: int, squares: np.ndarray) -> bool:
    """Fill a row from the near columns alone, or say that they are not enough."""
    for start in range(0, width, _RUN):
        count = min(_RUN, width - start)
        best, centre = squares[start : start + count], start + _NEAR
        own = padded[centre:]
        for cell in range(len(best)):
            best[cell] = own[cell]
        for step in range(1, _NEAR, 4):
            west, east, unsettled = padded[centre - step - 3 :], padded[centre + step :], 0
            for cell in range(len(best)):
                least = best[cell]
                for more in range(4):
                    one, other = west[np.uintp(cell + 3 - more)], east[np.uintp(cell + more)]
                    found = (one if one < other else other) + np.float64((step + more) ** 2)
                    least = found if found < least else least
                best[cell] = least
                unsettled += least > np.float64((step + 4) ** 2)
            if not unsettled:
                break
        if unsettled:
            return False
    return True


@inner_kernel
def _gaining(
    cells: np.ndarray, row: int, edge: int, aspect: float, places: np.ndarray, heights: np.ndarray
) -> int:
    """Note the outer cells that are nearer to a row's end than any before; no other can win."""
    best, count = np.inf, 0
    for index in range(cells.shape[1]):
        run, rise = np.float64(cells[1, index] - edge), np.float64(cells[0, index] - row)
        if run * run >= best:
            break
        if run * run + rise * rise * aspect < best:
            best = run * run + rise * rise * aspect
            count -= count > 0 and places[count - 1] == cells[1, index]
            places[count], heights[count] = cells[1, index], rise * rise * aspect
            count += 1
    return count


@inner_kernel
def _envelope(
    own: np.ndarray,
    row: int,
    aspect: float,
    beyond: Beyond,
    places: np.ndarray,
    heights: np.ndarray,
    starts: np.ndarray,
    squares: np.ndarray,
) -> None:
    count = _gaining(beyond.west, row, 0, aspect, places, heights)
    for index in range(count // 2):
        other = count - 1 - index
        places[index], places[other] = places[other], places[index]
        heights[index], heights[other] = heights[other], heights[index]
    for column in range(len(own)):
        places[count], heights[count] = column, own[column]
        count += own[column] < np.inf
    count += _gaining(beyond.east, row, len(own) - 1, aspect, places[count:], heights[count:])

    top, starts[0] = 0, -np.inf
    for index in range(1, count):
        place, height = places[index], heights[index]
        while True:
            ahead = height - heights[top] + (place - places[top]) * (place + places[top])
            span = 2 * (place - places[top])
            if ahead > starts[top] * span:
                break
            top -= 1
        top += 1
        places[top], heights[top], starts[top] = place, height, ahead / span
    starts[top + 1], top = np.inf, 0
    for column in range(len(own)):
        while starts[top + 1] < column:
            top += 1
        squares[column] = (column - places[top]) ** 2 + heights[top]


@inner_kernel
def _squared_gap(x: float, y: float, segments: np.ndarray, index: int | np.intp) -> float:
    x, y = x - segments[index, 0], y - segments[index, 1]
    across = segments[index, 2] - segments[index, 0]
    down = segments[index, 3] - segments[index, 1]
    along = min(max((x * across + y * down) / max(across * across + down * down, 1e-300), 0.0), 1.0)
    return (x - along * across) ** 2 + (y - along * down) ** 2


@kernel
def segment_distances(segments: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """The distance from each point of a lattice to the nearest of some rows (x, y, x, y).

    The lattice is halved again and again, and each half keeps the segments that could be nearest.
    """
    out, gaps = np.empty((len(ys), len(xs)), np.float32), np.empty(len(segments))
    waiting = [(0, len(ys), 0, len(xs), np.arange(len(segments)))]
    while waiting:
        top, bottom, left, right, near = waiting.pop()
        y, x = (ys[top] + ys[bottom - 1]) / 2, (xs[left] + xs[right - 1]) / 2
        for place, index in enumerate(near):
            gaps[place] = _squared_gap(x, y, segments, index)
        reach = np.sqrt(gaps[: len(near)].min()) + 2.001 * np.hypot(y - ys[top], x - xs[left])
        near = near[gaps[: len(near)] <= reach * reach * (1 + 1e-12)]
        if (bottom - top) * (right - left) <= _LEAF_CELLS or len(near) == 1:
            for row in range(top, bottom):
                for column in range(left, right):
                    least = np.inf
                    for index in near:
                        least = min(least, _squared_gap(xs[column], ys[row], segments, index))
                    out[row, column] = np.sqrt(least)
        elif bottom - top >= right - left:
            waiting.append((top, (top + bottom) // 2, left, right, near))
            waiting.append(((top + bottom) // 2, bottom, left, right, near))
        else:
            waiting.append((top, bottom, left, (left + right) // 2, near))
            waiting.append((top, bottom, (left + right) // 2, right, near))
    return out
