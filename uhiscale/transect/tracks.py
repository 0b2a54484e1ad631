"""A table of points along some runs, each with its readings and its flag."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uhiscale.raster.grid import Points
from uhiscale.sources.logs import Variable
from uhiscale.sources.times import written
from uhiscale.transect.flags import (
    FLAGS,
    apart,
    on_sphere,
)

# A longer pause ends a run.
PAUSE_S = 1800


@dataclass(frozen=True)
class Track:
    """Points in the order of their runs."""

    runs: np.ndarray
    # NaN where there is no time.
    seconds: np.ndarray
    longitudes: np.ndarray
    latitudes: np.ndarray
    # "" for a point that counts.
    flags: np.ndarray
    values: dict[str, np.ndarray]
    variables: dict[str, Variable]
    is_utc: bool
    has_dates: bool = True
    notes: list[str] = field(default_factory=list)
    # For each file, a station's too, whose temperatures state no unit.
    units_taken: dict[Path, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, rows: np.ndarray) -> "Track":
        names = ("runs", "seconds", "longitudes", "latitudes", "flags")
        values = {name: own[rows] for name, own in self.values.items()}
        return replace(self, values=values, **{name: getattr(self, name)[rows] for name in names})

    @property
    def places(self) -> Points:
        return self.longitudes, self.latitudes

    @property
    def usable(self) -> "Track":
        return self[self.flags == ""]

    def by_run(self) -> dict[str, np.ndarray]:
        return rows_by_label(self.runs)

    def distances(self) -> np.ndarray:
        """Metres from the start of each point's run."""
        places, distances = on_sphere(*self.places), np.zeros(len(self))
        for rows in self.by_run().values():
            distances[rows[1:]] = np.cumsum(apart(places[rows[1:]], places[rows[:-1]]))
        return distances

    def columns(self) -> dict[str, np.ndarray]:
        return {
            "run": self.runs,
            "time": written(self.seconds, self.is_utc, self.has_dates),
            "longitude": self.longitudes,
            "latitude": self.latitudes,
            **self.values,
        }

    def counts(self) -> str:
        """The flagged points in words."""
        found = {flag: np.sum(self.flags == flag) for flag in FLAGS}
        return ", ".join(f"{flag} {count:,}" for flag, count in found.items() if count)


def rows_by_label(labels: np.ndarray) -> dict[str, np.ndarray]:
    """In the order in which the labels first occur."""
    starts = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    parts = defaultdict(list)
    for start, end in zip(starts, starts[1:] if len(labels) else [], strict=False):
        parts[str(labels[start])].append(np.arange(start, end))
    return {label: np.concatenate(own) for label, own in parts.items()}


def joined(parts: Sequence[Track]) -> Track:
    variables = {name: own for part in parts for name, own in part.variables.items()}
    values = {
        name: np.concatenate([own.values.get(name, np.full(len(own), np.nan)) for own in parts])
        for name in variables
    }
    runs, seconds, longitudes, latitudes, flags = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("runs", "seconds", "longitudes", "latitudes", "flags")
    )
    is_utc, has_dates = any(own.is_utc for own in parts), any(own.has_dates for own in parts)
    return Track(runs, seconds, longitudes, latitudes, flags, values, variables, is_utc, has_dates)
