"""Standard atmospheres, and what the retrieval methods derive from a day's weather."""

import math
from typing import Literal, NamedTuple

from uhiscale.sources.landsat.calibration import KELVIN

ProfileName = Literal[
    "tropical",
    "mid-latitude-summer",
    "mid-latitude-winter",
    "subarctic-summer",
    "subarctic-winter",
    "us-standard",
]
# An intercept and a slope.
_Line = tuple[float, float]
# Lines by water vapour, each with the vapour up to which it holds.
_Pieces = tuple[tuple[float, _Line], ...]

_TM_WARM: _Pieces = ((1.6, (0.974290, -0.08007)), (3.0, (1.031412, -0.11536)))
_TM_COOL: _Pieces = ((1.6, (0.982007, -0.09611)), (3.0, (1.053710, -0.14142)))
_TIRS_TROPICAL: _Pieces = (
    (2.0, (0.9220, -0.0780)),
    (5.6, (1.0222, -0.1310)),
    (6.8, (0.5422, -0.0440)),
)
_TIRS_SUMMER: _Pieces = (
    (1.6, (0.9184, -0.0725)),
    (4.4, (1.0163, -0.1330)),
    (5.4, (0.7029, -0.0620)),
)
_TIRS_WINTER: _Pieces = ((1.4, (0.9228, -0.0735)), *_TIRS_SUMMER)
_SUMMER, _WINTER = (16.0110, 0.92621), (19.2704, 0.91118)


class Profile(NamedTuple):
    air_kelvin: float
    # In g/cm².
    water_vapour: float
    # The column's mean temperature from the air's at the ground, both in kelvin.
    column: _Line
    tm: _Pieces
    tirs: _Pieces

    @property
    def is_warm(self) -> bool:
        return self.tm == _TM_WARM

    def column_kelvin(self, air_celsius: float) -> float:
        return self.column[0] + self.column[1] * (air_celsius + KELVIN)

    def transmittance(self, vapour: float, is_tirs: bool) -> float:
        pieces = self.tirs if is_tirs else self.tm
        intercept, slope = next((line for top, line in pieces if vapour <= top), pieces[-1][1])
        return intercept + slope * vapour

    def most_vapour(self, is_tirs: bool) -> float:
        """Beyond this, `transmittance` extrapolates."""
        return (self.tirs if is_tirs else self.tm)[-1][0]


PROFILES = {
    "tropical": Profile(299.7, 4.12, (17.9769, 0.91715), _TM_WARM, _TIRS_TROPICAL),
    "mid-latitude-summer": Profile(294.2, 2.92, _SUMMER, _TM_WARM, _TIRS_SUMMER),
    "mid-latitude-winter": Profile(272.2, 0.85, _WINTER, _TM_COOL, _TIRS_WINTER),
    "subarctic-summer": Profile(287.2, 2.08, _SUMMER, _TM_COOL, _TIRS_SUMMER),
    "subarctic-winter": Profile(257.2, 0.42, _WINTER, _TM_COOL, _TIRS_WINTER),
    "us-standard": Profile(288.2, 1.42, (25.9396, 0.88045), _TM_COOL, _TIRS_SUMMER),
}
# Up to each latitude, the profiles of summer, of spring and autumn, and of winter.
_BELTS = (
    (23.5, ("tropical", "tropical", "tropical")),
    (35, ("mid-latitude-summer", "mid-latitude-summer", "us-standard")),
    (55, ("mid-latitude-summer", "us-standard", "mid-latitude-winter")),
    (90, ("subarctic-summer", "mid-latitude-winter", "subarctic-winter")),
)


def standard_profile(latitude: float, month: int) -> str:
    """In the north, summer is June to September and winter December to February."""
    month = month if latitude >= 0 else (month + 5) % 12 + 1
    season = 0 if 6 <= month <= 9 else 2 if month in (12, 1, 2) else 1
    return next(names[season] for limit, names in _BELTS if abs(latitude) <= limit)


def vapour_from_air(celsius: float, humidity_percent: float) -> float:
    """The column of water vapour in g/cm², from the vapour pressure at the ground."""
    hectopascals = humidity_percent / 100 * 6.108 * math.exp(17.27 * celsius / (237.3 + celsius))
    return 0.0981 * hectopascals + 0.1697
