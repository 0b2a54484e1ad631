"""Tables of temperature by class and by district. Each band of a temperature layer is a date."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.errors import choose
from uhiscale.raster.align import align
from uhiscale.raster.grid import cell_km2, overlap_of, shared_window, to_cells
from uhiscale.raster.layer import Band, Derived, Layer, Stack
from uhiscale.raster.legends import categories
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import ZoneStatistics, zonal_statistics
from uhiscale.sources.vectors import in_cells
from uhiscale.sources.zones import Zones
from uhiscale.tables import Table
from uhiscale.thermal.fine_cover import parts_for, subdivided
from uhiscale.thermal.levels import date_of

Per = Literal["cell", "km2", "hectare"]
_PLANES = 5
_MARGIN = 256


def class_table(temperature: Layer, cover: Layer, rural: np.ndarray | None = None) -> Table:
    """A row for each date and class. `rural` is the reference's temperature on each date."""
    temperature = subdivided(temperature, parts_for(cover, temperature.grid))
    zones = [align(cover.select([0]), temperature.grid, "nearest")]
    found = zonal_statistics(temperature, zones, label="measure classes")
    names = [own.name for own in categories(cover.bands[0].legend, found.codes.tolist())]
    parts = []
    for index, band in enumerate(temperature.bands):
        own = _columns(
            found, index, found.cells, temperature, None if rural is None else rural[index]
        )
        parts.append(
            {"period": [date_of(band)] * len(names), "class": found.codes, "name": names, **own}
        )
    return _joined(parts)


def district_table(
    temperature: Layer,
    zones: Zones,
    hot_from: Sequence[float],
    people: Layer | None = None,
    rural: np.ndarray | None = None,
) -> Table:
    """For each date, the zones from the warmest down. Cells from `hot_from` °C up are hot.

    A zone's area includes any part beyond the grid, and one with no valid cell has no rank.
    """
    dates = range(len(temperature.bands))
    others = [people] if people else []
    planes = Stack(
        [_Exposure(Stack([temperature.select([n]), *others]), hot_from[n]) for n in dates]
    )
    found = zonal_statistics(planes, zones.layers, zones.codes, "rank districts")
    cells, parts = found.cells + _cells_beyond(zones, temperature.grid), []
    for index, band in enumerate(temperature.bands):
        first = index * _PLANES
        own = _columns(found, first, cells, temperature, None if rural is None else rural[index])
        own["hot_share"] = found.mean[first + 1]
        if people:
            counts = np.rint(found.sum[first + 2 : first + _PLANES]).astype(int)
            own["people"], own["people_seen"], own["people_exposed"] = counts
        order = np.argsort(-found.mean[first], kind="stable")
        ranks = np.where(found.valid[first, order] > 0, np.arange(1, len(order) + 1), None)  # type: ignore[call-overload]
        ordered = {
            name: own[order] for name, own in {"zone": zones.name(found.codes), **own}.items()
        }
        parts.append({"period": [date_of(band)] * len(order), "rank": ranks, **ordered})
    return _joined(parts)


def people_on(population: Layer, grid: GeoBox, per: str = "cell") -> Layer:
    """People in each cell of a grid. They are spread by area, so none is gained or lost."""
    overlap_of(population.grid, grid, population.bands[0].name)
    return align(
        _Density(population.select([0]), grid, choose(per, get_args(Per), "unit")), grid, "average"
    )


class _Density(Derived):
    """People in an area as large as one cell of another grid."""

    def __init__(self, population: Layer, target: GeoBox, per: str) -> None:
        # Cells of the target that straddle the raster's edge are partly empty too.
        population = align(population, population.grid.pad(_MARGIN))
        super().__init__(population, [Band("people", "1")])
        self.target, self.per = target, per
        near = shared_window(population.grid, target)
        self.column = near.left + near.width // 2

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        # Missing is nobody: an average over the valid cells alone would people the sea.
        out[...] = np.where(values > 0, values, 0) / self._areas(window)

    def _areas(self, window: Window) -> np.ndarray | float:
        """In cells of the target. In degrees or Mercator, it changes from row to row."""
        if self.per != "cell":
            return {"km2": 1e6, "hectare": 1e4}[self.per] / abs(self.target.affine.determinant)
        rows = np.arange(window.top, window.bottom)[:, None] + np.array([0.5, 0.5, 0, 1])
        columns = np.broadcast_to(self.column + np.array([0, 1, 0.5, 0.5]), rows.shape)
        x, y = to_cells(self.grid.affine @ (columns, rows), self.grid.crs, self.target)
        across, down = ((x[:, b] - x[:, a], y[:, b] - y[:, a]) for a, b in ((0, 1), (2, 3)))
        return np.abs(across[0] * down[1] - across[1] * down[0])[:, None]


class _Exposure(Derived):
    """Temperature, whether it is hot, and people: all, where it is known, and where it is hot."""

    def __init__(self, source: Layer, hot_from: float) -> None:
        super().__init__(source, [Band(str(number)) for number in range(_PLANES)])
        self.hot_from = hot_from

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[0], out[1] = values[0], (values[0] >= self.hot_from) + 0 * values[0]
        out[2] = values[1] if len(values) > 1 else np.nan
        out[3], out[4] = out[2] + 0 * values[0], out[1] * out[2]


def _columns(
    found: ZoneStatistics, band: int, cells: np.ndarray, temperature: Layer, rural: float | None
) -> dict[str, np.ndarray]:
    return {
        "area_km2": cells * cell_km2(temperature.grid),
        "valid_share": found.valid[band] / np.maximum(cells, 1),
        **{name: getattr(found, name)[band] for name in ("mean", "std", "min", "max")},
        **({} if rural is None else {"intensity": found.mean[band] - rural}),
    }


def _cells_beyond(zones: Zones, grid: GeoBox) -> np.ndarray | float:
    if zones.shapes is None:
        return 0
    shapes = shapely.make_valid(in_cells(zones.shapes, zones.crs, grid))
    beyond = shapely.difference(shapes, shapely.box(0, 0, grid.width, grid.height))
    return np.round(np.nan_to_num(shapely.area(beyond)))


def _joined(parts: Sequence[dict[str, Any]]) -> Table:
    return {name: [v for own in parts for v in np.asarray(own[name]).tolist()] for name in parts[0]}
