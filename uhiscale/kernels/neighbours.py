"""The exact nearest neighbours of many points.

Bands are so correlated that a few principal components hold most of any distance. On those
axes the known points are boxed 64 at a time, and most boxes are ruled out unopened. That search
is in float32 and only a sieve: what passes is measured in float64 on the values as given.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.lanes import LANES, add_squares, at_most
from uhiscale.kernels.memory import aligned_empty

_LEADING_AXES = 8
# Far more than float32 loses, as a share of the points' distances from their centre.
_ROUNDING = 1e-5


class Index(NamedTuple):
    points: np.ndarray
    centre: np.ndarray
    axes: np.ndarray
    # (box, axis, lane) and (box, lane). Spare lanes are NaN.
    rotated: np.ndarray
    members: np.ndarray
    # (leading axis, box)
    lows: np.ndarray
    highs: np.ndarray
    radius: float
    # How many a search finds.
    wanted: int

    @classmethod
    def of(cls, points: np.ndarray, wanted: int) -> "Index":
        """From finite (point, feature)."""
        points = np.ascontiguousarray(points, float)
        centre = points.mean(axis=0)
        axes = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, ::-1].copy()
        turned = (points - centre) @ axes
        kept = _first_copies(points, wanted)
        members = np.full((-(-len(kept) // LANES), LANES), -1)
        members.flat[: len(kept)] = _boxed(turned[:, :_LEADING_AXES], kept)
        rotated = aligned_empty((len(members), len(centre), LANES), np.float32)
        rotated[...] = np.where(members[..., None] < 0, np.nan, turned[members]).swapaxes(1, 2)
        lows, highs = (
            own(rotated[:, :_LEADING_AXES], 2).T.copy() for own in (np.nanmin, np.nanmax)
        )
        radius = float(np.linalg.norm(turned, axis=1).max())
        return cls(
            points, centre, axes, rotated, members, lows, highs, radius, min(wanted, len(points))
        )

    def nearest(self, queries: np.ndarray) -> np.ndarray:
        """(query, rank): the numbers of the nearest points, the lower first if they tie."""
        queries = np.ascontiguousarray(queries, float)
        turned = ((queries - self.centre) @ self.axes).astype(np.float32)
        slack = _ROUNDING * (np.linalg.norm(turned, axis=1) + self.radius)
        return _search(self, queries, turned, slack, self.wanted)


def _first_copies(points: np.ndarray, most: int) -> np.ndarray:
    """Later copies of a point lose every tie, and a layer such as height is mostly one value."""
    rows = points.view(f"V{points[0].nbytes}").ravel()
    order = np.argsort(rows, kind="stable")
    return np.delete(np.arange(len(rows)), order[most:][rows[order[most:]] == rows[order[:-most]]])


def _boxed(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The members in an order in which each run of 64 lies close together."""
    if len(members) <= LANES:
        return members
    own = points[members]
    members = members[np.argsort(own[:, own.var(axis=0).argmax()], kind="stable")]
    half = -(-len(members) // (2 * LANES)) * LANES
    return np.concatenate([_boxed(points, members[:half]), _boxed(points, members[half:])])


@kernel
def _search(
    index: Index, queries: np.ndarray, turned: np.ndarray, slack: np.ndarray, count: int
) -> np.ndarray:
    found, squares = np.zeros((len(queries), count), np.int64), np.empty(count)
    gaps, sums = np.empty(len(index.members), np.float32), np.empty(LANES, np.float32)
    for number, query in enumerate(queries):
        _gaps_to_boxes(index, turned[number], gaps)
        squares[:], limit, first = np.inf, np.float32(np.inf), np.argmin(gaps)
        # Neighbouring boxes are alike, so the search goes outwards from the nearest.
        for step in range(2 * max(first, len(gaps) - first) + 1):
            box = first + (step + 1) // 2 if step % 2 else first - step // 2
            if 0 <= box < len(gaps) and gaps[box] <= limit:
                passed = _sieve(index.rotated[box], turned[number], limit, sums)
                while passed:
                    lane = trailing_zeros(passed)
                    passed &= passed - 1
                    if sums[lane] <= limit:
                        _rank(index.points, index.members[box, lane], query, squares, found[number])
                        limit = np.float32((np.sqrt(squares[-1]) + slack[number]) ** 2)
    return found


@inner_kernel
def _gaps_to_boxes(index: Index, query: np.ndarray, gaps: np.ndarray) -> None:
    gaps.fill(0)
    for axis in range(len(index.lows)):
        lows, highs, at = index.lows[axis], index.highs[axis], query[axis]
        for box in range(len(gaps)):
            below, above = lows[box] - at, at - highs[box]
            gap = below if below > above else above
            gaps[box] += gap * gap if gap > 0 else np.float32(0)


@inner_kernel
def _sieve(box: np.ndarray, query: np.ndarray, limit: np.float32, sums: np.ndarray) -> int:
    """Mask of a box's points whose squared distances, left in `sums`, are within the limit."""
    sums.fill(0)
    for axis in range(len(query)):
        if axis == _LEADING_AXES and not at_most(sums, 0, limit):
            return 0
        add_squares(sums, box, axis * LANES, query[axis])
    return at_most(sums, 0, limit)


@inner_kernel
def _rank(
    points: np.ndarray, point: int, query: np.ndarray, squares: np.ndarray, found: np.ndarray
) -> None:
    square, place = 0.0, len(squares)
    for feature, value in enumerate(points[point]):
        square += (value - query[feature]) ** 2
    while place and (square, point) < (squares[place - 1], found[place - 1]):
        place -= 1
        if place + 1 < len(squares):
            squares[place + 1], found[place + 1] = squares[place], found[place]
    if place < len(squares):
        squares[place], found[place] = square, point
