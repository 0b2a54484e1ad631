"""How the synthetic city grew into what its scenes show: outwards, along roads, on low ground."""

import numpy as np

from uhiscale.raster.windows import Window
from uhiscale.synthetic.ground import City, axes

# The last is that of the scenes.
YEARS = (2005, 2012, 2019)
BUILT, CROPLAND, WOODLAND, SCRUB, WATER = range(1, 6)
COVER_NAMES = {
    BUILT: "built",
    CROPLAND: "cropland",
    WOODLAND: "woodland",
    SCRUB: "scrub",
    WATER: "water",
}
COVER_OF_ZONE = np.array(
    [0, *[BUILT] * 10, WOODLAND, WOODLAND, SCRUB, CROPLAND, 0, CROPLAND, WATER]
)
# Where each road crosses the middle, as a share of the city's side. Each runs both ways.
_ROADS = (0.3, 0.5, 0.72)


def _course(city: City, middle: float, along: np.ndarray) -> np.ndarray:
    return np.asarray(city.size * (middle + 0.03 * np.sin(9 * (along / city.size + middle))))


def roads(city: City) -> list[np.ndarray]:
    """Each as (vertex, row or column)."""
    along = np.linspace(0, city.size, 60)
    lines = [np.column_stack([_course(city, middle, along), along]) for middle in _ROADS]
    return [*lines, *(line[:, ::-1] for line in lines)]


def land_history(city: City, window: Window, lcz: np.ndarray) -> list[np.ndarray]:
    """The elevation in metres, and then the cover in each of the years."""
    rows, columns = axes(window)
    side, (y, x) = city.district_cells, (own.astype(np.float32) for own in (rows[:, None], columns))
    outwards = np.hypot(y / city.size - 0.5, x / city.size - 0.5)
    # The noise that zones the districts, so that woods stand on the hills.
    down, across = ((own + 0.5) / side - 0.5 for own in (rows, columns))
    hills = 1 - city.smooth_noise("zoning", down, across, 2.5)
    grain = city.smooth_noise("parcels", rows, columns, max(side / 3, 2))
    elevation = 20 + 40 * outwards + 110 * hills * outwards + 2 * grain
    to_road = np.full(window.shape, np.inf, np.float32)
    for middle in _ROADS:
        for across, along in ((y, x), (x, y)):
            np.minimum(to_road, np.abs(across - _course(city, middle, along)), out=to_road)
    built_in = 1972 + 85 * outwards + 110 / city.size * to_road + 6 * hills + 7 * grain
    cleared_in = 1985 + 25 * hills - 10 * grain
    now, maps = COVER_OF_ZONE.astype(np.uint8)[lcz], []
    for year in YEARS[:-1]:
        then = np.where((now == BUILT) & (built_in > year), CROPLAND, now)
        maps.append(np.where((then == CROPLAND) & (cleared_in > year), WOODLAND, then))
    return [np.round(elevation), *maps, now]
