"""Landscape metrics of Houston, against pylandstats and GRASS (Debian's grass-core)."""

import os
import shutil
import subprocess
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rasterio

import uhiscale
from benchmarks.cases import DATA, WORK, Row, race, require
from uhiscale.bench.harness import Contender, measure

HOUSTON = DATA / "nlcd" / "houston_landcover.tif"
GRASS_HOME = WORK / "grass"
SIX = ["CA", "PLAND", "LPI", "ED", "DIVISION", "SHEI"]
# 2 km is no multiple of 30 m, and the two tools would share out the odd cells differently.
GRID_CELLS = 67
PYLANDSTATS = {
    "TA": "total_area",
    "CA": "total_area",
    "PLAND": "proportion_of_landscape",
    "NP": "number_of_patches",
    "PD": "patch_density",
    "LPI": "largest_patch_index",
    "TE": "total_edge",
    "ED": "edge_density",
    "LSI": "landscape_shape_index",
    "MESH": "effective_mesh_size",
    "SHDI": "shannon_diversity_index",
    "CONTAG": "contagion",
    **{
        f"{ours}_{statistic.upper()}": f"{theirs}_{statistic}"
        for ours, theirs in {
            "AREA": "area",
            "PERIM": "perimeter",
            "PARA": "perimeter_area_ratio",
            "SHAPE": "shape_index",
            "FRAC": "fractal_dimension",
            "ENN": "euclidean_nearest_neighbor",
        }.items()
        for statistic in ("mn", "am", "sd")
    },
}
CLASS_ONLY, LANDSCAPE_ONLY = ("CA", "PLAND"), ("TA", "SHDI", "CONTAG")
LEVELS = {
    "class": [name for name in PYLANDSTATS if name not in LANDSCAPE_ONLY],
    "landscape": [name for name in PYLANDSTATS if name not in CLASS_ONLY],
}


def cover() -> Any:
    return uhiscale.open_raster(HOUSTON).compute()


def peer_landscape(cells: np.ndarray) -> Any:
    import pylandstats

    warnings.simplefilter("ignore")
    return pylandstats.Landscape(cells, res=(30, 30), nodata=0)


def our_grid() -> Callable[[], Any]:
    houston = cover()
    return lambda: uhiscale.grid_metrics(houston, SIX, GRID_CELLS * 30, "class")


def peer_grid() -> Callable[[], Any]:
    """Slices of one array, which is faster than pylandstats' own ZonalGridAnalysis."""
    cells, names = cover().values.astype(np.uint8), ["CA", "PLAND", "LPI", "ED", "MESH"]
    peer_landscape(cells[:50, :50]).compute_class_metrics_df(
        metrics=[PYLANDSTATS[n] for n in names]
    )

    def of_cell(top: int, left: int) -> pd.DataFrame:
        own = peer_landscape(cells[top : top + GRID_CELLS, left : left + GRID_CELLS])
        table = own.compute_class_metrics_df(metrics=[PYLANDSTATS[n] for n in names]).set_axis(
            names, axis=1
        )
        shares = table.PLAND / 100
        evenness = -(shares * np.log(shares)).sum() / np.log(max(len(shares), 2))
        return table.assign(DIVISION=1 - table.MESH / table.CA.sum(), SHEI=evenness)

    corners = [range(0, side, GRID_CELLS) for side in cells.shape]
    return lambda: pd.concat({(t, c): of_cell(t, c) for t in corners[0] for c in corners[1]})


def grids_agree(mine: Any, theirs: pd.DataFrame) -> str:
    top, left, code = (theirs.index.get_level_values(n).to_numpy() for n in range(3))
    places = np.searchsorted(mine["class"], code), top // GRID_CELLS, left // GRID_CELLS
    own = [mine[name].values[places[-mine[name].ndim :]] for name in SIX]
    return require(np.allclose(np.transpose(own), theirs[SIX].astype(float), 1e-5, 1e-6), "equal")


def whole_case(side: int | None) -> tuple[Any, dict[str, list[str]]]:
    """pylandstats' time for ENN grows with the square of the area, so only a corner has it."""
    levels = {key: [n for n in own if side or "ENN" not in n] for key, own in LEVELS.items()}
    return cover()[:side, :side], levels


def our_whole(side: int | None) -> Callable[[], Any]:
    houston, levels = whole_case(side)
    return lambda: [uhiscale.landscape_metrics(houston, own, key) for key, own in levels.items()]


def peer_whole(side: int | None) -> Callable[[], Any]:
    houston, levels = whole_case(side)
    cells = houston.values.astype(np.uint8)
    by_class, overall = ([PYLANDSTATS[name] for name in own] for own in levels.values())

    def work(own: Any) -> list[pd.DataFrame]:
        return [
            own.compute_class_metrics_df(metrics=by_class),
            own.compute_landscape_metrics_df(metrics=overall),
        ]

    work(peer_landscape(cells[:50, :50]))
    return lambda: work(peer_landscape(cells))


def wholes_agree(mine: list[pd.DataFrame], theirs: list[pd.DataFrame]) -> str:
    # pylandstats defines SHDI and CONTAG otherwise than FRAGSTATS.
    for own, other in zip(mine, theirs, strict=True):
        for name in set(own).intersection(PYLANDSTATS).difference(["SHDI", "CONTAG"]):
            require(
                np.allclose(own[name], other[PYLANDSTATS[name]].astype(float), 1e-6),
                f"{name} is equal",
            )
    return "equal"


def our_window(names: list[str], side: int, neighbours: int = 8) -> Callable[[], np.ndarray]:
    houston = cover()
    return lambda: (
        uhiscale.window_metrics(houston, names, side * 30, neighbours=neighbours)[names[0]].values
    )


def grass(*arguments: object) -> None:
    environment = {**os.environ, "HOME": str(GRASS_HOME), "GRASS_OVERWRITE": "1"}
    subprocess.run(
        ["grass", *map(str, arguments)], env=environment, check=True, capture_output=True
    )


def r_li(module: str, side: int) -> Callable[[], None]:
    shutil.rmtree(GRASS_HOME, ignore_errors=True)
    (GRASS_HOME / ".grass8/r.li").mkdir(parents=True)
    height, width = cover().shape
    area = f"SAMPLEAREA -1|-1|{side / height}|{side / width}"
    (GRASS_HOME / ".grass8/r.li/window").write_text(
        f"SAMPLINGFRAME 0|0|1|1\n{area}\nMOVINGWINDOW\n"
    )
    grass(
        "-c", HOUSTON, GRASS_HOME / "houston", "--exec", "r.in.gdal", "-o", HOUSTON, "output=cover"
    )
    arguments = "input=cover", "config=window", "output=result"
    return lambda: grass(GRASS_HOME / "houston/PERMANENT", "--exec", f"r.li.{module}", *arguments)


def windows_agree(boundary: float, mine: np.ndarray, _: None) -> str:
    path = GRASS_HOME / "result.tif"
    grass(
        GRASS_HOME / "houston/PERMANENT", "--exec", "r.out.gdal", "input=result", f"output={path}"
    )
    with rasterio.open(path) as file:
        theirs = file.read(1)
    # GRASS leaves out the windows that do not fit.
    fitting = ~np.isnan(theirs)
    return require(
        fitting.mean() > 0.9 and np.allclose(mine[fitting] + boundary, theirs[fitting], 1e-5, 1e-6),
        "equal",
    )


def rows() -> Iterator[Row]:
    peer = partial(Contender, runs=1)
    yield race(
        "Six metrics, all classes, 2 km grid",
        Contender("", our_grid, 5),
        peer("pylandstats", peer_grid),
        grids_agree,
        200,
    )
    for case, corner in (
        ("Whole landscape, 27 metrics", None),
        ("The same and ENN, 400 × 400", 400),
    ):
        mine, theirs = (
            Contender("", partial(our_whole, corner)),
            peer("pylandstats", partial(peer_whole, corner)),
        )
        yield race(case, mine, theirs, wholes_agree, 20)
    for names, module, side, target in (
        (["SHDI"], "shannon", 33, 500),
        (["ED"], "edgedensity", 33, 300),
        (["NP", "LPI", "DIVISION"], "patchnum", 33, 5),
        (["NP", "LPI", "DIVISION"], "patchnum", 67, 10),
    ):
        yield race(
            f"Moving {', '.join(names)}, {side} × {side}",
            # GRASS joins patches by their sides only.
            Contender("", partial(our_window, names, side, 4), 2 if module == "patchnum" else 5),
            peer(f"`r.li.{module}`", partial(r_li, module, side)),
            # GRASS counts a window's own boundary as edge.
            partial(windows_agree, 4e4 / (side * 30) * (names == ["ED"])),
            target,
        )
    names = ["SHDI", "SHEI", "SIDI", "PR", "ED", "LSI", "AI", "PLADJ"]
    small, large = (
        measure(Contender("", partial(our_window, names, side)), 1) for side in (11, 101)
    )
    ratio = large.seconds / small.seconds
    yield Row(
        "Eight count and edge metrics, 101 × 101",
        large,
        "itself at 11 × 11",
        small,
        f"{ratio:.2f}× the time",
        "1.5×",
        ratio <= 1.5,
    )
