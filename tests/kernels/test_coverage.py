import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from uhiscale.kernels.coverage import line_lengths
from uhiscale.raster.windows import Window
from uhiscale.sources.burning import covered_totals

ROWS, COLUMNS = np.mgrid[:6, :7]
CELLS = shapely.box(COLUMNS, ROWS, COLUMNS + 1, ROWS + 1)
# Quarters put many corners and sides exactly on the sides of cells.
points = st.tuples(st.integers(-12, 40), st.integers(-12, 36)).map(lambda p: (p[0] / 4, p[1] / 4))


def test_a_triangle_by_hand():
    triangle = shapely.Polygon([(0, 0), (2, 0), (0, 2)])
    [shares] = covered_totals(np.array([triangle]), np.array([[10]]), Window(0, 0, 2, 2))
    np.testing.assert_allclose(shares, [[10, 5], [5, 0]])


@given(st.lists(points, min_size=3, max_size=9), points, st.booleans())
def test_areas_are_those_of_the_intersections(corners, hole, clockwise):
    shape = shapely.make_valid(shapely.Polygon(corners)).buffer(0) - shapely.Point(hole).buffer(0.8)
    parts = shapely.get_parts(shapely.orient_polygons(shape, exterior_cw=clockwise))
    parts = parts[~shapely.is_empty(parts)]
    [shares] = covered_totals(parts, np.ones((len(parts), 1)), Window(0, 0, 6, 7))
    np.testing.assert_allclose(shares, shapely.area(shapely.intersection(CELLS, shape)), atol=1e-9)


@given(points, points)
def test_lengths_are_those_of_the_intersections(start, end):
    ends = np.array([start, end]) + 0.01
    lengths = line_lengths(ends, np.array([0, 2]), (1.0, 1.0), (6, 7))
    expected = shapely.length(shapely.intersection(CELLS, shapely.LineString(ends)))
    np.testing.assert_allclose(lengths, expected, atol=1e-9)


def test_a_line_along_a_side_counts_once_and_cells_may_be_oblong():
    path = np.array([[0.0, 1], [2, 1], [2, 2.5]])
    lengths = line_lengths(path, np.array([0, 3]), (20.0, 30.0), (3, 3))
    np.testing.assert_allclose(lengths, [[0, 0, 0], [30, 30, 20], [0, 0, 10]])
