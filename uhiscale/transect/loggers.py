"""Which loggers rode with which track, and what they read at each of its fixes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.sources.logs import Log, Variable
from uhiscale.transect.clocks import readings_at, require_times, seconds_of, span, trusted
from uhiscale.transect.tracks import Track


def loggers_of(routes: Sequence[Log], loggers: Sequence[Log]) -> list[list[Log]]:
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


def with_loggers(
    track: Track, route: Log, loggers: Sequence[Log], lags: Mapping[str, float], notes: list[str]
) -> Track:
    """Files that follow each other are one sensor's. A second sensor takes its file's name."""
    values: dict[str, np.ndarray] = {}
    variables: dict[str, Variable] = {}
    for logger in loggers:
        rows, seconds = trusted(logger)
        if lost := len(seconds_of(logger)) - len(rows):
            notes.append(
                f"{logger.path.name}: Rows at which the clock jumps are left out: {lost:,}."
            )
        if not logger.values:
            raise UhiscaleError(f"{logger.path} has neither positions nor measurements.")
        found = False
        for own, variable in logger.variables.items():
            for name in (own, f"{own}_{logger.path.stem}"):
                at = track.seconds + lags.get(name, lags.get("", 0))
                read = readings_at(at, seconds, logger.values[own][rows], variable)
                earlier = values.get(name, np.full(len(track), np.nan))
                if _follows(read, earlier):
                    break
            values[name], variables[name] = np.where(np.isnan(earlier), read, earlier), variable
            found |= not np.isnan(read).all()
        if not found:
            raise UhiscaleError(
                f"{logger.path} ({span(seconds, track.is_utc)}) has no reading during {route.path} "
                f"({span(track.seconds, track.is_utc)}). Check `time_zone` and `day_first`."
            )
    return replace(track, values=values | track.values, variables=variables | track.variables)


def _follows(read: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether two series share no fix, but for one at which the file changed."""
    return bool(np.sum(~np.isnan(read + earlier)) <= 1)
