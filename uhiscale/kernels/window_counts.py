"""Counts of codes in moving windows."""

from typing import NamedTuple

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel
from uhiscale.kernels.lanes import LANES, accumulate

_X_LOG_X = np.arange(1 << 16) * np.log(np.maximum(np.arange(1 << 16), 1))


class Placing(NamedTuple):
    """A block of windows: the corner of the first one's bounds, and how they follow one another."""

    top: int
    left: int
    rows: int
    columns: int
    stride: int


def window_counts(
    planes: np.ndarray, spans: np.ndarray, placing: Placing, codes: range
) -> np.ndarray:
    """How often each code occurs in each window of (plane, row, column), as (code, window).

    `spans` has the first column and the end of each of a window's rows. All windows lie inside.
    """
    counts = np.empty((len(codes), placing.rows, placing.columns), np.int32)
    if len(spans) and (spans == spans[0]).all() and spans[0, 0] == 0 < spans[0, 1]:
        columns = np.empty((placing.columns - 1) * placing.stride + spans[0, 1], np.int16)
        _in_boxes(planes, len(spans), spans[0, 1], placing, codes.start, columns, counts)
    else:
        _in_shapes(planes, spans, placing, codes.start, counts)
    return counts.reshape(len(codes), placing.rows * placing.columns)


@inner_kernel
def _in_boxes(
    planes: np.ndarray,
    height: int,
    width: int,
    placing: Placing,
    first_code: int,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Running sums down the columns and then along the row, whatever the window's size."""
    top, left, rows, _, stride = placing
    for index in range(len(counts)):
        code = planes.dtype.type(first_code + index)
        columns.fill(0)
        for row in range((rows - 1) * stride + height):
            for plane in range(len(planes)):
                _change(columns, planes[plane, top + row, left:], code, 1)
                if row >= height:
                    _change(columns, planes[plane, top + row - height, left:], code, -1)
            done, between = divmod(row + 1 - height, stride)
            if done >= 0 and not between:
                _along(columns, width, stride, counts[index, done])


@inner_kernel
def _change(columns: np.ndarray, cells: np.ndarray, code: int, amount: int) -> None:
    for column in range(len(columns)):
        columns[column] += np.int16(amount) if cells[column] == code else np.int16(0)


@inner_kernel
def _along(columns: np.ndarray, width: int, stride: int, out: np.ndarray) -> None:
    total, entering = 0, columns[width:]
    for column in range(width):
        total += columns[column]
    out[0] = total
    if stride == 1:
        later = out[1:]
        for column in range(len(later)):
            later[column] = entering[column] - columns[column]
        whole_runs, total = len(out) // LANES * LANES, 0
        for start in range(0, whole_runs, LANES):
            total = accumulate(out, start, total)
        for column in range(whole_runs, len(out)):
            total += out[column]
            out[column] = total
        return
    for window in range(1, len(out)):
        for column in range((window - 1) * stride, window * stride):
            total += entering[column] - columns[column]
        out[window] = total


@kernel
def _in_shapes(
    planes: np.ndarray, spans: np.ndarray, placing: Placing, first_code: int, counts: np.ndarray
) -> None:
    """Each row of a window is the difference of two running totals along that row."""
    top, left, rows, windows, stride = placing
    height = (rows - 1) * stride + len(spans)
    width = (windows - 1) * stride + (spans[:, 1].max() if len(spans) else 0)
    # Totals may wrap around; their differences do not.
    totals, marks = np.zeros((height, width + 1), np.int16), np.empty(width, np.int16)
    for index in range(len(counts)):
        for row in range(height if width else 0):
            marks[:] = 0
            for plane in range(len(planes)):
                _change(
                    marks, planes[plane, top + row, left:], planes.dtype.type(first_code + index), 1
                )
            total = 0
            for column in range(width):
                total += marks[column]
                totals[row, column + 1] = total
        counts[index] = 0
        _add_spans(totals, spans, stride, counts[index])


@inner_kernel
def _add_spans(totals: np.ndarray, spans: np.ndarray, stride: int, counts: np.ndarray) -> None:
    for row in range(len(counts)):
        out = counts[row]
        for line in range(len(spans)):
            starts, ends = (
                totals[row * stride + line, spans[line, 0] :],
                totals[row * stride + line, spans[line, 1] :],
            )
            if stride == 1:
                for window in range(len(out)):
                    out[window] += np.int16(ends[window] - starts[window])
            else:
                for window in range(len(out)):
                    out[window] += np.int16(ends[window * stride] - starts[window * stride])


def x_log_x(counts: np.ndarray) -> np.ndarray:
    """Σ n ln n over the first axis of whole numbers (row, landscape)."""
    totals = np.zeros(counts.shape[1])
    _add_x_log_x(counts, _X_LOG_X, totals)
    return totals


@inner_kernel
def _add_x_log_x(counts: np.ndarray, table: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(counts)):
        own, bits = counts[row], counts.dtype.type(0)
        for index in range(len(own)):
            bits = counts.dtype.type(bits | own[index])
        if bits >= len(table):
            for index in range(len(own)):
                count = own[index]
                totals[index] += table[count] if count < len(table) else count * np.log(count)
        elif bits > 1:
            for index in range(len(own)):
                totals[index] += table[np.uint32(own[index])]
