"""A campaign as its files give it: readings, their corrections, the wind and the source areas."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.raster.grid import WGS84, to_cells
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.headings import DIRECTION
from uhiscale.transect.cooling import STATION, TWICE, Correction, outings
from uhiscale.transect.source_areas import RoundArea, SourceArea
from uhiscale.transect.stations import Wind
from uhiscale.transect.tracks import Track
from uhiscale.wording import listed


@dataclass(frozen=True)
class Campaign:
    # Every point, and those that count.
    track: Track
    points: Track
    corrected: dict[str, np.ndarray]
    corrections: list[Correction]
    wind: Wind | None
    # For each variable, and for one that follows the wind when there is none.
    areas: dict[str, SourceArea]
    calm: RoundArea

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """What statistics use: corrected where that could be done."""
        return {
            name: self.corrected.get(name, own)
            for name, own in self.points.values.items()
            if self.points.variables[name].quantity != DIRECTION and not np.isnan(own).all()
        }

    def unit(self, variable: str) -> str:
        return self.points.variables[variable].unit

    def distinct_areas(self) -> dict[SourceArea, list[str]]:
        """Each with the variables that have it."""
        distinct = dict.fromkeys(self.areas.values())
        return {
            area: [name for name, own in self.areas.items() if own == area] for area in distinct
        }

    def sentences(self) -> Iterator[str]:
        runs, counts = len(self.points.by_run()), self.track.counts()
        yield (
            f"{len(self.points):,} of {len(self.track):,} points count, in {runs} "
            f"run{'s' * (runs > 1)}." + f" Flagged: {counts}." * bool(counts)
        )
        for unit in dict.fromkeys(self.track.units_taken.values()):
            files = dict.fromkeys(
                p.name for p, own in self.track.units_taken.items() if own == unit
            )
            yield f"Temperatures with no unit are read as {unit} in {listed(files, 5)}."
        for area, names in self.distinct_areas().items():
            yield f"The source area of {', '.join(names)} is {area.describe()}."
        if self.wind and (calm := np.isnan(self.wind.directions).sum()):
            yield f"{calm:,} points with calm or unknown wind have {self.calm.describe()}."
        for method in dict.fromkeys(own.method for own in self.corrections):
            done = dict.fromkeys(own.variable for own in self.corrections if own.method == method)
            yield f"The change with time is removed from {', '.join(done)}, by {method}."
        if self.values and not self.corrections:
            yield "No cooling is removed: values stay as measured."

    def warnings(self) -> Iterator[str]:
        yield from self.track.notes
        levelled = {own.runs for own in self.corrections if own.method != TWICE}
        count, has_station = (
            len(list(outings(self.points))),
            any(own.method == STATION for own in self.corrections),
        )
        if self.values and not has_station and len(levelled) < count - 1:
            yield (
                f"Not all of the {count} outings are brought to one level, so the statistics mix "
                "weather with place. Give a `station`, or analyse each outing alone."
            )
        if not self.values:
            yield "The tracks hold no measurements. Give their `loggers` as well."
        if not self.wind and any(
            own.quantity == DIRECTION for own in self.points.variables.values()
        ):
            yield (
                "The track's own wind is not used, as it may include the platform's motion. If it "
                "is the true wind, give the file as `wind` too."
            )


class CellMeans(Layer):
    """Each variable's mean over the points in a cell."""

    def __init__(self, campaign: Campaign, grid: GeoBox) -> None:
        super().__init__(grid, [Band(name, campaign.unit(name)) for name in campaign.values])
        cells = (
            np.floor(to_cells(campaign.points.places, WGS84, grid)).clip(-1, max(grid.shape)) + 1
        )
        side = max(grid.shape) + 2
        keys, owners = np.unique((cells[1] * side + cells[0]).astype(np.int64), return_inverse=True)
        self.rows, self.columns = keys // side - 1, keys % side - 1
        with np.errstate(invalid="ignore"):
            self.means = np.array(
                [
                    np.bincount(owners, np.nan_to_num(own)) / np.bincount(owners, ~np.isnan(own))
                    for own in campaign.values.values()
                ]
            )

    def _fill(self, window: Window, out: np.ndarray) -> None:
        rows, columns = self.rows - window.top, self.columns - window.left
        inside = (rows >= 0) & (rows < window.height) & (columns >= 0) & (columns < window.width)
        out[...] = np.nan
        out[:, rows[inside], columns[inside]] = self.means[:, inside]
