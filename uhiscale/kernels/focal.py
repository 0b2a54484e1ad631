"""Moving-window statistics that skip NaN.

A row of cells becomes a few planes laid end to end (count, sum and squares, or the largest
value), so one loop serves every statistic. Every window combines its cells in an order set
by its place on the grid, so rounding does not depend on the tile.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inlined_kernel, inner_kernel
from uhiscale.kernels.memory import aligned_empty

MOMENTS = ("count", "sum", "mean", "std")
_SUMS, _SQUARES, _LARGEST, _SMALLEST = range(4)
# Columns are taken in strips whose working rows stay in the nearest cache.
_STRIP_VALUES = 1300


class Footprint(NamedTuple):
    """A window centred on a cell, as the rows it reaches at each column away from the centre."""

    reach: np.ndarray
    row_weights: np.ndarray
    column_weights: np.ndarray

    @classmethod
    def of(cls, rows: int, columns: int, *, round_: bool, sigmas: float = 0) -> "Footprint":
        """`rows` and `columns` are radii. The full side spans `sigmas` Gaussian deviations."""
        down, across = np.arange(rows + 1), np.arange(columns + 1)
        inside = (down[:, None] * columns) ** 2 + (across * rows) ** 2 <= (rows * columns) ** 2
        reach = inside.sum(axis=0) - 1 if round_ else np.full(columns + 1, rows)
        weights = (np.exp(-0.5 * (a * sigmas / (2 * len(a) - 1)) ** 2) for a in (down, across))
        return cls(reach, *weights)

    @property
    def is_box(self) -> bool:
        unweighted = self.row_weights[-1] == self.column_weights[-1] == 1
        return bool(unweighted and self.reach[0] == self.reach[-1])


class Placement(NamedTuple):
    """Where the output's first cell lies in the values, and its row on the whole grid."""

    top: int = 0
    left: int = 0
    grid_row: int = 0


def focal_statistics(
    values: np.ndarray,
    footprint: Footprint,
    placement: Placement,
    results: Mapping[str, np.ndarray],
) -> None:
    """Fill float32 `results`, named from `MOMENTS`, "min" and "max". A NaN cell stays NaN."""
    values = np.ascontiguousarray(values, np.float32)
    if any(name in results for name in MOMENTS):
        mode = _SQUARES if "std" in results else _SUMS
        _run(values, footprint, placement, mode, [results.get(name) for name in MOMENTS])
    for name, mode in (("max", _LARGEST), ("min", _SMALLEST)):
        if name in results:
            _run(values, footprint, placement, mode, [results[name], None, None, None])


def focal_majority(
    values: np.ndarray, footprint: Footprint, placement: Placement, result: np.ndarray
) -> None:
    """Fill `result` with each window's commonest value, the lowest on a tie."""
    missing = values - values
    most, count = np.zeros_like(result, order="C"), np.empty_like(result, order="C")
    result[...] = np.nan
    for code in np.unique(values[missing == 0]):
        focal_statistics(missing + (values == code), footprint, placement, {"sum": count})
        np.copyto(result, code, where=count > most)
        np.fmax(most, count, out=most)


def _run(
    values: np.ndarray,
    footprint: Footprint,
    placement: Placement,
    mode: int,
    results: list[np.ndarray | None],
) -> None:
    unused = np.empty((0, 0), np.float32)
    outputs = tuple(unused if r is None else np.ascontiguousarray(r) for r in results)
    height, width = next(result.shape for result in results if result is not None)
    rows, columns = len(footprint.row_weights) - 1, len(footprint.reach) - 1
    planes = {_SUMS: 2, _SQUARES: 3}.get(mode, 1)
    # Strips are equal, because a narrow last one would cost as much as the others.
    strips = max(round(width / max(_STRIP_VALUES // planes, 8 * columns)), 1)
    strip = -(-width // strips)
    span = -(-(strip + 2 * columns) // 16) * 16
    dtype = np.float32 if planes == 1 else np.float64
    job = _Job(values, *placement, height, width, strip, span, mode, outputs)
    work = aligned_empty((7, planes * span), dtype)
    work.fill(0)
    window_rows = aligned_empty((2 * rows + 1, planes * span), dtype)
    if footprint.is_box:
        _box(job, columns, window_rows, work)
    else:
        _profile(job, footprint, window_rows, work)
    for result, output in zip(results, outputs, strict=True):
        if result is not None and result is not output:
            result[...] = output


class _Job(NamedTuple):
    values: np.ndarray
    top: int
    left: int
    grid_row: int
    height: int
    width: int
    strip: int
    span: int
    mode: int
    outputs: tuple[np.ndarray, ...]


@inner_kernel
def _box(job: _Job, radius: int, suffixes: np.ndarray, work: np.ndarray) -> None:
    """Down the rows, a window is the end of one grid-anchored block and the start of the next."""
    side, mode = len(suffixes), job.mode
    for column in range(0, job.width, job.strip):
        for block in range(-(job.grid_row % side), job.height, side):
            first = block - side // 2
            _load(job, first + side - 1, column - radius, suffixes[side - 1])
            for step in range(side - 2, max(-block, 0) - 1, -1):
                _load(job, first + step, column - radius, work[0])
                _combine(mode, work[0], suffixes[step + 1], suffixes[step])
            work[1].fill(0 if mode <= _SQUARES else -np.inf)
            prefix, spare = work[1], work[2]
            for step in range(min(side, job.height - block)):
                if step:
                    _load(job, first + side - 1 + step, column - radius, work[0])
                    _combine(mode, work[0], prefix, spare)
                    prefix, spare = spare, prefix
                if block + step >= 0:
                    _combine(mode, suffixes[step], prefix, work[0])
                    _store(job, block + step, column, work[_across(mode, 2 * radius + 1, work)])


@inner_kernel
def _across(mode: int, side: int, work: np.ndarray) -> int:
    """Combine an odd number of neighbours of `work[0]`, from runs that double in length.

    Runs take turns in rows 3 and 4, totals in rows 5 and 6. Returns the row of the last total.
    """
    total = runs = 0
    covered = length = 1
    while covered < side:
        doubled = 4 if runs == 3 else 3
        _combine(mode, work[runs], work[runs, length:], work[doubled])
        runs, length = doubled, 2 * length
        if side & length:
            extended = 6 if total == 5 else 5
            _combine(mode, work[total], work[runs, covered:], work[extended])
            total, covered = extended, covered + length
    return total


@inner_kernel
def _profile(job: _Job, footprint: Footprint, recent: np.ndarray, work: np.ndarray) -> None:
    """Grow each column up and down, and add it to the windows in which it is that tall."""
    side, mode, radius = len(recent), job.mode, len(footprint.reach) - 1
    columns, total = work[0], work[1]
    for column in range(0, job.width, job.strip):
        for row in range(1 - side, job.height):
            _load(job, row + side // 2, column - radius, recent[(row + side // 2) % side])
            if row < 0:
                continue
            for planes in (columns, total):
                planes.fill(0 if mode <= _SQUARES else -np.inf)
            grown = -1
            for across in range(radius, -1, -1):
                while grown < footprint.reach[across]:
                    grown += 1
                    weight = footprint.row_weights[grown] / (1 if grown else 2)
                    above, below = recent[(row - grown) % side], recent[(row + grown) % side]
                    _fold(mode, above, below, weight, columns)
                weight = footprint.column_weights[across] / (1 if across else 2)
                _fold(mode, columns[radius - across :], columns[radius + across :], weight, total)
            _store(job, row, column, total)


@inlined_kernel
def _combine(mode: int, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    if mode <= _SQUARES:
        for index in range(len(second)):
            out[index] = first[index] + second[index]
    else:
        for index in range(len(second)):
            out[index] = first[index] if first[index] > second[index] else second[index]


@inner_kernel
def _fold(mode: int, first: np.ndarray, second: np.ndarray, weight: float, out: np.ndarray) -> None:
    if mode <= _SQUARES:
        for index in range(len(second)):
            out[index] += weight * (first[index] + second[index])
    else:
        for index in range(len(second)):
            out[index] = max(out[index], max(first[index], second[index]))


@inner_kernel
def _load(job: _Job, row: int, column: int, planes: np.ndarray) -> None:
    """Turn part of a row into planes. Cells that are missing or outside count for nothing."""
    span, row, column = job.span, row + job.top, column + job.left
    skipped = min(max(-column, 0), span)
    inside = 0 <= row < len(job.values)
    cells = job.values[row if inside else 0, max(column, 0) : max(column + span, 0) * inside]
    if len(cells) < span:
        planes.fill(0 if job.mode <= _SQUARES else -np.inf)
    first, second, third = planes[skipped:], planes[span + skipped :], planes[2 * span + skipped :]
    if job.mode > _SQUARES:
        sign = np.float32(1 if job.mode == _LARGEST else -1)
        for index in range(len(cells)):
            first[index] = np.float32(-np.inf) if np.isnan(cells[index]) else sign * cells[index]
        return
    for index in range(len(cells)):
        cell = cells[index]
        first[index], second[index] = (0.0, 0.0) if np.isnan(cell) else (1.0, np.float64(cell))
    if job.mode == _SQUARES:
        for index in range(len(cells)):
            third[index] = second[index] * second[index]


@inner_kernel
def _store(job: _Job, row: int, column: int, planes: np.ndarray) -> None:
    """Write the results of one row of a strip."""
    end = min(column + job.strip, job.width)
    centres = job.values[row + job.top, column + job.left : end + job.left]
    counts, sums, squares = planes, planes[job.span :], planes[2 * job.span :]
    for statistic in range(len(job.outputs)):
        if not job.outputs[statistic].size:
            continue
        out = job.outputs[statistic][row, column:end]
        if statistic <= 1:
            totals, sign = planes[statistic * job.span :], -1 if job.mode == _SMALLEST else 1
            for index in range(len(out)):
                out[index] = np.nan if np.isnan(centres[index]) else sign * totals[index]
        elif statistic == 2:
            for index in range(len(out)):
                out[index] = np.nan if np.isnan(centres[index]) else sums[index] / counts[index]
        else:
            for index in range(len(out)):
                mean = sums[index] / counts[index]
                variance = squares[index] / counts[index] - mean * mean
                # Below this, what is left of the difference is rounding.
                variance = 0 if variance < 1e-15 * mean * mean else variance
                out[index] = np.nan if np.isnan(centres[index]) else np.sqrt(variance)
