"""A night's bicycle ride through the synthetic city, in the files that such a campaign leaves."""

from pathlib import Path

import numpy as np

from uhiscale.atomic import write_text
from uhiscale.raster.grid import WGS84, transformed
from uhiscale.raster.windows import Window
from uhiscale.synthetic.ground import CELL_M, City

START = np.datetime64("2023-07-15T03:00:00")
HOURS_FROM_UTC = -5
COOLING_PER_HOUR, LAG_S, WIND_FROM = -1.2, 6, 160
_STEP_S, _SPEED_M_S, _WIDEST_LOOP_CELLS = 2, 5, 70
_STOP_FIXES = 30
# Kelvin above open country where a surface covers everything, in the order of `SURFACES`.
_AIR_WARMTH = np.array([4, 4, -0.5, -1, 0.5, 1])
_SURFACE_WARMTH = np.array([7, 11, -1, -5, 0, 2])


def write_track(city: City, folder: Path) -> None:
    """A GPS track with faults, a logger that lags and keeps local time, and a weather station."""
    cells = _route(city)
    seconds = np.arange(cells.shape[1]) * _STEP_S
    random = np.random.default_rng(city.seed)
    x, y = city.grid.affine @ tuple(cells[::-1] + random.normal(0, 0.5 / CELL_M, cells.shape))
    longitudes, latitudes = transformed((x, y), city.grid.crs, WGS84)
    longitudes[:3] = latitudes[:3] = 0
    latitudes[len(seconds) // 2] += 0.01
    fixes = (
        f'<trkpt lat="{lat:.7f}" lon="{lon:.7f}"><time>{time}Z</time></trkpt>'
        for lon, lat, time in zip(
            longitudes, latitudes, START + seconds.astype("m8[s]"), strict=True
        )
    )
    gpx = '<gpx version="1.1" creator="uhiscale" xmlns="http://www.topografix.com/GPX/1/1">'
    lines = [gpx, "<trk><name>Synthetic ride</name><trkseg>", *fixes, "</trkseg></trk></gpx>\n"]
    write_text(folder / "ride.gpx", "\n".join(lines))

    near, below = _surroundings(city, cells)
    air = _weather(seconds) + _AIR_WARMTH @ near + random.normal(0, 0.03, len(seconds))
    surface = _weather(seconds) + _SURFACE_WARMTH @ below + random.normal(0, 0.3, len(seconds))
    humidity = 65 * np.exp(0.06 * (26 - air)) + 12 * (near[2] + near[5])
    readings = {"Air temp (°C)": air, "Surface temp (°C)": surface, "RH (%)": humidity}
    _write_log(folder / "logger.csv", seconds + LAG_S, readings)

    seconds = np.arange(-600, seconds[-1] + 1200, 300)
    weather = {
        "Air temp (°C)": _weather(seconds),
        "Wind direction (°)": WIND_FROM + 25 * np.sin(seconds / 700),
        "Wind speed (m/s)": 2 + 0.5 * np.cos(seconds / 500),
    }
    _write_log(folder / "station.csv", seconds, weather)


def _weather(seconds: np.ndarray) -> np.ndarray:
    return 26 + COOLING_PER_HOUR * seconds / 3600


def _route(city: City) -> np.ndarray:
    """(row, column) of each fix: a loop from the centre to the outskirts, with one stop."""
    length = min(0.45 * city.size, _WIDEST_LOOP_CELLS)
    turn = np.linspace(0, 2 * np.pi, 4000)
    rows = 0.25 * length * (np.sin(turn) + 0.15 * np.sin(4 * turn))
    loop = city.size / 2 + np.array([rows, 0.5 * length * (1 - np.cos(turn))])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(loop))))
    fixes = np.arange(0, along[-1], _SPEED_M_S * _STEP_S / CELL_M)
    fixes = np.insert(fixes, len(fixes) // 4, [fixes[len(fixes) // 4]] * _STOP_FIXES)
    return np.array([np.interp(fixes, along, own) for own in loop])


def _surroundings(city: City, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the surfaces in the 5 × 5 cells around each fix, and in its own."""
    window = Window.covering(*cells.min(axis=1)[::-1], *cells.max(axis=1)[::-1]).grown(2, 2)
    shares = city.ground(window).shares
    rows, columns = cells.astype(int) - np.array(window[:2])[:, np.newaxis]
    around = [shares[:, rows + i, columns + j] for i in range(-2, 3) for j in range(-2, 3)]
    return np.mean(around, axis=0), shares[:, rows, columns]


def _write_log(path: Path, seconds: np.ndarray, readings: dict[str, np.ndarray]) -> None:
    local = START + seconds.astype("m8[s]") + np.timedelta64(HOURS_FROM_UTC, "h")
    times = np.char.replace(local.astype(str), "T", " ")
    rows = (
        ",".join([time, *(f"{value:.2f}" for value in values)])
        for time, *values in zip(times, *readings.values(), strict=True)
    )
    write_text(path, "\n".join([",".join([f"Time (UTC{HOURS_FROM_UTC:+})", *readings]), *rows, ""]))
