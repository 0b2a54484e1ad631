"""Small Landsat products on disk."""

import numpy as np

from tests.support import tif
from uhiscale.synthetic.scenes import mtl_text

CLEAR, CLOUD, FILL = 21824, 22280, 1
# Radiance gain and offset, K1 and K2.
THERMAL = {
    (5, "6"): (0.055375, 1.18243, 607.76, 1260.56),
    (8, "10"): (3.342e-4, 0.1, 774.8853, 1321.0789),
    (8, "11"): (3.342e-4, 0.1, 480.8883, 1201.1442),
    (9, "10"): (3.8e-4, 0.1, 799.0284, 1329.2405),
    (9, "11"): (3.49e-4, 0.1, 475.6581, 1198.3494),
}
# Counts of red and near infrared with an NDVI of 0.35.
HALF_GREEN = {"B4": 11_500, "B5": 18_500}
EXAMPLE = {"B10": 30_000, "B11": 27_200, **HALF_GREEN}


def product(folder, day="2020-07-01", satellite=8, level=1, on=None, row="039", at=None, **bands):
    """Each band is a count, a row of them or a map."""
    kind = "L1TP" if level == 1 else "L2SP"
    sensor = "LT" if satellite < 7 else "LC"
    name = f"{sensor}0{satellite}_{kind}_027{row}_{day.replace('-', '')}_20240101_02_T1"
    fields = {"SPACECRAFT_ID": f"LANDSAT_{satellite}", "DATE_ACQUIRED": day, "SUN_ELEVATION": 90}
    fields |= {"SENSOR_ID": "TM" if satellite < 7 else "OLI_TIRS", "PROCESSING_LEVEL": kind}
    fields |= {"COLLECTION_NUMBER": "02"} | ({"SCENE_CENTER_TIME": at} if at else {})
    planes = np.broadcast_arrays(*map(np.atleast_2d, bands.values()))
    for token, counts in zip(bands, planes, strict=True):
        tif(folder / f"{name}_{token}.TIF", counts.astype(np.uint16), on)
        key = token.removeprefix("SR_").removeprefix("B")
        fields[f"FILE_NAME_BAND_{key}"] = f"{name}_{token}.TIF"
        if (satellite, key) in THERMAL:
            terms = ("RADIANCE_MULT", "RADIANCE_ADD", "K1_CONSTANT", "K2_CONSTANT")
            values = THERMAL[satellite, key]
        elif token.startswith("ST_"):
            terms, values = ("TEMPERATURE_MULT", "TEMPERATURE_ADD"), (0.00341802, 149)
        else:
            terms, values = ("REFLECTANCE_MULT", "REFLECTANCE_ADD"), (2e-5, -0.1)
        fields |= {f"{term}_BAND_{key}": value for term, value in zip(terms, values, strict=True)}
    (folder / f"{name}_MTL.txt").write_text(mtl_text({"PRODUCT_CONTENTS": fields}))
    return folder


def level_1_counts(kelvin, satellite, band):
    gain, offset, k1, k2 = THERMAL[satellite, band]
    return np.round((k1 / np.expm1(k2 / np.asarray(kelvin)) - offset) / gain)


def level_2_counts(celsius):
    return np.round((np.asarray(celsius) + 273.15 - 149) / 0.00341802)
