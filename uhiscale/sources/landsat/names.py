"""What can be read from the name of a Landsat file, however it has been added to."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_PRODUCT_ID = re.compile(r"L([COTEM])0(\d)_(L[12])[A-Z]{2}_(\d{6})_(\d{8})(?:_\d{8})?(_0\d_\w\w)?")
_SCENE_ID = re.compile(r"L([COTEM])(\d)(\d{6})(\d{4})(\d{3})(?:[A-Z]{3}\d\d)?(?!\d)")
_BAND = re.compile(
    r"(?<![A-Z0-9])(?:(SR|ST|GM|BT|TOA)_)?B(?:AND)?[_ ]?0?(\d{1,2})(?:_VCID_?([12]))?(?![A-Z0-9])"
)
_OTHER = re.compile(
    r"(?<![A-Z0-9])(QA_PIXEL|PIXEL_QA|BQA|ST_(?:TRAD|URAD|DRAD|ATRAN|EMIS|QA))(?![A-Z0-9])"
)
_MTL = re.compile(r"(.*?)[_.-]?MTL(?![A-Z]).*\.(TXT|XML|JSON)")


class Identifier(NamedTuple):
    text: str
    satellite: int
    is_mss: bool
    level: int
    place: str
    acquired: datetime
    collection: int

    @property
    def acquisition(self) -> tuple[int, str, datetime]:
        return self.satellite, self.place, self.acquired


def identify(name: str) -> Identifier | None:
    """The product or scene ID inside a name."""
    try:
        if match := _PRODUCT_ID.search(name.upper()):
            sensor, satellite, level, place, day, ending = match.groups()
            acquired, collection = datetime.strptime(day, "%Y%m%d"), int((ending or "_02")[2])
            return Identifier(
                match[0], int(satellite), sensor == "M", int(level[1]), place, acquired, collection
            )
        if match := _SCENE_ID.search(name.upper()):
            sensor, satellite, place, year, day = match.groups()
            acquired = datetime(int(year), 1, 1) + timedelta(int(day) - 1)
            return Identifier(match[0], int(satellite), sensor == "M", 1, place, acquired, 0)
    except ValueError:
        pass
    return None


def band_token(name: str) -> str | None:
    """A raster's place in its product, spelt as Collection 2 does: B4, SR_B4, QA_PIXEL."""
    stem = name.upper().rpartition(".")[0]
    if other := _OTHER.search(stem):
        return other[1]
    if not (bands := _BAND.findall(stem)):
        return None
    kind, number, gain = bands[-1]
    return f"{kind and kind + '_'}B{number}{gain and '_VCID_' + gain}"


def metadata_prefix(name: str) -> str | None:
    """What comes before "MTL" in the name of a metadata file; None for any other file."""
    match = _MTL.fullmatch(name.upper())
    return match[1] if match else None
