"""A scene of the synthetic city before its latest growth."""

from datetime import date
from pathlib import Path

import numpy as np

from uhiscale.raster.windows import Window
from uhiscale.synthetic.ground import TYPICAL, City, Ground
from uhiscale.synthetic.history import COVER_OF_ZONE, CROPLAND, WOODLAND, YEARS, land_history
from uhiscale.synthetic.scenes import OVERPASSES, write_scene

_ZONE_OF_COVER = {CROPLAND: 14, WOODLAND: 11}


class _Earlier(City):
    def ground(self, window: Window) -> Ground:
        ground = super().ground(window)
        then = land_history(self, window, ground.lcz)[-2]
        for cover, zone in _ZONE_OF_COVER.items():
            was = (then == cover) & (then != COVER_OF_ZONE[ground.lcz])
            ground.shares[:, was] = np.array(TYPICAL[zone][:-1])[:, np.newaxis]
            ground.lcz[was], ground.height[was] = zone, 0
        return ground


def write_past_scene(city: City, folder: Path) -> None:
    """In the season and weather of the last overpass, and for simplicity by the same sensor."""
    overpass = OVERPASSES[-1]._replace(day=date(YEARS[-2], 4, 26))
    write_scene(_Earlier(city.size, city.seed), overpass, folder / "past_scenes")
