"""Small tracks, as arrays and as files."""

import numpy as np
import pandas as pd

from tests.support import NORTH, UTM, WEST
from uhiscale.raster.grid import WGS84, parse_crs, transformed

START = pd.Timestamp("2023-06-12 20:30:00")


def points(east, south):
    """Metres from the corner of the tests' grids, where grid north is true north."""
    x, y = np.broadcast_arrays(WEST + np.atleast_1d(east) + 0.0, NORTH - np.atleast_1d(south) + 0.0)
    longitudes, latitudes = transformed((x, y), parse_crs(UTM), WGS84)
    return pd.DataFrame({"longitude": longitudes, "latitude": latitudes})


def ride(count=200, east=None, south=500, start=START, **readings):
    """A fix each second, by default at 4 m/s to the east."""
    frame = points(100 + 4 * np.arange(count) if east is None else east, south)
    frame.insert(0, "time", start + pd.to_timedelta(np.arange(len(frame)), unit="s"))
    return frame.assign(**readings)


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def gpx(frame, path, extension=""):
    fixes = "".join(
        f'<trkpt lat="{row.latitude:.8f}" lon="{row.longitude:.8f}"><ele>240</ele>'
        f"<time>{row.time.isoformat()}Z</time>{extension}</trkpt>"
        for row in frame.itertuples()
    )
    path.write_text(
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{fixes}</trkseg></trk></gpx>'
    )
    return path
