"""From the files of a campaign to one track."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.sources.logs import Dialect, Log, read_log, settle_times
from uhiscale.sources.temperature import unit_symbol
from uhiscale.transect.clocks import (
    in_order,
    readings_at,
    require_one_clock,
    require_times,
)
from uhiscale.transect.flags import (
    CLOCK_JUMP,
    NO_READING,
    STOP,
    Limits,
    clock_jumps,
    flag_fixes,
)
from uhiscale.transect.loggers import loggers_of, with_loggers
from uhiscale.transect.tracks import PAUSE_S, Track, joined, rows_by_label
from uhiscale.transect.units import settle_units

SUFFIXES = (".gpx", ".csv", ".tsv", ".txt", ".dat")
_REMEDIES = {
    STOP: " For readings taken at rest, set `keep_stops` (--keep-stops).",
    CLOCK_JUMP: " If the clock was never set, delete the column of times.",
}
_TAKEN = ("run", "time", "longitude", "latitude", "distance_m", "flag", "cluster", "fid", "geom")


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
    fixed = [path for path in log_files(stations) if path not in (*tracks, *loggers)]
    at_rest = [read_log(path, dialect) for path in fixed]
    logs = [read_log(path, dialect) for path in log_files(tracks) if path not in fixed]
    logs += [
        replace(read_log(path, dialect), places=None)
        for path in log_files(loggers)
        if path not in fixed
    ]
    for role, heading in dialect.columns.items():
        if not any(role in log.named for log in logs + at_rest):
            raise UhiscaleError(f"No file has the column {heading!r}, which is named as {role}.")
    logs = settle_times(list({log.path: log for log in logs}.values()))
    every = settle_units(logs + at_rest, dialect)
    logs = every[: len(logs)]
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
    for log in every:
        for note in log.notes:
            notes[note].append(log.path.name)
    remarks = [f"{', '.join(dict.fromkeys(names))}: {note}" for note, names in notes.items()]
    paired, parts = loggers_of(routes, [log for log in logs if not log.places]), []
    for route, own, name in zip(routes, paired, _run_names(routes), strict=True):
        logged = {variable for logger in own for variable in logger.variables}
        part = _flagged(route, name, lags, limits, logged)
        parts.append(with_loggers(part, route, own, lags, remarks))
    taken = {log.path: unit_symbol(log.unit_taken) for log in every if log.unitless}
    track = replace(joined(parts), notes=list(dict.fromkeys(remarks)), units_taken=taken)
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


def _run_names(routes: Sequence[Log]) -> list[str]:
    names = [route.path.stem for route in routes]
    return (
        names if len(set(names)) == len(names) else [f"{n} {own}" for n, own in enumerate(names, 1)]
    )


def _flagged(
    route: Log, name: str, lags: Mapping[str, float], limits: Limits, logged: Collection[str]
) -> Track:
    """A file's runs, with its own readings. `logged` are the variables that its loggers have."""
    assert route.places
    groups = rows_by_label(np.zeros(len(route.places[0])) if route.runs is None else route.runs)
    is_utc = bool(route.times and route.times.zone)
    has_dates = bool(route.times and route.times.has_dates)
    # A logger comes before the track's own sensor, which is often a watch on a warm wrist.
    variables = {
        f"{own}_track" if own in logged else own: variable
        for own, variable in route.variables.items()
    }
    parts = []
    for label, rows in groups.items():
        rows, seconds = in_order(route, rows) if route.times else (rows, np.full(len(rows), np.nan))
        places = route.places[0][rows], route.places[1][rows]
        flags = flag_fixes(*places, seconds if route.times else None, has_dates, limits)
        values = {}
        for (own, variable), column in zip(variables.items(), route.values.values(), strict=True):
            values[own] = column[rows]
            if lag := lags.get(own, lags.get("", 0)):
                require_times(route, "to make up for a `lag`")
                good = ~clock_jumps(seconds, has_dates)
                values[own] = readings_at(seconds + lag, seconds[good], values[own][good], variable)
        runs = _split_at_pauses(f"{name} {label}" if len(groups) > 1 else name, seconds, flags)
        parts.append(Track(runs, seconds, *places, flags, values, variables, is_utc, has_dates))
    return joined(parts)


def _split_at_pauses(name: str, seconds: np.ndarray, flags: np.ndarray) -> np.ndarray:
    good, pauses = np.flatnonzero(flags == ""), np.zeros(len(flags), int)
    pauses[good[1:]] = np.diff(seconds[good]) > PAUSE_S
    names = [f"{name} part {n + 1}" for n in range(pauses.sum() + 1)] if pauses.any() else [name]
    return np.array(names, object)[np.cumsum(pauses)]
