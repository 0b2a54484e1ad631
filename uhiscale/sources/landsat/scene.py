"""A product, understood: which file holds each role, and how to calibrate and mask it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.classes import sample_values
from uhiscale.raster.files import RasterFile
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat import calibration
from uhiscale.sources.landsat.calibration import KELVIN, Calibration, Planck
from uhiscale.sources.landsat.metadata import Metadata
from uhiscale.sources.landsat.names import band_token
from uhiscale.sources.landsat.products import Member, Product, find_products
from uhiscale.sources.landsat.sensors import (
    BAND_NUMBERS,
    SENSORS,
    TEMPERATURE_LAYERS,
    THERMAL,
    THERMAL_CONSTANTS,
)
from uhiscale.sources.temperature import temperature_scale

SURFACE, TOP_OF_ATMOSPHERE, UNCALIBRATED = "surface", "top of atmosphere", "uncalibrated"
_Files = dict[str, list[Member]]


class SceneBand(NamedTuple):
    file: RasterFile
    calibration: Calibration
    # As in "ST_B10".
    token: str


class Quality(NamedTuple):
    file: RasterFile
    # A key of `QUALITY_PATTERNS`.
    layout: str


@dataclass(frozen=True)
class Scene:
    name: str
    satellite: int | None
    acquired: datetime | None
    # WRS path and row, if known.
    place: str
    processing: str
    bands: dict[str, SceneBand]
    quality: Quality | None
    files: tuple[Path, ...]
    # Of the first thermal band, if there is an MTL.
    planck: Planck | None

    @property
    def sensor(self) -> str:
        return (
            f"Landsat {self.satellite} {SENSORS[self.satellite]}" if self.satellite else "unknown"
        )

    @property
    def has_surface_temperature(self) -> bool:
        """Older Level-2 products have only brightness temperature."""
        tokens = [self.bands[role].token for role in ("thermal", "radiance") if role in self.bands]
        return any(token.startswith("ST_") or "_L2SP_" in self.name for token in tokens)

    @property
    def grid(self) -> GeoBox:
        """The grid of the 30 m bands."""
        return self.bands[min(self.bands, key=lambda role: role == "pan")].file.grid

    @property
    def day(self) -> str:
        return self.acquired.date().isoformat() if self.acquired else self.name


def open_scenes(
    paths: Sequence[Path], crs: object = None, skipped: list[str] | None = None
) -> list[Scene]:
    """The scenes under some paths. Given `skipped`, unusable ones are listed there, not refused."""
    scenes = []
    for product in find_products(paths):
        try:
            scenes.append(open_scene(product, crs))
        except UhiscaleError as error:
            if skipped is None:
                raise
            skipped.append(str(error))
    if not scenes:
        listed = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
        raise UhiscaleError(
            f"No usable Landsat scene was found in {listed}. "
            + (skipped[0] if skipped else "Expected band files named like ..._B4.TIF.")
        )
    return scenes


def open_scene(product: Product, crs: object = None) -> Scene:
    metadata, identifier = product.metadata(), product.identifier
    where = next(iter(product.metadata_files + product.rasters)).path
    satellite = _satellite(product, metadata, where)
    if not product.rasters:
        raise UhiscaleError(f"{where} has no band files beside it. Put them in the same folder.")
    files: _Files = defaultdict(list)
    for member in product.rasters:
        files[band_token(member.name) or ""].append(member)
    if satellite is None:
        processing = UNCALIBRATED
        found = [(token.lower(), token, Calibration()) for token in files if "QA" not in token]
    elif metadata is None:
        processing, found = UNCALIBRATED, list(_uncalibrated(files, satellite))
    elif metadata.level == 2:
        processing, found = SURFACE, list(_level_2(files, satellite, metadata))
    elif "SR_B4" in files and "B4" not in files and metadata.generation != "collection 2":
        processing, found = SURFACE, list(_older_level_2(files, satellite))
    else:
        processing, found = TOP_OF_ATMOSPHERE, list(_level_1(files, satellite, metadata))

    bands = {
        role: _checked(SceneBand(_open_band(files, token, metadata, crs), scaling, token), metadata)
        for role, token, scaling in reversed(found)
    }
    if not bands:
        raise UhiscaleError(
            f"{where} has no usable bands among the files beside it ({', '.join(files)}). "
            "Check that they are of the same product; a night scene needs its thermal band."
        )
    members = product.metadata_files + product.rasters
    return Scene(
        product.name,
        satellite,
        metadata.acquired if metadata else identifier.acquired if identifier else None,
        identifier.place if identifier else "",
        processing,
        dict(reversed(bands.items())),
        _quality(files, product, metadata, crs),
        tuple(dict.fromkeys(member.on_disk for member in members)),
        _planck(bands, metadata, satellite),
    )


def calibrations(metadata: Metadata) -> tuple[int, dict[str, Calibration]]:
    """The satellite, and how to calibrate the counts of each role, from an MTL alone."""
    satellite = _satellite(Product("", None), metadata, metadata.path) or 0
    listed = (name for key, name in metadata.fields.items() if key.startswith("FILE_NAME_"))
    files: _Files = {band_token(name) or "": [] for name in listed}
    found = (_level_2 if metadata.level == 2 else _level_1)(files, satellite, metadata)
    return satellite, {role: scaling for role, _, scaling in reversed(list(found))}


def _planck(
    bands: dict[str, SceneBand], metadata: Metadata | None, satellite: int | None
) -> Planck | None:
    if not (metadata and satellite):
        return None
    own = bands["thermal"].calibration.planck if "thermal" in bands else None
    number = BAND_NUMBERS[SENSORS[satellite]]["thermal"][0]
    if own or f"K1_CONSTANT_BAND_{number}" not in metadata:
        return own or THERMAL_CONSTANTS[satellite]
    return calibration.planck_constants(metadata, satellite, number)


def _satellite(product: Product, metadata: Metadata | None, where: str) -> int | None:
    if metadata:
        satellite = int("0" + re.sub(r"\D", "", metadata.text("SPACECRAFT_ID"))[:2])
        is_mss = metadata.text("SENSOR_ID") == "MSS"
    elif product.identifier:
        satellite, is_mss = product.identifier.satellite, product.identifier.is_mss
    else:
        return None
    if is_mss or satellite not in SENSORS:
        raise UhiscaleError(
            f"{where} is from Landsat {satellite}{' MSS' * is_mss}, which lacks the blue, "
            "shortwave infrared and thermal bands. Use TM, ETM+ or OLI/TIRS scenes."
        )
    return satellite


def _numbered(satellite: int) -> Iterator[tuple[str, str]]:
    for role, numbers in BAND_NUMBERS[SENSORS[satellite]].items():
        yield from ((role, number) for number in numbers)


def _uncalibrated(files: _Files, satellite: int) -> Iterator[tuple[str, str, Calibration]]:
    for role, number in _numbered(satellite):
        for token in (f"B{number}", f"SR_B{number}", f"ST_B{number}"):
            if token in files:
                yield role, token, Calibration()
    yield from _temperature_layers(files)


def _level_1(
    files: _Files, satellite: int, metadata: Metadata
) -> Iterator[tuple[str, str, Calibration]]:
    for role, number in _numbered(satellite):
        # Before 2012, B10 was band 1: only the MTL knows.
        listed = band_token(metadata.fields.get(f"FILE_NAME_BAND_{number}", ""))
        token = listed if listed in files else f"B{number}"
        if token in files:
            if role not in THERMAL:
                scaling = calibration.top_reflectance(metadata, satellite, number)
            else:
                scaling = calibration.brightness_temperature(metadata, satellite, number)
            if scaling:
                yield role, token, scaling


def _level_2(
    files: _Files, satellite: int, metadata: Metadata
) -> Iterator[tuple[str, str, Calibration]]:
    for role, number in _numbered(satellite):
        hot = role in THERMAL
        key, prefix = (f"ST_B{number}", "ST_") if hot else (number, "SR_")
        for token in (f"{prefix}B{number}", f"B{number}"):
            listed = band_token(metadata.fields.get(f"FILE_NAME_BAND_{key}", ""))
            if token in files and listed == f"{prefix}B{number}":
                scale = calibration.surface_temperature if hot else calibration.surface_reflectance
                yield role, token, scale(metadata, number)
    yield from _temperature_layers(files)


def _temperature_layers(files: _Files) -> Iterator[tuple[str, str, Calibration]]:
    for role, (token, gain, units) in TEMPERATURE_LAYERS.items():
        if token in files:
            yield role, token, Calibration(gain, units=units)


def _older_level_2(files: _Files, satellite: int) -> Iterator[tuple[str, str, Calibration]]:
    """Surface reflectance from before Collection 2, which came with the Level-1 MTL."""
    for role, number in _numbered(satellite):
        if f"SR_B{number}" in files:
            yield role, f"SR_B{number}", Calibration(0.0001, units="reflectance")
        elif f"BT_B{number}" in files:
            yield role, f"BT_B{number}", Calibration(0.1, -KELVIN, "°C")


def _quality(
    files: _Files, product: Product, metadata: Metadata | None, crs: object
) -> Quality | None:
    collection = product.identifier.collection if product.identifier else 1
    older = metadata.generation.startswith("pre") if metadata else collection == 0
    layouts = {
        "QA_PIXEL": "collection 2",
        "PIXEL_QA": "collection 1 level 2",
        "BQA": "pre-collection" if older else "collection 1",
    }
    for token, layout in layouts.items():
        if token in files:
            return Quality(_open_band(files, token, metadata, crs), layout)
    return None


def _open_band(files: _Files, token: str, metadata: Metadata | None, crs: object) -> RasterFile:
    members = files[token]
    listed = {value.upper() for value in metadata.fields.values()} if metadata else set()
    originals = [member for member in members if member.name.upper() in listed]
    if len(originals or members) > 1:
        raise UhiscaleError(
            f"{members[0].path} and {members[1].name} seem to be the same band of one scene. "
            "Move one of them to another folder."
        )
    member = (originals or members)[0]
    # Clipped copies seldom declare that a count of 0 is fill.
    is_band = re.search(r"B\d", token) is not None
    file = RasterFile(member.path, crs=crs, nodata=0 if is_band else None, archive=member.archive)
    if metadata:
        # The MTL's calibration replaces any that a user's copy has gained.
        file.scaling = [(1, 0)] * len(file.scaling)
    # Reading the last cell finds a download that was cut short.
    file.read(Window(file.extent.height - 1, file.extent.width - 1, 1, 1))
    return file


def _checked(band: SceneBand, metadata: Metadata | None) -> SceneBand:
    """A band beside its MTL may have been scaled already, if it is not of the USGS' own type."""
    if not metadata or band.file.dtype == np.uint16 or not re.search(r"B\d", band.token):
        return band
    if band.calibration.units == "°C" and metadata.level == 2:
        scale = temperature_scale(band.file, band.file.path, is_usgs=True)
        return band._replace(calibration=scale) if scale.gain == 1 else band
    if band.file.dtype.kind == "f":
        _check_counts(band.file, band.token, metadata)
    return band


def _check_counts(file: RasterFile, token: str, metadata: Metadata) -> None:
    """Refuse a copy that has already been scaled: scaling twice gives plausible nonsense."""
    values = sample_values(file, file.extent)
    if metadata.level == 1 and token[0] == "B" and "TM" in metadata.text("SENSOR_ID"):
        # In the thermal band, 60 is about -15 °C, and more than any radiance or °C.
        low, high = 60 if token.startswith("B6") else 2, 255.5
    else:
        low, high = 2 if token[0] == "S" and metadata.level == 1 else 400, 65535.5
    if np.any(values != np.round(values)) and not low < np.median(values) < high:
        raise UhiscaleError(
            f"{file.path} has values near {np.median(values):.3g}, so it no longer holds the "
            f"counts that {metadata.path} describes. Use the original file, or move the MTL "
            "away to use the values as they are."
        )
