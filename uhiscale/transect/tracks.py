"""From the files of a campaign to one table of points, each with its readings and its flag."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import Points
from uhiscale.sources.headings import DIRECTION
from uhiscale.sources.logs import Dialect, Log, Variable, read_log, settle_times
from uhiscale.sources.times import spread_within_ticks, written
from uhiscale.transect.flags import (
    CLOCK_JUMP,
    FLAGS,
    NO_READING,
    STOP,
    Limits,
    apart,
    clock_jumps,
    flag_fixes,
    on_sphere,
)

SUFFIXES = (".gpx", ".csv", ".tsv", ".txt", ".dat")
# A longer pause ends a run.
PAUSE_S = 1800
_REMEDIES = {
    STOP: " For readings taken at rest, set `keep_stops` (--keep-stops).",
    CLOCK_JUMP: " If the clock was never set, delete the column of times.",
}
_TAKEN = ("run", "time", "longitude", "latitude", "distance_m", "flag", "cluster", "fid", "geom")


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


def log_files(paths: Sequence[Path]) -> list[Path]:
    """Files as they are, and the tracks and tables in folders, less hidden ones and results."""

    def is_log(file: Path, folder: Path) -> bool:
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        is_result = all(file.with_name(own).exists() for own in ("points.gpkg", "explorer.html"))
        return file.suffix.lower() in SUFFIXES and not (is_hidden or is_result)

    files = []
    for path in paths:
        inside = (own for own in sorted(path.rglob("*")) if is_log(own, path))
        if not (found := list(inside) if path.is_dir() else [path]):
            raise UhiscaleError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
        files += found
    return list(dict.fromkeys(files))


def read_tracks(
    tracks: Sequence[Path],
    loggers: Sequence[Path],
    dialect: Dialect,
    lags: Mapping[str, float],
    limits: Limits,
    stations: Sequence[Path] = (),
) -> Track:
    """Join loggers to tracks by time. Among `tracks`, a file without positions is a logger.

    `lags` are the seconds by which each variable trails its position; "" stands for all others.
    `stations` are left out of folders.
    """
    fixed = set(log_files(stations)).difference(tracks, loggers)
    logs = [read_log(path, dialect) for path in log_files(tracks) if path not in fixed]
    logs += [
        replace(read_log(path, dialect), places=None)
        for path in log_files(loggers)
        if path not in fixed
    ]
    for role, heading in dialect.columns.items():
        others = (read_log(path, dialect) for path in fixed)
        if not any(role in log.named for log in chain(logs, others)):
            raise UhiscaleError(f"No file has the column {heading!r}, which is named as {role}.")
    logs = settle_times(list({log.path: log for log in logs}.values()))
    routes = [log for log in logs if log.places]
    if not routes:
        raise UhiscaleError(
            f"{tracks[0]} has no positions. Give a GPS track as well, or name its columns in "
            "`columns` (--column latitude=HEADING --column longitude=HEADING)."
        )
    timed = [log for log in logs if log.times]
    for log in timed[1:]:
        require_one_clock(log, bool(timed[0].times and timed[0].times.zone), str(timed[0].path))
    notes = defaultdict(list)
    for log in logs:
        for note in log.notes:
            notes[note].append(log.path.name)
    remarks = [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in notes.items()]
    paired = _paired(routes, [log for log in logs if not log.places])
    parts = [
        _with_readings(route, own, name, lags, limits, remarks)
        for route, own, name in zip(routes, paired, _run_names(routes), strict=True)
    ]
    track = replace(_joined(parts), notes=list(dict.fromkeys(remarks)))
    if track.values:
        is_empty = np.isnan(list(track.values.values())).all(axis=0)
        track.flags[is_empty & (track.flags == "")] = NO_READING
    for name in track.values.keys() & _TAKEN:
        track.values[f"own_{name}"] = track.values.pop(name)
        track.variables[f"own_{name}"] = track.variables.pop(name)
    for name in filter(None, lags):
        choose(name, track.variables, "variable")
    if not len(track.usable):
        hints = "".join(hint for flag, hint in _REMEDIES.items() if flag in track.flags)
        raise UhiscaleError(f"No point of {routes[0].path} can be used: {track.counts()}.{hints}")
    return track


def require_times(log: Log, purpose: str) -> None:
    if not log.times:
        raise UhiscaleError(
            f"{log.path} has no times, which are needed {purpose}. Name their column in "
            "`columns` (--column time=HEADING)."
        )


def require_one_clock(log: Log, other_is_utc: bool, other: str) -> None:
    if log.times and bool(log.times.zone) != other_is_utc:
        stated, unstated = (other, log.path) if other_is_utc else (log.path, other)
        raise UhiscaleError(
            f"The times of {stated} have a zone, but those of {unstated} have none. Give theirs "
            "with `time_zone` or --time-zone, as Europe/Paris or UTC+2."
        )


def seconds_of(log: Log) -> np.ndarray:
    return log.times.seconds() if log.times else np.zeros(0)


def in_order(log: Log, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of a log with their times, turned round if the newest came first."""
    seconds = seconds_of(log)
    rows = np.arange(len(seconds)) if rows is None else rows
    steps = np.diff(seconds[rows])
    rows = rows[::-1] if np.sum(steps < 0) > np.sum(steps > 0) else rows
    return rows, spread_within_ticks(seconds[rows])


def trusted(log: Log, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Like `in_order`, without the rows at which the clock jumps."""
    rows, seconds = in_order(log, rows)
    good = ~clock_jumps(seconds, bool(log.times and log.times.has_dates))
    return rows[good], seconds[good]


def interpolated(at: np.ndarray, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values between readings. NaN beyond them, and in a gap of over three usual steps."""
    seconds, values = seconds[~np.isnan(values)], values[~np.isnan(values)]
    if len(seconds) < 2:
        return np.full(len(at), np.nan)
    steps = np.diff(seconds)
    before = (np.searchsorted(seconds, at, "right") - 1).clip(0, len(steps) - 1)
    in_gap = (steps[before] > 3 * np.median(steps)) & ~np.isin(at, seconds)
    return np.where(in_gap, np.nan, np.interp(at, seconds, values, np.nan, np.nan))


def span(seconds: np.ndarray, is_utc: bool) -> str:
    known = seconds[~np.isnan(seconds)].round()
    ends = np.array([known.min(), known.max()]) if known.size else np.zeros(0)
    return " to ".join(written(ends, is_utc)) or "no usable time"


def _paired(routes: Sequence[Log], loggers: Sequence[Log]) -> list[list[Log]]:
    """Each track's loggers: those of its name, or else the only one that ran at the time."""

    def together(first: Log, second: Log) -> bool:
        own, other = seconds_of(first), seconds_of(second)
        return bool(np.any((own >= np.nanmin(other)) & (own <= np.nanmax(other))))

    for log in [*loggers, *routes] if loggers else []:
        require_times(log, "to join loggers to tracks")
    if len(routes) == 1:
        return [list(loggers)]
    stems = [route.path.stem.lower() for route in routes]
    spare = [logger for logger in loggers if logger.path.stem.lower() not in stems]
    paired = []
    for route, stem in zip(routes, stems, strict=True):
        own = [logger for logger in loggers if logger.path.stem.lower() == stem]
        if len(own) != 1:
            own = [logger for logger in own or spare if together(route, logger)]
        if len(own) > 1:
            raise UhiscaleError(
                f"{route.path} may belong to {own[0].path} or to {own[1].path}. Give each logger "
                "the name of its track, as 21.gpx and 21.csv."
            )
        paired.append(own)
    for logger in loggers:
        if not any(logger is other for own in paired for other in own):
            raise UhiscaleError(
                f"{logger.path} has no positions, and belongs to no track by its name or by its "
                "times. Check its `time_zone`, or leave it out."
            )
    return paired


def _run_names(routes: Sequence[Log]) -> list[str]:
    names = [route.path.stem for route in routes]
    return (
        names if len(set(names)) == len(names) else [f"{n} {own}" for n, own in enumerate(names, 1)]
    )


def _with_readings(
    route: Log,
    loggers: Sequence[Log],
    name: str,
    lags: Mapping[str, float],
    limits: Limits,
    notes: list[str],
) -> Track:
    assert route.places
    labels = np.zeros(len(route.places[0])) if route.runs is None else route.runs
    groups, parts = rows_by_label(labels), []
    is_utc, has_dates = (
        bool(route.times and route.times.zone),
        bool(route.times and route.times.has_dates),
    )
    for label, rows in groups.items():
        rows, seconds = in_order(route, rows) if route.times else (rows, np.full(len(rows), np.nan))
        longitudes, latitudes = (own[rows] for own in route.places)
        flags = flag_fixes(
            longitudes, latitudes, seconds if route.times else None, has_dates, limits
        )
        values = {own: column[rows] for own, column in route.values.items()}
        for own, column in values.items():
            if lag := lags.get(own, lags.get("", 0)):
                require_times(route, "to make up for a `lag`")
                good = ~clock_jumps(seconds, has_dates)
                values[own] = interpolated(seconds + lag, seconds[good], column[good])
        runs = _split_at_pauses(f"{name} {label}" if len(groups) > 1 else name, seconds, flags)
        parts.append(
            Track(
                runs,
                seconds,
                longitudes,
                latitudes,
                flags,
                values,
                dict(route.variables),
                is_utc,
                has_dates,
            )
        )
    track = _joined(parts)
    for logger in loggers:
        _add_readings(track, route, logger, lags, notes)
    return track


def _split_at_pauses(name: str, seconds: np.ndarray, flags: np.ndarray) -> np.ndarray:
    good, pauses = np.flatnonzero(flags == ""), np.zeros(len(flags), int)
    pauses[good[1:]] = np.diff(seconds[good]) > PAUSE_S
    names = [f"{name} part {n + 1}" for n in range(pauses.sum() + 1)] if pauses.any() else [name]
    return np.array(names, object)[np.cumsum(pauses)]


def _add_readings(
    track: Track, route: Log, logger: Log, lags: Mapping[str, float], notes: list[str]
) -> None:
    rows, seconds = trusted(logger)
    if lost := len(seconds_of(logger)) - len(rows):
        notes.append(f"{logger.path.name}: Rows at which the clock jumps are left out: {lost:,}.")
    if not logger.values:
        raise UhiscaleError(f"{logger.path} has neither positions nor measurements.")
    found = False
    for own, column in logger.values.items():
        name = f"{own}_{logger.path.stem}" if own in track.values else own
        at = track.seconds + lags.get(name, lags.get("", 0))
        if logger.variables[own].quantity == DIRECTION:
            known = ~np.isnan(column)
            column = column.copy()
            column[known] = np.unwrap(column[known], period=360)
            track.values[name] = interpolated(at, seconds, column[rows]) % 360
        else:
            track.values[name] = interpolated(at, seconds, column[rows])
        track.variables[name] = logger.variables[own]
        found |= not np.isnan(track.values[name]).all()
    if not found:
        raise UhiscaleError(
            f"{logger.path} ({span(seconds, track.is_utc)}) has no reading during {route.path} "
            f"({span(track.seconds, track.is_utc)}). Check `time_zone` and `day_first`."
        )


def _joined(parts: Sequence[Track]) -> Track:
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
