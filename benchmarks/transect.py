"""Self-organising maps against MiniSom, cover fractions against NumPy, and the explorer."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from affine import Affine
from odc.geo.geobox import GeoBox
from scipy import ndimage

from benchmarks.cases import DATA, WORK, Row, race, require
from uhiscale.api.transect import analyse_transect, cover_fractions, read_track
from uhiscale.bench.harness import Contender, measure
from uhiscale.raster.arrays import coordinates_of
from uhiscale.raster.grid import WGS84, transformed
from uhiscale.transect.segments import MapSettings, quantised, train_map
from uhiscale.transect.source_areas import RoundArea, SourceArea, UpwindArea, wind_frame

DIJON = DATA / "dijon"
EPOCHS, POINTS, SIDE, CLASSES = 14, 100_000, 4096, 7
GRID = GeoBox((SIDE, SIDE), Affine(1, 0, 498_000, 0, -1, 3_362_000), "EPSG:32614")
# The loop over upwind areas would take minutes, so it does one point in so many.
PEER_STRIDE = 20


def readings() -> np.ndarray:
    points = read_track(DIJON).query("flag == ''")
    values = points[["air_temperature", "humidity", "dew_point"]].to_numpy(np.float32)
    return np.ascontiguousarray((values - values.min(axis=0)) / np.ptp(values, axis=0))


def our_map() -> Callable[[], np.ndarray]:
    return partial(train_map, readings(), MapSettings(epochs=EPOCHS))


def minisom() -> Callable[[], np.ndarray]:
    from minisom import MiniSom

    samples = readings()

    def work() -> np.ndarray:
        som = MiniSom(20, 20, samples.shape[1], random_seed=0)
        som.train(samples, EPOCHS * len(samples), random_order=True)
        return np.ascontiguousarray(som.get_weights().reshape(400, -1).T, np.float32)

    return work


def no_worse(*maps: np.ndarray) -> str:
    ours, theirs = (quantised(own, readings())[1] for own in maps)
    return require(ours <= theirs, f"quantisation error {ours:.4f} against {theirs:.4f}")


def cover() -> xr.DataArray:
    """Synthetic patches of 1 m cells, with a change of class every 10 m or so."""
    random = np.random.default_rng(0)
    knots = random.normal(size=(SIDE // 32, SIDE // 32))
    field = ndimage.zoom(knots, 32, np.float32, order=1)
    classes = np.digitize(field, np.quantile(field[::9, ::9], np.arange(1, CLASSES) / CLASSES))
    return xr.DataArray(classes.astype(np.uint8), coordinates_of(GRID), ("y", "x"))


def route(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A winding ride with a fix every 2 m or so, in a wind that swings through 120°."""
    turn = np.arange(count) / 4000
    cells = SIDE / 2 + 1800 * np.array([np.sin(3.1 * turn), np.sin(4.3 * turn + 1)])
    longitudes, latitudes = transformed(GRID.affine @ tuple(cells), GRID.crs, WGS84)
    wind = np.round(200 + 60 * np.sin(turn))
    return pd.DataFrame({"longitude": longitudes, "latitude": latitudes, "wind": wind}), cells


def our_fractions(area: SourceArea, count: int = POINTS) -> Callable[[], np.ndarray]:
    classes, (points, _) = cover(), route(count)

    def work() -> np.ndarray:
        found = cover_fractions(points, classes, area, points.wind)
        return found[[f"cover_{code}" for code in range(CLASSES)]].to_numpy()

    return work


def numpy_loop(area: SourceArea, stride: int) -> Callable[[], np.ndarray]:
    """The area's weight at the centre of each cell of its bounding box, summed by class."""
    classes, (points, cells) = cover().values, route(POINTS)

    def work() -> np.ndarray:
        fractions, outline = [], area.outline
        for (x, y), wind in zip(cells.T[::stride], points.wind[::stride], strict=True):
            frame = wind_frame(wind)
            east, north = frame @ outline
            columns = slice(int(x + east.min()), int(x + east.max()) + 1)
            rows = slice(int(y - north.max()), int(y - north.min()) + 1)
            east, north = np.r_[columns] + 0.5 - x, y - 0.5 - np.r_[rows][:, np.newaxis]
            turned = (
                (a * east + b * north for a, b in frame) if area.follows_wind else (east, north)
            )
            sums = np.bincount(
                classes[rows, columns].ravel(), area.weight(*turned).ravel(), CLASSES
            )
            fractions.append(sums / sums.sum())
        return np.array(fractions)

    return work


def fraction_row(name: str, area: SourceArea, stride: int) -> Row:
    ours = measure(Contender("uhiscale", partial(our_fractions, area)), 1)
    peer = measure(Contender("NumPy", partial(numpy_loop, area, stride), runs=1), 1)
    peer, apart = (
        peer._replace(seconds=stride * peer.seconds),
        np.abs(ours.answer[::stride] - peer.answer).max(),
    )
    ratio, agreement = peer.seconds / ours.seconds, require(apart < 0.02, f"within {apart:.3f}")
    peer_name = "NumPy loop" + f", scaled from 1 point in {stride}" * (stride > 1)
    case = f"Fractions, {POINTS:,} points on 1 m cover, {name}"
    return Row(case, ours, peer_name, peer, f"{ratio:.3g}×, {agreement}", "20×", ratio >= 20)


def write_page(count: int) -> Path:
    folder, (points, cells) = WORK / "transect", route(count)
    folder.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).normal(0, 0.1, (3, count))
    points = points.drop(columns="wind").assign(
        time=pd.date_range("2023-07-15", periods=count, freq="s"),
        temp=24 + np.sin(cells[0] / 300) + noise[0],
        surface_temp=27 + 4 * np.sin(cells[1] / 40) + 5 * noise[1],
        rh=60 + 8 * np.cos(cells[1] / 500) + noise[2],
    )
    points.to_csv(folder / "ride.csv", index=False)
    analyse_transect(folder / "ride.csv", cover(), wind_direction=200).write_explorer(
        folder / "explorer.html"
    )
    return folder / "explorer.html"


# Resolves once the frame that follows a move of the slider has been drawn.
_MOVE = """value => new Promise(done => {
    const slider = document.getElementById("slider"), began = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
})"""


def explorer_rows(count: int = 20_000) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    file, openings = write_page(count), []
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for _ in range(3):
            page = browser.new_page(offline=True, viewport={"width": 1400, "height": 1000})
            began = time.perf_counter()
            page.goto(file.as_uri())
            page.wait_for_selector("body[data-ready]")
            page.evaluate(_MOVE, 1)
            openings.append(time.perf_counter() - began)
        moves = [page.evaluate(_MOVE, value) for value in range(0, count, count // 100)]
    opening, (usual, slow) = float(np.median(openings)), np.percentile(moves, [50, 95])
    case = f"Explorer, {count:,} points"
    yield Row(f"{case}: opening", None, "", None, f"{opening:.2f} s", "3 s", opening <= 3)
    result = f"median {usual:.0f} ms, 95 % within {slow:.0f} ms"
    yield Row(f"{case}: slider", None, "", None, result, "50 ms", slow <= 50)


def rows() -> Iterator[Row]:
    yield race(
        f"Map of 20 × 20 nodes, {EPOCHS * len(readings()):,} updates from Dijon's readings",
        Contender("uhiscale", our_map),
        Contender("MiniSom", minisom, runs=2),
        no_worse,
        target=20,
    )
    yield fraction_row("circle of 50 m", RoundArea(), 1)
    yield fraction_row("upwind to 200 m", UpwindArea(), PEER_STRIDE)
    yield from explorer_rows()
