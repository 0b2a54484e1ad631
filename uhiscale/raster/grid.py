"""Choosing grids on which lengths and areas are true."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyproj
from affine import Affine
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.windows import Window

MOST_CELLS = 20_000_000_000
_SCALE_TOLERANCE = 0.02
_EQUAL_AREA_TOLERANCE = 0.002
_METRES_PER = {"": 1.0, "m": 1.0, "km": 1000.0, "ft": 0.3048}
_EARTH = pyproj.Geod(ellps="WGS84")
WGS84 = CRS("EPSG:4326")

Points = tuple[np.ndarray, np.ndarray]


def metres(size: float | str) -> float:
    """A positive length, from a number of metres or a text such as "900m" or "2 km"."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(m|km|ft)?", str(size).strip().lower())
    if not match or not 0 < float(match[1]) < math.inf:
        raise UhiscaleError(f"{size!r} is not a length. Write it like 900m, 1.5km or 900.")
    return float(match[1]) * _METRES_PER[match[2] or ""]


def parse_crs(text: object) -> CRS:
    try:
        return CRS(text)
    except (pyproj.exceptions.CRSError, TypeError) as error:
        raise UhiscaleError(f"{text!r} is not a CRS. Write it like EPSG:32614.") from error


def crs_name(crs: CRS) -> str:
    return " ".join(crs.proj.name.split())[:80].replace("unknown", "an unnamed CRS")


def describe(grid: GeoBox) -> str:
    across, down = (abs(side) for side in grid.resolution.xy)
    size = f"{across:.6g}" if math.isclose(across, down) else f"{across:.6g} × {down:.6g}"
    unit = grid.crs.units[0].replace("metre", "m")
    return f"{grid.width:,} × {grid.height:,} cells of {size} {unit}, {crs_name(grid.crs)}"


def transformed(points: Points, source: CRS, target: CRS) -> Points:
    """Points in another CRS; infinite where they have no place in it."""
    transformer = _transformer(str(source), str(target))
    return transformer.transform(*points) if transformer else points


def to_cells(points: Points, crs: CRS, grid: GeoBox) -> Points:
    """Points as fractional (column, row) of a grid."""
    x, y = transformed(points, crs, grid.crs)
    with np.errstate(invalid="ignore"):
        if grid.crs.geographic:
            # Longitudes may be counted from 0 to 360, or run across the antimeridian.
            middle = _centre(grid)[0]
            x = x - 360 * np.round((x - middle) / 360)
        columns, rows = ~grid.affine @ (x, y)
    return columns, rows


def rim(grid: GeoBox) -> Points:
    """Points along a grid's four sides."""
    along, zeros = np.linspace(0, 1, 17), np.zeros(17)
    across = np.concatenate([along, along, zeros, zeros + 1]) * grid.width
    x, y = grid.affine @ (across, np.concatenate([zeros, zeros + 1, along, along]) * grid.height)
    return x, y


def shared_window(grid: GeoBox, other: GeoBox) -> Window:
    """The cells of `grid` within the bounds of `other`."""
    columns, rows = to_cells(rim(other), other.crs, grid)
    known = np.isfinite(columns + rows)
    if not known.any():
        return Window(0, 0, 0, 0)
    columns, rows = columns[known], rows[known]
    bounds = Window.covering(columns.min(), rows.min(), columns.max() - 1e-6, rows.max() - 1e-6)
    return bounds & Window(0, 0, grid.height, grid.width)


def overlap_of(grid: GeoBox, other: GeoBox, name: str) -> Window:
    """Like `shared_window`, but an input called `name` that misses `other` is refused."""
    if not (window := shared_window(grid, other)).cells:
        raise UhiscaleError(
            f"{name} ({describe(grid)}) does not overlap the grid ({describe(other)}). "
            "Check that it shows the same place, and check its CRS."
        )
    return window


def is_metric(grid: GeoBox) -> bool:
    """Whether the CRS is in metres and, measured here, equal-area or within 2 % of true scale."""
    if not grid.crs.projected or grid.crs.proj.axis_info[0].unit_conversion_factor != 1:
        return False
    x, y = (np.asarray(coordinates)[[0, 16, 17, 33]] for coordinates in rim(grid))
    x, y = np.append(x, x.mean()), np.append(y, y.mean())
    east, north, area = _ground_steps(grid.crs, x, y, Affine.scale(100))
    true_scale = np.all(np.abs(np.array([east, north]) / 100 - 1) <= _SCALE_TOLERANCE)
    return bool(true_scale or np.all(np.abs(area / 100**2 - 1) <= _EQUAL_AREA_TOLERANCE))


def cell_size(grid: GeoBox) -> tuple[float, float]:
    """Height and width of a cell in metres. Refuses a grid on which they would not be true."""
    if not is_metric(grid):
        raise UhiscaleError(
            f"Lengths cannot be measured in {crs_name(grid.crs)}, which is not in true metres "
            "here. Open the file on a metric grid: open_raster(path, like=metric_grid(path))."
        )
    a, b, _, d, e, _ = grid.affine[:6]
    return math.hypot(b, e), math.hypot(a, d)


def cell_m2(grid: GeoBox) -> float:
    return math.prod(cell_size(grid))


def cell_km2(grid: GeoBox) -> float:
    return cell_m2(grid) / 1e6


def in_true_cells(grid: GeoBox, area: tuple[Points, CRS] | None = None) -> GeoBox:
    """Like `grid_for`, but in UTM the cells keep their true width and height, however oblong."""
    square = grid_for([grid], area)
    if square.crs == grid.crs:
        return square
    x, y = (np.array([coordinate]) for coordinate in _centre(square))
    across, down, _ = _ground_steps(
        grid.crs, *transformed((x, y), square.crs, grid.crs), grid.affine
    )
    # Anchored on a corner of the source's, so that cells near the middle map one to one.
    middle = grid.affine @ (grid.width // 2, grid.height // 2)
    corner = Affine.translation(*transformed(middle, grid.crs, square.crs))
    lattice = corner @ Affine.scale(float(across[0]), -float(down[0]))
    return _snapped([area or (rim(grid), grid.crs)], square.crs, lattice)


def grid_for(
    inputs: Sequence[GeoBox],
    area: tuple[Points, CRS] | None = None,
    resolution: float | None = None,
    crs: CRS | None = None,
) -> GeoBox:
    """A metric grid over `area` or all `inputs`, on the first input's lattice where it can be."""
    first = inputs[0] if inputs else None
    outlines = [area] if area else [(rim(grid), grid.crs) for grid in inputs]
    if crs:
        grid = _snapped(outlines, crs, _lattice(first, crs, resolution))
        if not is_metric(grid):
            raise UhiscaleError(
                f"{crs_name(crs)} is not in true metres here, so areas would be wrong. "
                "Leave out the grid's `crs`, or give a UTM zone or an equal-area projection."
            )
        return grid
    own = first.crs if first else outlines[0][1]
    if own.projected:
        (x, y), other = outlines[0]
        x, y = transformed((x, y), other, own)
        span = Affine(np.ptp(x), 0, x.min(), 0, np.ptp(y), y.min())
        if np.isfinite(span[:6]).all() and is_metric(GeoBox((1, 1), span, own)):
            grid = _snapped(outlines, own, _lattice(first, own, resolution))
            if len(outlines) == 1 or is_metric(grid):
                return grid
            wide = _equal_area(*_middle(rim(grid), own))
            return _snapped(outlines, wide, _lattice(first, wide, resolution))
    zone = _utm_zone(*_middle(*outlines[0]))
    grid = _snapped(outlines, zone, _lattice(first, zone, resolution))
    if not is_metric(grid):
        raise UhiscaleError(
            f"The area is too wide for one UTM zone ({describe(grid)}). Give the study a `grid` "
            "with `bounds` or an `outline`, or with an equal-area `crs`."
        )
    return grid


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> pyproj.Transformer | None:
    if CRS(source) == CRS(target):
        return None
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def _centre(grid: GeoBox) -> tuple[float, float]:
    x, y = grid.affine @ (grid.width / 2, grid.height / 2)
    return x, y


def _ground_steps(
    crs: CRS, x: np.ndarray, y: np.ndarray, step: Affine
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Metres on the ground across and down a cell at each point, and its area."""
    here = transformed((x, y), crs, WGS84)
    first, _, across = _EARTH.inv(*here, *transformed((x + step.a, y + step.d), crs, WGS84))
    second, _, down = _EARTH.inv(*here, *transformed((x + step.b, y + step.e), crs, WGS84))
    return across, down, across * down * np.abs(np.sin(np.radians(second - first)))


def _lattice(first: GeoBox | None, crs: CRS, resolution: float | None) -> Affine:
    if first is None:
        return Affine.scale(resolution or 30, -(resolution or 30))
    a, b, west, d, e, north = first.affine[:6]
    if first.crs == crs and b == d == 0:
        return Affine(resolution or abs(a), 0, west, 0, -(resolution or abs(e)), north)
    if not resolution:
        x, y = (np.array([coordinate]) for coordinate in _centre(first))
        side = math.sqrt(_ground_steps(first.crs, x, y, first.affine)[2][0])
        resolution = float(f"{side:.2g}")
    return Affine.scale(resolution, -resolution)


def _middle(points: Points, crs: CRS) -> tuple[float, float]:
    """Longitude and latitude."""
    longitudes, latitudes = transformed(points, crs, WGS84)
    if not np.isfinite(longitudes + latitudes).all() or np.abs(latitudes).max() > 90.001:
        raise UhiscaleError(f"The coordinates do not fit their CRS, {crs_name(crs)}.")
    longitude = np.angle(np.exp(1j * np.radians(longitudes)).mean(), deg=True)
    return float(longitude), float(latitudes.mean())


def _utm_zone(longitude: float, latitude: float) -> CRS:
    zone = int((longitude + 180) // 6) % 60 + 1
    return CRS(f"EPSG:{(32600 if latitude >= 0 else 32700) + zone}")


def _equal_area(longitude: float, latitude: float) -> CRS:
    """For inputs so far apart that the first one's CRS is not true at the others."""
    return CRS(f"+proj=laea +lon_0={longitude:.0f} +lat_0={latitude:.0f} +datum=WGS84 +units=m")


def _snapped(outlines: Sequence[tuple[Points, CRS]], crs: CRS, lattice: Affine) -> GeoBox:
    anchor = GeoBox((1, 1), lattice, crs)
    columns, rows = np.hstack([to_cells(points, own, anchor) for points, own in outlines])
    if not np.isfinite(columns + rows).all():
        raise UhiscaleError(
            f"The inputs do not all fit in {crs_name(crs)}. Give the study a `grid` with "
            "`bounds` or an `outline`."
        )
    slack = 1e-6
    window = Window.covering(
        columns.min() + slack, rows.min() + slack, columns.max() - slack, rows.max() - slack
    )
    if window.cells > MOST_CELLS:
        raise UhiscaleError(
            f"The grid would have {window.cells:,} cells; the limit is {MOST_CELLS:,}. "
            "Give the study a `grid` with smaller `bounds` or a coarser `resolution`."
        )
    return GeoBox(window.shape, lattice @ Affine.translation(window.left, window.top), crs)
