"""Which days make up each composite."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from uhiscale.errors import UhiscaleError, choose
from uhiscale.sources.calendar import MONTHS, SEASONS, parse_day, season_of
from uhiscale.wording import listed

Grouping = Literal["all", "year", "season", "month", "day"]
ALL = "all"
# The turn of the seasons' warmth, as a part of the year, and a quarter of its swing.
_MID_JULY, _UNLIKE = 0.54, 0.5


class Period(NamedTuple):
    name: str
    # Places in the list of days.
    members: list[int]
    # The mean of its days as a year with decimals; NaN if one has no date.
    year: float


def group_days(
    days: Sequence[date | None],
    labels: Sequence[str],
    by: str = ALL,
    months: Sequence[int] = (),
    spans: Mapping[str, object] | None = None,
) -> list[Period]:
    """The periods that have days. `spans` names periods of its own, as {"early": "1984..1999"}.

    Where the months run across the new year, a season counts to the year in which it ends.
    """
    by = choose(by, get_args(Grouping), "grouping")
    if spans and by != ALL:
        raise UhiscaleError("Give `periods` or `by`, not both.")
    if by == "day" and not months:
        return [_period(label, [place], days) for place, label in enumerate(labels)]
    if by == ALL and not (months or spans):
        return [_period(ALL, list(range(len(days))), days)]
    dated, found = {}, f"Found: {listed(labels, 40)}."
    for place, day in enumerate(days):
        if day is None:
            raise UhiscaleError(
                f"{labels[place]} has no date to choose or group it by. Put one in its name, "
                "like 2019-04-26."
            )
        if day.month in (months or [day.month]):
            dated[place] = day
    years = {place: season_year(day, months) for place, day in dated.items()}
    groups: dict[str, list[int]] = defaultdict(list)
    for name, span in (spans or {}).items():
        first, last = _span(str(name), span)
        for place, day in dated.items():
            if _is_between(first, last, day, years[place]):
                groups[str(name)].append(place)
        if str(name) not in groups:
            raise UhiscaleError(f"No scene falls in the period {name} ({span}). {found}")
    for place, day in () if spans else dated.items():
        names = {"year": years[place], "season": season_of(day), "month": _month(day), "day": day}
        groups[str(names.get(by, ALL))].append(place)
    if not groups:
        raise UhiscaleError(f"No scene falls in the months given. {found}")
    order = {"season": SEASONS, "month": [name.title() for name in MONTHS]}.get(by, list(groups))
    return [_period(name, groups[name], days) for name in order if name in groups]


def season_year(day: date, months: Sequence[int]) -> int:
    """With December to February, December 2019 belongs to 2020."""
    ordered = sorted(set(months))
    if not 1 < len(ordered) < 12:
        return day.year
    gaps = {month: (month - ordered[place - 1]) % 12 for place, month in enumerate(ordered)}
    opening = max(gaps, key=lambda month: gaps[month])
    return day.year + (ordered[0] < opening <= day.month)


def unlike_seasons(periods: Sequence[Period], days: Sequence[date | None]) -> list[str]:
    """The two periods whose days differ most in the season's warmth, if they differ much."""
    warmth = [math.cos(math.tau * (decimal_year(day) - _MID_JULY)) if day else 0 for day in days]
    ranked = sorted((fmean(warmth[place] for place in own.members), own.name) for own in periods)
    if ranked and ranked[-1][0] - ranked[0][0] > _UNLIKE:
        return sorted([ranked[0][1], ranked[-1][1]])
    return []


def decimal_year(day: date) -> float:
    return 1970 + (day - date(1970, 1, 1)).days / 365.2425


def _month(day: date) -> str:
    return MONTHS[day.month - 1].title()


def _period(name: str, members: list[int], days: Sequence[date | None]) -> Period:
    years = [decimal_year(day) if (day := days[place]) else float("nan") for place in members]
    return Period(name, members, sum(years) / len(years))


def _span(name: str, span: object) -> tuple[int | date, int | date]:
    text = "..".join(map(str, span)) if isinstance(span, list | tuple) else str(span).strip()
    ends = re.split(r"\s*(?:\.\.|–| to |(?<=^\d{4})\s*-\s*(?=\d{4}$))\s*", text)
    if len(ends) > 2 or not all(ends):
        raise UhiscaleError(f"The period {name} is {span!r}. Write it like 1984..1999.")
    first, last = (
        int(e) if re.fullmatch(r"\d{4}", e) else parse_day(e) for e in (ends[0], ends[-1])
    )
    return first, last


def _is_between(first: int | date, last: int | date, day: date, year: int) -> bool:
    has_begun = first <= year if isinstance(first, int) else first <= day
    return has_begun and (year <= last if isinstance(last, int) else day <= last)
