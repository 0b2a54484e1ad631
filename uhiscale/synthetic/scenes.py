"""The synthetic city as Landsat 8 Collection 2 Level-1 products."""

import math
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhiscale.atomic import write_text
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat.calibration import KELVIN
from uhiscale.synthetic.ground import City, axes
from uhiscale.synthetic.rasters import write_planes


class Overpass(NamedTuple):
    day: date
    sun_elevation: float
    # From 0 in winter to 1 at the height of spring.
    greenness: float
    air_celsius: float

    @property
    def product(self) -> str:
        return f"LC08_L1TP_027039_{self.day:%Y%m%d}_20200830_02_T1"


OVERPASSES = (
    Overpass(date(2018, 11, 1), 41.6, 0.55, 19),
    Overpass(date(2019, 1, 4), 31.5, 0.1, 11),
    Overpass(date(2019, 4, 26), 63.3, 1.0, 26),
)
# Bands 1 to 7 of each surface, with plants in leaf.
_SPECTRA = np.array(
    [
        (0.16, 0.16, 0.17, 0.19, 0.23, 0.26, 0.23),
        (0.13, 0.13, 0.13, 0.14, 0.17, 0.20, 0.19),
        (0.09, 0.07, 0.06, 0.04, 0.31, 0.13, 0.06),
        (0.10, 0.08, 0.09, 0.06, 0.38, 0.22, 0.11),
        (0.13, 0.13, 0.15, 0.19, 0.27, 0.35, 0.27),
        (0.10, 0.08, 0.06, 0.04, 0.02, 0.01, 0.01),
    ],
    np.float32,
)
_DORMANT = np.array((0.11, 0.10, 0.10, 0.12, 0.22, 0.27, 0.17), np.float32)
_WARMING = np.array((13, 11, 1, 5, 10, -3), np.float32)
_PLANCK = {10: (774.8853, 1321.0789), 11: (480.8883, 1201.1442)}
_REFLECTANCE, _RADIANCE = (2e-5, -0.1), (3.342e-4, 0.1)
_FILL, _CLEAR, _WATER, _CLOUD, _SHADOW = 1, 21824, 21952, 22280, 23888
_BANDS = (1, 2, 3, 4, 5, 6, 7, 10, 11)


def write_scene(city: City, overpass: Overpass, folder: Path) -> None:
    stem = folder / overpass.product / overpass.product
    names = [*(f"B{number}" for number in _BANDS), "QA_PIXEL"]
    paths = [Path(f"{stem}_{name}.TIF") for name in names]
    nodata = [0] * len(_BANDS) + [_FILL]
    write_planes(city.grid, paths, "uint16", nodata, lambda tile: _counts(city, overpass, tile))
    write_text(Path(f"{stem}_MTL.txt"), _metadata(overpass))


def _counts(city: City, overpass: Overpass, window: Window) -> np.ndarray:
    ground, (rows, columns), day = city.ground(window), axes(window), str(overpass.day)
    spectra = _SPECTRA.copy()
    for surface, evergreen in ((2, 0.55), (3, 0.1)):
        spectra[surface] += (
            (_DORMANT - spectra[surface]) * (1 - overpass.greenness) * (1 - evergreen)
        )
    reflectance = np.einsum("sb,syx->byx", spectra, ground.shares)
    built, sun = ground.shares[0] + ground.shares[1], math.sin(math.radians(overpass.sun_elevation))
    shade = 1 - 0.3 * np.tanh(ground.height * ground.shares[0] / (25 * sun))
    reflectance *= shade * (1 + 0.25 * ground.tone[0] * built)
    reflectance[4] *= 1 + 0.2 * ground.tone[1] * (1 - built)
    celsius = overpass.air_celsius + np.einsum("s,syx->yx", _WARMING * sun, ground.shares)
    celsius += 1.5 * city.smooth_noise(f"weather {day}", rows, columns, 150)

    def clouded(offset: int) -> np.ndarray:
        y, x, across = rows + offset, columns + offset, 2.2 * city.district_cells
        ragged = 0.2 * city.smooth_noise(f"wisps {day}", y, x, across / 5)
        return city.smooth_noise(f"cloud {day}", y, x, across) + ragged > 0.8

    cloud, shadow = clouded(0), clouded(city.district_cells // 3)
    reflectance[:, shadow] *= 0.5
    reflectance[:, cloud], celsius[cloud] = 0.55, overpass.air_celsius - 18

    counts = np.empty((len(_BANDS) + 1, *window.shape), np.uint16)
    for plane, number in zip(counts, _BANDS, strict=False):
        if number in _PLANCK:
            k1, k2 = _PLANCK[number]
            signal, (gain, offset) = k1 / np.expm1(k2 / (celsius + KELVIN + 10 - number)), _RADIANCE
        else:
            signal, (gain, offset) = reflectance[number - 1] * sun, _REFLECTANCE
        plane[...] = (signal - offset) / gain + 90 * city.noise(f"B{number} {day}", rows, columns)
    counts[-1] = np.select(
        [cloud, shadow, ground.shares[5] > 0.5], [_CLOUD, _SHADOW, _WATER], _CLEAR
    )
    # A swath is tilted, so a corner of every product is fill.
    beyond = columns + 0.2 * rows[:, None] < 0.04 * city.size
    counts[:-1, beyond], counts[-1, beyond] = 0, _FILL
    return counts


def _metadata(overpass: Overpass) -> str:
    files = {f"FILE_NAME_BAND_{n}": f'"{overpass.product}_B{n}.TIF"' for n in _BANDS}
    rescaling = {
        f"{quantity}_{term}_BAND_{number}": f"{value:.4E}"
        for number in _BANDS
        for quantity, pair in [
            ("RADIANCE", _RADIANCE) if number > 9 else ("REFLECTANCE", _REFLECTANCE)
        ]
        for term, value in zip(("MULT", "ADD"), pair, strict=True)
    }
    groups: dict[str, dict[str, object]] = {
        "PRODUCT_CONTENTS": {
            "ORIGIN": '"Synthetic data made by uhiscale"',
            "LANDSAT_PRODUCT_ID": f'"{overpass.product}"',
            "PROCESSING_LEVEL": '"L1TP"',
            "COLLECTION_NUMBER": "02",
            **files,
            "FILE_NAME_QUALITY_L1_PIXEL": f'"{overpass.product}_QA_PIXEL.TIF"',
        },
        "IMAGE_ATTRIBUTES": {
            "SPACECRAFT_ID": '"LANDSAT_8"',
            "SENSOR_ID": '"OLI_TIRS"',
            "DATE_ACQUIRED": overpass.day,
            "SCENE_CENTER_TIME": '"17:02:41.0000000Z"',
            "SUN_ELEVATION": overpass.sun_elevation,
        },
        "LEVEL1_RADIOMETRIC_RESCALING": {**rescaling},
        "LEVEL1_THERMAL_CONSTANTS": {
            f"K{k}_CONSTANT_BAND_{n}": pair[k - 1] for n, pair in _PLANCK.items() for k in (1, 2)
        },
    }
    return mtl_text(groups)


def mtl_text(groups: dict[str, dict[str, object]]) -> str:
    lines = ["GROUP = LANDSAT_METADATA_FILE"]
    for group, fields in groups.items():
        entries = (f"    {key} = {value}" for key, value in fields.items())
        lines += [f"  GROUP = {group}", *entries, f"  END_GROUP = {group}"]
    return "\n".join([*lines, "END_GROUP = LANDSAT_METADATA_FILE", "END", ""])
