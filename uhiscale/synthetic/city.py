"""Writing the whole synthetic city."""

import json
from functools import partial
from pathlib import Path

from uhiscale.atomic import write_text
from uhiscale.errors import UhiscaleError
from uhiscale.raster.tasks import map_on_threads
from uhiscale.synthetic.ground import City
from uhiscale.synthetic.past import write_past_scene
from uhiscale.synthetic.rasters import write_ground, write_impervious
from uhiscale.synthetic.scenes import OVERPASSES, write_scene
from uhiscale.synthetic.surveys import write_surveys
from uhiscale.synthetic.track import write_track
from uhiscale.synthetic.vectors import write_areas, write_footprints, write_land

SMALLEST, LARGEST = 64, 40_000
# Raised when the same size and seed would give other files.
_VERSION = 5


def write_city(folder: Path, size: int, seed: int = 0, *, in_full: bool = True) -> City:
    """Write scenes, training areas, roads and rasters, unless the folder has them.

    `in_full` adds what is slow to write: footprints, more rasters and an earlier scene.
    """
    if not SMALLEST <= size <= LARGEST:
        raise UhiscaleError(
            f"A synthetic city is {SMALLEST} to {LARGEST:,} cells across, not {size}."
        )
    city, marker = City(size, seed), folder / "synthetic.json"
    if not marker.exists() and folder.exists() and any(folder.glob("[!.]*")):
        raise UhiscaleError(
            f"{folder} holds files that uhiscale did not write. Move it, or choose another folder."
        )
    record = json.dumps({"version": _VERSION, "size": size, "seed": seed, "in_full": in_full})
    if not marker.exists() or marker.read_text() != record:
        write_text(marker, "{}")
        jobs = [partial(write_scene, city, overpass, folder / "scenes") for overpass in OVERPASSES]
        writers = [write_footprints, write_surveys, write_past_scene] * in_full
        writers += [write_impervious, write_ground, write_areas, write_land, write_track]
        map_on_threads(
            lambda job: job(), [partial(write, city, folder) for write in writers] + jobs
        )
        write_text(marker, record)
    return city
