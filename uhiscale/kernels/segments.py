"""Region merging by local mutual best fit (Baatz and Schäpe 2000).

In each pass, two neighbours merge if each is the other's cheapest and the cost is below the limit.
A segment that is *held* has neighbours not yet known, so it waits, and so does any segment whose
cheapest neighbour waits. That keeps the edge of a block from shaping the segments beside it.
"""

from typing import NamedTuple

import numba
import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel

# The columns of `shapes`. A box's sides are inclusive.
CELLS, PERIMETER, TOP, LEFT, BOTTOM, RIGHT, FIRST_COLUMN, STATE = range(8)
FREE, HELD, MERGED = range(3)
# The columns of `edges`. A cost is the bits of a float32, made to sort as an integer.
ONE, OTHER, SIDES, COST = range(4)
_TOO_DEAR = 2**31 - 1
_NO_EDGE = 2**63 - 1
# Unsigned, which spares numba the check for a negative index.
Place = np.uint32
# A call would copy the whole graph's descriptors, which costs more than these functions do.
_inlined = numba.njit(error_model="numpy", forceinline=True, _nrt=False)


class Graph(NamedTuple):
    """Segments in the order of their first cells, and each pair of neighbours once."""

    shapes: np.ndarray
    # Each band's mean, then each band's sum of squared deviations, then the heterogeneity.
    moments: np.ndarray
    edges: np.ndarray


class Criterion(NamedTuple):
    # Of the first bands, the colour term's own weight included. Other bands are only carried.
    weights: np.ndarray
    compactness: float
    smoothness: float
    limit: float


@_inlined
def _outline(cells: np.float32, perimeter: int, box: int, criterion: Criterion) -> np.float32:
    compact = np.float32(criterion.compactness) * np.sqrt(cells)
    smooth = np.float32(criterion.smoothness) * cells / np.float32(box)
    return np.float32(perimeter) * (compact + smooth)


@kernel
def cell_graph(
    values: np.ndarray, top: int, left: int, criterion: Criterion
) -> tuple[Graph, np.ndarray]:
    """A segment for each cell that has every weighted band, and each cell's segment or -1."""
    bands, height, width = values.shape
    places = np.full((height, width), -1, np.int32)
    shapes = np.empty((height * width, 8), np.int32)
    moments = np.zeros((height * width, 2 * bands + 1), np.float32)
    edges, count, pairs = np.empty((2 * height * width, 4), np.int32), 0, 0
    single = _outline(np.float32(1), 4, 4, criterion)
    for row in range(height):
        for column in range(width):
            is_whole = True
            for band in range(bands):
                value = moments[count, band] = values[band, row, column]
                is_whole &= np.isfinite(value) | (band >= len(criterion.weights))
            if is_whole:
                places[row, column], moments[count, 2 * bands] = count, single
                y, x = top + row, left + column
                for field, value in enumerate((1, 4, y, x, y, x, x, FREE)):
                    shapes[count, field] = value
                above = places[row - 1, column] if row else -1
                for other in (above, places[row, column - 1] if column else -1):
                    if other >= 0:
                        edges[pairs, ONE], edges[pairs, OTHER], edges[pairs, SIDES] = (
                            other,
                            count,
                            1,
                        )
                        pairs += 1
                count += 1
    return Graph(shapes[:count], moments[:count], edges[:pairs]), places


@_inlined
def _united(graph: Graph, one: Place, other: Place, sides: int, criterion: Criterion) -> np.float32:
    """The heterogeneity of two segments' union."""
    shapes, moments, bands = graph.shapes, graph.moments, np.uintp(graph.moments.shape[1] // 2)
    first, second = np.float32(shapes[one, CELLS]), np.float32(shapes[other, CELLS])
    cells, colour = first + second, np.float32(0)
    for index in range(len(criterion.weights)):
        band = np.uintp(index)
        gap = moments[one, band] - moments[other, band]
        squares = moments[one, bands + band] + moments[other, bands + band]
        colour += criterion.weights[band] * np.sqrt(cells * squares + gap * gap * first * second)
    tall = max(shapes[one, BOTTOM], shapes[other, BOTTOM]) - min(
        shapes[one, TOP], shapes[other, TOP]
    )
    wide = max(shapes[one, RIGHT], shapes[other, RIGHT]) - min(
        shapes[one, LEFT], shapes[other, LEFT]
    )
    perimeter = shapes[one, PERIMETER] + shapes[other, PERIMETER] - 2 * sides
    return colour + _outline(cells, perimeter, 2 * (tall + wide + 2), criterion)


@_inlined
def _cost(
    graph: Graph, one: Place, other: Place, sides: int, criterion: Criterion
) -> int | np.int32:
    last = np.uintp(graph.moments.shape[1] - 1)
    cost = _united(graph, one, other, sides, criterion)
    cost -= graph.moments[one, last] + graph.moments[other, last]
    # On level ground the smallest go first, or one segment would swallow the rest a cell a pass.
    cells = np.float32(graph.shapes[one, CELLS] + graph.shapes[other, CELLS])
    bits = np.float32(cost + np.float32(1e-7) * cells).view(np.int32)
    return bits ^ (bits >> 31 & _TOO_DEAR) if cost < criterion.limit else _TOO_DEAR


@_inlined
def _absorb(graph: Graph, one: Place, other: Place, sides: int, criterion: Criterion) -> None:
    shapes, moments, bands = graph.shapes, graph.moments, np.uintp(graph.moments.shape[1] // 2)
    moments[one, bands + bands] = _united(graph, one, other, sides, criterion)
    first, second = np.float32(shapes[one, CELLS]), np.float32(shapes[other, CELLS])
    share = second / (first + second)
    for band in range(bands):
        gap = moments[other, band] - moments[one, band]
        moments[one, bands + band] += moments[other, bands + band] + gap * gap * first * share
        moments[one, band] += gap * share
    shapes[one, CELLS] += shapes[other, CELLS]
    shapes[one, PERIMETER] += shapes[other, PERIMETER] - 2 * sides
    shapes[one, LEFT] = min(shapes[one, LEFT], shapes[other, LEFT])
    shapes[one, BOTTOM] = max(shapes[one, BOTTOM], shapes[other, BOTTOM])
    shapes[one, RIGHT] = max(shapes[one, RIGHT], shapes[other, RIGHT])
    shapes[other, STATE] = MERGED


@inner_kernel
def _rank(cost: int, index: int) -> np.int64:
    """Equal costs go by a shuffle of the edges, so that merges spread evenly."""
    mixed = np.uint32(index * 0x9E3779B1)
    return np.int64(cost) << 32 | np.int64(np.uint32((mixed ^ mixed >> 15) * 0x85EBCA6B))


class _Work(NamedTuple):
    # By segment: its cheapest edge, what it merged into, whether it has just changed, its list.
    best: np.ndarray
    into: np.ndarray
    changed: np.ndarray
    heads: np.ndarray
    # By edge: the next in a list, and a queue of edges.
    links: np.ndarray
    queue: np.ndarray


@kernel
def merge(graph: Graph, criterion: Criterion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge in place. Returns what each segment is now part of, the edges left, and who waits."""
    count, edges = len(graph.shapes), graph.edges
    work = _Work(
        np.full(count, _NO_EDGE, np.int64),
        np.arange(count).astype(np.uint32),
        np.zeros(count, np.uint8),
        np.full(count, -1, np.int32),
        np.empty(len(edges), np.int32),
        np.arange(len(edges) + 1).astype(np.uint32),
    )
    stale = len(edges)
    while stale:
        _price(graph, edges, stale, criterion, work)
        if not _merge_mutual(graph, edges, criterion, work):
            break
        kept, stale = _rewire(edges, work)
        edges = edges[:kept]
    for segment in range(count):
        work.into[segment] = work.into[work.into[segment]]
    waits = graph.shapes[:, STATE] == HELD
    for edge in edges:
        if edge[COST] != _TOO_DEAR:
            waits[edge[ONE]] = waits[edge[OTHER]] = True
    return work.into, edges, waits


@inner_kernel
def _price(graph: Graph, edges: np.ndarray, stale: int, criterion: Criterion, work: _Work) -> None:
    for place in range(stale):
        index = work.queue[place]
        one, other = np.uint32(edges[index, ONE]), np.uint32(edges[index, OTHER])
        edges[index, COST] = _cost(graph, one, other, edges[index, SIDES], criterion)
        work.changed[one] = work.changed[other] = 0
        work.heads[one] = -1
    for index in range(len(edges)):
        one, other = np.uint32(edges[index, ONE]), np.uint32(edges[index, OTHER])
        rank = _rank(edges[index, COST], index)
        work.best[one], work.best[other] = min(work.best[one], rank), min(work.best[other], rank)


@inner_kernel
def _merge_mutual(graph: Graph, edges: np.ndarray, criterion: Criterion, work: _Work) -> int:
    mutual = merged = 0
    for index in range(len(edges)):
        one, other = np.uint32(edges[index, ONE]), np.uint32(edges[index, OTHER])
        rank, is_cheap = _rank(edges[index, COST], index), edges[index, COST] != _TOO_DEAR
        work.queue[mutual] = index
        mutual += (work.best[one] == rank) & (work.best[other] == rank) & is_cheap
    for place in range(mutual):
        index = work.queue[place]
        one, other = np.uint32(edges[index, ONE]), np.uint32(edges[index, OTHER])
        if graph.shapes[one, STATE] == FREE and graph.shapes[other, STATE] == FREE:
            _absorb(graph, one, other, edges[index, SIDES], criterion)
            work.into[other], work.changed[one] = one, 1
            merged += 1
    return merged


@inner_kernel
def _rewire(edges: np.ndarray, work: _Work) -> tuple[int, int]:
    """Point edges at the merged segments and join doubles. Queue those to be priced anew."""
    touched = 0
    for index in range(len(edges)):
        a, b = work.into[np.uint32(edges[index, ONE])], work.into[np.uint32(edges[index, OTHER])]
        edges[index, ONE], edges[index, OTHER] = min(a, b), max(a, b)
        work.best[a] = work.best[b] = _NO_EDGE
        work.queue[touched] = index
        touched += (work.changed[a] | work.changed[b]) & (a != b)
    for place in range(touched):
        index = work.queue[place]
        one, other = np.uint32(edges[index, ONE]), edges[index, OTHER]
        twin = work.heads[one]
        while twin >= 0 and edges[np.uint32(twin), OTHER] != other:
            twin = work.links[np.uint32(twin)]
        if twin >= 0:
            edges[np.uint32(twin), SIDES] += edges[index, SIDES]
            edges[index, OTHER] = one
        else:
            work.links[index], work.heads[one] = work.heads[one], index
    kept = stale = np.uintp(0)
    for index in range(len(edges)):
        one, other = np.uint32(edges[index, ONE]), np.uint32(edges[index, OTHER])
        for column in range(4):
            edges[kept, column] = edges[index, column]
        work.queue[stale] = kept
        stale += np.uintp((work.changed[one] | work.changed[other]) & (one != other))
        kept += np.uintp(one != other)
    return int(np.intp(kept)), int(np.intp(stale))
