"""The search for a hinge in MARS, and additive models as tables."""

import numpy as np

from uhiscale.kernels.compile import inner_kernel, kernel


@kernel
def best_knot(
    x: np.ndarray,
    falling: np.ndarray,
    parent: np.ndarray,
    columns: np.ndarray,
    outputs: int,
    spans: tuple[int, int],
) -> tuple[float, float]:
    """The knot t at which adding parent × max(0, x − t) lowers the squared error most, and by what.

    `columns` (row, column) holds `outputs` residuals and then an orthonormal basis. `falling` is
    the rows where the parent is not 0, from the largest x down. Knots keep `spans` rows from
    either end and from each other. Every product with the hinge follows from the last knot's.
    """
    slopes, products = np.zeros(columns.shape[1]), np.zeros(columns.shape[1])
    mass = moment = square = best = 0.0
    knot, last, due = np.nan, x[falling[0]], spans[0]
    for seen, row in enumerate(falling):
        if x[row] < last:
            drop, last = last - x[row], x[row]
            square += drop * (2 * moment + drop * mass)
            moment += drop * mass
            for column in range(len(products)):
                products[column] += drop * slopes[column]
            if due <= seen <= len(falling) - spans[0]:
                due, explained, novel = seen + spans[1], 0.0, square
                for column in range(outputs):
                    explained += products[column] ** 2
                for column in range(outputs, len(products)):
                    novel -= products[column] ** 2
                if novel > 1e-8 * square and explained > best * novel:
                    knot, best = last, explained / novel
        mass += parent[row] ** 2
        for column in range(len(slopes)):
            slopes[column] += parent[row] * columns[row, column]
    return knot, best


@kernel
def unit_scaled(
    values: np.ndarray, cells: np.ndarray, lows: np.ndarray, spans: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """Some cells of `values` (feature, cell) from 0 to 1, with `usual` in place of NaN."""
    out = np.empty((len(values), len(cells)), np.float32)
    for feature in range(len(values)):
        plane, line = values[feature], out[feature]
        for place in range(len(cells)):
            line[place] = plane[np.uintp(cells[place])]
        _scale(line, lows[feature], np.float32(1) / spans[feature], usual[feature])
    return out


@inner_kernel
def _scale(line: np.ndarray, low: np.float32, factor: np.float32, usual: np.float32) -> None:
    for place in range(len(line)):
        value = ((line[place] if line[place] == line[place] else usual) - low) * factor
        value = value if value > 0 else np.float32(0)
        line[place] = value if value < 1 else np.float32(1)


@kernel
def add_tables(values: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """The sum over features of each one's table, interpolated at `values` from 0 to 1."""
    total, steps = np.zeros(values.shape[1], np.float32), np.float32(tables.shape[1] - 1)
    for feature in range(len(values)):
        table, plane = tables[feature], values[feature]
        rises = np.append(np.diff(table), np.float32(0))
        if table.any():
            for cell in range(len(plane)):
                place = plane[cell] * steps
                below = np.uint32(np.int32(place))
                total[cell] += table[below] + rises[below] * (place - np.float32(np.int32(place)))
    return total
