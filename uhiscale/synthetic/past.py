"""A scene of the synthetic city before its latest growth."""

from datetime import date
from pathlib import Path

import numpy as np

from uhiscale.raster.windows import Window
from uhiscale.synthetic.ground import TYPICAL, City, Ground
from uhiscale.synthetic.history import COVER_OF_ZONE, CROPLAND, WOODLAND, YEARS, land_history
from uhiscale.synthetic.scenes import OVERPASSES, write_scene
from uhiscale.synthetic.vectors import cover_samples, write_cover_points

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
    """With training points. The season, the weather and even the sensor are the last scene's."""
    overpass = OVERPASSES[-1]._replace(day=date(YEARS[-2], 4, 26))
    earlier, places = _Earlier(city.size, city.seed), cover_samples(city)[0][0]
    write_scene(earlier, overpass, folder / "past_scenes")
    zones = [earlier.ground(Window(y, x, 1, 1)).lcz.item() for y, x in places.astype(int).tolist()]
    write_cover_points(
        city, folder / f"cover_training_{YEARS[-2]}.geojson", places, COVER_OF_ZONE[zones]
    )
