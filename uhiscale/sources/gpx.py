"""The track points of a GPX file as a table, with whatever their extensions hold."""

from pathlib import Path
from xml.etree import ElementTree

from uhiscale.errors import UhiscaleError
from uhiscale.sources.tables import LARGEST_TABLE, Column, Table

# In the extensions of sports watches, hr is the heart rate and not humidity.
_NOT_WEATHER = frozenset(("hr", "magvar", "geoidheight", "ageofdgpsdata", "dgpsid", "name"))
_MOST_TAGS = 100


def read_gpx(path: Path) -> Table:
    """Each track of a file with several is a run. A fault's line is the point's number."""
    if path.stat().st_size > LARGEST_TABLE:
        raise UhiscaleError(f"{path} is larger than {LARGEST_TABLE >> 20} MiB.")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UhiscaleError(f"{path} cannot be read as GPX: {error}. Save it again.") from error
    rows = []
    tracks = [own.findall(".//{*}trkpt") for own in root.iterfind("{*}trk")]
    for number, points in enumerate(tracks or [root.findall(".//{*}rtept")], 1):
        for point in points:
            row = {own.tag: own.text for own in point.iter() if own.text and not len(own)}
            rows.append(row | point.attrib | {"run": str(number)})
    tags = dict.fromkeys(tag for row in rows for tag in row)
    if not rows or len(tags) > _MOST_TAGS:
        raise UhiscaleError(f"{path} holds no track points with up to {_MOST_TAGS} values each.")
    columns, numbers = [], range(1, len(rows) + 1)
    for tag in tags:
        if (name := tag.rpartition("}")[2]) not in _NOT_WEATHER:
            cells = [row.get(tag, "").strip() for row in rows]
            # GPX defines its times to be in UTC.
            columns.append(Column(name, "UTC" * (name == "time"), cells, numbers, str(path), "."))
    return Table(str(path), tuple(columns))
