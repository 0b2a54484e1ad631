"""MTL files of every generation, in text, XML or JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from xml.etree import ElementTree

from uhiscale.errors import UhiscaleError

LARGEST_MTL = 1 << 20
_BEFORE_2012 = {
    r"BAND(\d+)_FILE_NAME": r"FILE_NAME_BAND_\1",
    r"^LMAX_BAND": "RADIANCE_MAXIMUM_BAND_",
    r"^LMIN_BAND": "RADIANCE_MINIMUM_BAND_",
    r"^QCAL(MAX|MIN)_BAND": r"QUANTIZE_CAL_\1_BAND_",
    r"_BAND_6([12])$": r"_BAND_6_VCID_\1",
    r"^ACQUISITION_DATE$": "DATE_ACQUIRED",
    r"^SCENE_CENTER_SCAN_TIME$": "SCENE_CENTER_TIME",
}


@dataclass(frozen=True)
class Metadata:
    """An MTL's fields under today's names.

    A Level-2 MTL repeats many keys for the Level-1 product that it came from. `fields` has the
    product's own values, and `level_1` those of the Level-1 groups.
    """

    path: str
    generation: str
    fields: dict[str, str]
    level_1: dict[str, str]

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def text(self, key: str) -> str:
        if key not in self.fields:
            raise UhiscaleError(
                f"{self.path}, a {self.generation} MTL, has no {key}. Fetch the file again."
            )
        return self.fields[key]

    def number(self, key: str) -> float:
        text = self.text(key)
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text):
            raise UhiscaleError(f"{self.path} gives {key} as {text!r}, which is not a number.")
        return float(text)

    @property
    def level(self) -> int:
        return 2 if self.fields.get("PROCESSING_LEVEL", "").startswith("L2") else 1

    @property
    def acquired(self) -> datetime:
        """The time of the scene's centre, in UTC."""
        day, clock = self.text("DATE_ACQUIRED"), self.fields.get("SCENE_CENTER_TIME", "00:00:00")
        try:
            return datetime.combine(date.fromisoformat(day), time.fromisoformat(clock[:8]))
        except ValueError as error:
            raise UhiscaleError(f"{self.path} dates the scene {day} {clock}: {error}.") from error


def parse_metadata(content: bytes, path: str) -> Metadata:
    """Read an MTL. `path` gives the format by its suffix, and names the file in errors."""
    if len(content) > LARGEST_MTL:
        raise UhiscaleError(f"{path} is larger than {LARGEST_MTL:,} bytes, so it is no MTL.")
    text = content.decode("utf-8-sig", errors="replace").strip("\0 \r\n")
    parse = {"xml": _xml_entries, "json": _json_entries}.get(path.rsplit(".")[-1].lower())
    try:
        entries = list((parse or _text_entries)(text))
    except (ValueError, AttributeError, RecursionError, ElementTree.ParseError) as error:
        raise UhiscaleError(f"{path} cannot be read as an MTL: {error}.") from error
    level_1 = {key: value for group, key, value in entries if group.startswith("LEVEL1_")}
    fields = {key: value for group, key, value in entries if not group.startswith("LEVEL1_")}
    if "SPACECRAFT_ID" not in fields:
        raise UhiscaleError(f"{path} is not a Landsat MTL: it has no SPACECRAFT_ID.")
    if "ACQUISITION_DATE" in fields or "QCALMAX_BAND1" in fields:
        for pattern, modern in _BEFORE_2012.items():
            fields = {re.sub(pattern, modern, key): value for key, value in fields.items()}
        return Metadata(path, "pre-2012", fields, level_1)
    collection = fields.get("COLLECTION_NUMBER", "").lstrip("0")
    generation = f"collection {collection}" if collection else "pre-collection"
    return Metadata(path, generation, level_1 | fields, level_1)


def _text_entries(text: str) -> Iterator[tuple[str, str, str]]:
    group = ""
    for line in text.splitlines():
        key, _, value = (part.strip().strip('"') for part in line.partition("="))
        if key == "GROUP":
            group = value
        elif value:
            yield group, key, value
    # Otherwise a Level-2 file cut short could pass off a truncated number as calibration.
    if group and not re.search(r"END_GROUP\s*=\s*\w+_METADATA_FILE", text):
        raise ValueError(f"it stops in the group {group}; fetch it again")


def _xml_entries(text: str) -> Iterator[tuple[str, str, str]]:
    for group in ElementTree.fromstring(text):
        for field in group:
            yield group.tag, field.tag, (field.text or "").strip()


def _json_entries(text: str) -> Iterator[tuple[str, str, str]]:
    root: Any
    for root in json.loads(text).values():
        for group, fields in root.items():
            for key, value in fields.items():
                yield group, key, str(value)
