"""Statistics of the window around each cell."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.focal import MOMENTS, Footprint, Placement, focal_majority, focal_statistics
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.legends import codes_of
from uhiscale.raster.windows import Window

Statistic = Literal["mean", "std", "min", "max", "sum", "count", "fraction", "majority", "gaussian"]
Shape = Literal["square", "round"]
MOST_WINDOW_CELLS = 4001
_GAUSSIAN_SIGMAS = 6


def radius_in_cells(grid: GeoBox, size_m: float) -> tuple[int, int]:
    """Rows and columns from a window's centre to its edge: its side is the nearest odd number."""
    rows, columns = (math.floor(size_m / side / 2 + 1e-6) for side in cell_size(grid))
    if 2 * max(rows, columns) + 1 > MOST_WINDOW_CELLS:
        raise UhiscaleError(
            f"A window of {size_m:g} m is {2 * max(rows, columns) + 1:,} cells across; "
            f"the limit is {MOST_WINDOW_CELLS:,}. Use a smaller window or a coarser grid."
        )
    return rows, columns


class Neighbourhood:
    """Some statistics of some bands in one window. Its outputs go by statistic, then by band."""

    def __init__(
        self,
        grid: GeoBox,
        bands: Sequence[Band],
        statistics: Sequence[str],
        size_m: float,
        shape: str = "square",
    ) -> None:
        self.halo = radius_in_cells(grid, size_m)
        round_ = choose(shape, get_args(Shape), "window shape") == "round"
        self.footprint = Footprint.of(*self.halo, round_=round_)
        self.bell = Footprint.of(*self.halo, round_=round_, sigmas=_GAUSSIAN_SIGMAS)
        self.statistics = list(
            dict.fromkeys(choose(name, get_args(Statistic), "statistic") for name in statistics)
        )
        self.bands: list[Band] = []
        # For each input band, the outputs of each statistic.
        self.outputs: list[dict[str, range]] = [{} for _ in bands]
        self.codes = [codes_of(band.legend) for band in bands]
        for statistic in self.statistics:
            for band, outputs in zip(bands, self.outputs, strict=True):
                added = _bands_for(statistic, band, f"{size_m:g}m")
                outputs[statistic] = range(len(self.bands), len(self.bands) + len(added))
                self.bands += added

    def __call__(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        place = Placement(window.top - read.top, window.left - read.left, window.top)
        for plane, outputs, codes in zip(values, self.outputs, self.codes, strict=True):
            results = {name: out[indices[0]] for name, indices in outputs.items()}
            plain = {name: results[name] for name in (*MOMENTS, "min", "max") if name in results}
            focal_statistics(plane, self.footprint, place, plain)
            if "gaussian" in results:
                focal_statistics(plane, self.bell, place, {"mean": results["gaussian"]})
            if "majority" in results:
                focal_majority(plane, self.footprint, place, results["majority"])
            for index, code in zip(outputs.get("fraction", ()), codes, strict=False):
                is_class = plane - plane + (plane == code)
                focal_statistics(is_class, self.footprint, place, {"mean": out[index]})


class Focal(Derived):
    """The outputs of some neighbourhoods, after the source's own bands if it is `kept`."""

    def __init__(
        self, source: Layer, neighbourhoods: Sequence[Neighbourhood], *, kept: bool = False
    ) -> None:
        self.kept = len(source.bands) if kept else 0
        self.neighbourhoods = tuple(neighbourhoods)
        bands = [*source.bands[: self.kept], *(b for n in neighbourhoods for b in n.bands)]
        rows, columns = (max((n.halo[axis] for n in neighbourhoods), default=0) for axis in (0, 1))
        super().__init__(source, bands, (rows, columns))

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[: self.kept] = values[: self.kept, *window.slices(read)]
        first = self.kept
        for neighbourhood in self.neighbourhoods:
            neighbourhood(values, read, window, out[first : first + len(neighbourhood.bands)])
            first += len(neighbourhood.bands)

    def _select(self, indices: Sequence[int]) -> Layer:
        are_kept = max(indices) < self.kept
        return self.source.select(indices) if are_kept else super()._select(indices)


def _bands_for(statistic: str, band: Band, size: str) -> list[Band]:
    if statistic == "fraction":
        if not band.legend:
            raise UhiscaleError(f"A fraction needs classes, and none are known for {band.name}.")
        share = band.quantity("1")
        return [share.labelled(suffix=f"share {c.code} {size}") for c in band.legend]
    if statistic != "majority":
        band = band.quantity("cells" if statistic == "count" else band.units)
    return [band.labelled(suffix=f"{statistic} {size}")]
