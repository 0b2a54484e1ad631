"""Metrics of a whole landscape, or of zones, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from uhiscale.landscape.counts import Counts
from uhiscale.landscape.formulas import Level, at_level, evaluate, sums_needed
from uhiscale.landscape.pieces import Survey
from uhiscale.landscape.reach import Columns, Sink
from uhiscale.landscape.tally import Tally, take_tally
from uhiscale.raster.classes import read_codes
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import TILE
from uhiscale.sources.zones import Zones

_WHOLE_NUMBERS = ("NP", "PR")


@dataclass(frozen=True)
class Measured:
    counts: Counts
    classes: np.ndarray
    # The code and the name of each zone, unless the landscape is whole.
    codes: np.ndarray
    names: np.ndarray | None

    def table(self, metrics: Sequence[str], level: Level) -> Columns:
        """A row for each zone, or for each class in each zone, absent classes included."""
        each = len(self.classes) if level == "class" else 1
        columns = {} if self.names is None else {"zone": np.repeat(self.names, each)}
        if level == "class":
            columns["class"] = np.tile(self.classes, len(self.codes))
        for name in at_level(metrics, level):
            values = evaluate(name, level, self.counts).T.ravel()
            columns[name] = values.astype(np.int64) if name in _WHOLE_NUMBERS else values
        return columns


def measure_zones(
    cover: Layer,
    metrics: Sequence[str],
    diagonal: bool,
    zones: Zones | None = None,
    sink: Sink | None = None,
    tile: int = TILE,
) -> Measured:
    """Measure each zone, or the whole, as a landscape of its own. `sink` gets the patch table."""
    survey = Survey(cover, cell_size(cover.grid), diagonal, sums_needed(metrics))
    tiles, tallies = list(cover.extent.tiles(tile)), list[Tally]()
    for number, layer in enumerate(zones.layers if zones else [None]):
        own = replace(survey, zoning=partial(read_codes, layer)) if layer else survey
        named = partial(_named, sink, zones, number * (len(tiles) + 1)) if sink else None
        tallies.append(take_tally(own, tiles, named, f" {number + 1}" if number else ""))
    tally = Tally(
        survey.cell,
        np.unique(np.concatenate([own.zones for own in tallies])),
        [totals for own in tallies for totals in own.totals],
        np.concatenate([own.pairs for own in tallies]),
        np.concatenate([own.sides for own in tallies]),
        [sums for own in tallies for sums in own.last_sums],
    )
    codes = tally.zones if not zones or zones.codes is None else zones.codes
    names = zones.name(codes) if zones else None
    return Measured(tally.counts(codes, tally.classes), tally.classes, codes, names)


def _named(sink: Sink, zones: Zones | None, first: int, table: Columns, number: int) -> None:
    rest = {name: values for name, values in table.items() if name != "zone"}
    sink({"zone": zones.name(table["zone"]), **rest} if zones else rest, first + number)
