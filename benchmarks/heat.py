"""Heat models: accuracy on Münster, a forecast for New York, and whole studies."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import yaml
from scipy import ndimage
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

import uhiscale
from benchmarks.cases import DATA, WORK, Row, city, race, require
from uhiscale.bench.harness import Contender, command, measure
from uhiscale.heat.predictors import PAPER_METRICS
from uhiscale.raster.windows import Window
from uhiscale.study.templates import template
from uhiscale.synthetic.ground import SURFACES, City

# 2,180 km² at 30 m.
MEIHEKOU_SIZE = 1556
DEMO_SIZE = 768


def muenster() -> tuple[xr.DataArray, xr.DataArray]:
    names = ("lst_summer_mean", "landcover_10m")
    temperature, cover = (uhiscale.open_raster(DATA / f"muenster/{own}.tif") for own in names)
    return temperature.compute(), cover.compute()


def script_features(temperature: xr.DataArray) -> np.ndarray:
    """Shares, and their means in four windows, as (row, column, feature)."""
    path = DATA / "muenster/landcover_10m.tif"
    shares = uhiscale.open_raster(path, temperature, resampling="fractions").fillna(0).values
    means = [ndimage.uniform_filter(shares, (1, side, side)) for side in (3, 7, 15, 33)]
    return np.moveaxis(np.concatenate([shares, *means]), 0, -1)


def folds_of(temperature: xr.DataArray, seed: int = 0) -> np.ndarray:
    rows, columns = np.indices(temperature.shape) * 30 // 2000
    blocks = rows * (columns.max() + 1) + columns
    return np.asarray(np.random.default_rng(seed).permutation(blocks.max() + 1)[blocks] % 5)


def accuracy_rows() -> Iterator[Row]:
    """Every cell is predicted by a model that was not shown its fold's temperatures."""
    temperature, cover = muenster()
    observed, folds, features = (
        temperature.values,
        folds_of(temperature),
        script_features(temperature),
    )
    known = np.isfinite(observed)
    drawn = known & (np.random.default_rng(0).random(observed.shape) < 0.1)
    peers = {
        "a forest on single cells": (RandomForestRegressor(n_jobs=-1, random_state=0), 4),
        "boosted trees on windows": (HistGradientBoostingRegressor(random_state=0), 20),
    }
    maps = {name: np.zeros(observed.shape) for name in ("trend-forest", "mc-rfr", *peers)}
    inside = np.zeros(observed.shape, bool)
    for fold in range(5):
        held = folds == fold
        for model in ("mc-rfr", "trend-forest"):
            own = uhiscale.heat_model(temperature.where(~held), cover, model=model).maps
            maps[model][held] = own.predicted.values[held]
        inside[held] = ((own.lower <= observed) & (observed <= own.upper)).values[held]
        for name, (peer, count) in peers.items():
            peer.fit(features[drawn & ~held, :count], observed[drawn & ~held])
            maps[name][held] = peer.predict(features[held, :count])
    known &= np.isfinite(maps["trend-forest"])
    low, high = np.percentile(observed[known], [5, 95])
    tails = known & ((observed <= low) | (observed >= high))
    for case, cells, target in (
        ("Münster, five folds of 2 km blocks", known, 1),
        ("The same, hottest and coolest 5 %", tails, 1.15),
    ):
        rmse = {name: np.sqrt(np.mean((own - observed)[cells] ** 2)) for name, own in maps.items()}
        result = "RMSE of " + ", ".join(f"{name} {own:.2f} K" for name, own in rmse.items())
        yield Row(case, None, "", None, result, f"{target:g} K", rmse["trend-forest"] <= target)
    share = inside[known].mean()
    yield Row(
        "90 % intervals on those blocks",
        None,
        "",
        None,
        f"hold {share:.1%}",
        "87-93 %",
        0.87 <= share <= 0.93,
    )


def planted_row() -> Row:
    """In the synthetic April scene, grass is warmer than trees by 4 K × the sine of 63.3°."""
    folder, size = city(DEMO_SIZE), DEMO_SIZE
    celsius = uhiscale.open_landsat(folder / "scenes", months=4).thermal[0].compute()
    true = City(size, 7).ground(Window(0, 0, size, size)).shares
    shares = {
        name: celsius.copy(data=own).drop_attrs(deep=False)
        for name, own in zip(SURFACES, true, strict=True)
    }
    planted = -4 * np.sin(np.radians(63.3)) * shares["grass"].clip(max=0.2).mean().item()
    found = []
    for names in (SURFACES, ("trees", "grass")):
        model = uhiscale.heat_model(celsius, shares={name: shares[name] for name in names})
        found.append(
            model.scenario({"add": {"trees": 20}, "instead_of": "grass"}).maps.change.mean().item()
        )
    result = f"{found[0]:.2f} K for {planted:.2f} K planted, "
    result += f"or {found[1]:.2f} K knowing only trees and grass; "
    result += require(not model.scenario().maps.change.any(), "no edit gives 0")
    return Row(
        "Synthetic city, 20 points of grass to trees",
        None,
        "",
        None,
        result,
        "15 %",
        abs(found[0] / planted - 1) <= 0.15,
    )


def new_york_row() -> Row:
    """Anomalies are from each year's mean over the cells that all three years show."""
    study = (
        Path(__file__).with_name("new_york.yaml").read_text().replace("DATA", str(DATA.absolute()))
    )
    (path := WORK / "new-york.yaml").write_text(study)
    output = uhiscale.run(path, quiet=True)
    maps = np.array(
        [
            uhiscale.open_raster(output / f"{own}.tif")
            for own in ("lst_2010", "heat_2010", "lst_1999")
        ]
    )
    cells = maps[:, np.isfinite(maps).all(axis=0)]
    observed, *guesses = cells - cells.mean(axis=1, keepdims=True)
    ours, unchanged = (np.sqrt(np.mean((own - observed) ** 2)) for own in guesses)
    result = f"RMSE {ours:.3f} K; the anomaly of 1999 unchanged {unchanged:.3f} K"
    return Row("New York's anomaly in 2010, from 1988 and 1999", None, "", None, result, "", True)


def meihekou(output: Path) -> Callable[[], None]:
    study = yaml.safe_load(
        template("meihekou").replace("city/", f"{city(MEIHEKOU_SIZE, in_full=True)}/")
    )
    del study["steps"]["models"]
    (path := WORK / "meihekou.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return command("-m", "uhiscale", "run", path, "-o", output, fresh=output)


def our_forests(repeats: int) -> Callable[[], float]:
    model = uhiscale.heat_model(*muenster(), grid="1km", trees=1)
    return lambda: float(
        model.compare(repeats, protocol="paper")
        .query("model == 'random-forest' and cells == 'test'")
        .rmse.item()
    )


def their_forests(repeats: int) -> Callable[[], float]:
    """The plain forest alone, on the same table."""
    temperature, cover = muenster()
    metrics = uhiscale.grid_metrics(
        uhiscale.align(cover, temperature), PAPER_METRICS, 1000, "class"
    )
    rows = np.vstack(
        [own.values.reshape(-1, metrics.x.size * metrics.y.size) for own in metrics.values()]
    ).T
    celsius = uhiscale.align(temperature, metrics).values.ravel()

    def squares(seed: int) -> Any:
        held = np.random.default_rng(seed).permutation(len(rows)) < 30
        forest = RandomForestRegressor(
            500, max_features=1 / 3, min_samples_split=5, random_state=seed
        )
        return (forest.fit(rows[~held], celsius[~held]).predict(rows[held]) - celsius[held]) ** 2

    return lambda: float(np.sqrt(np.mean(list(map(squares, range(repeats))))))


def speed_rows() -> Iterator[Row]:
    yield race(
        "20 repeats of 500 trees on Münster's 1 km grid; ours also fits MC-RFR",
        Contender("uhiscale", partial(our_forests, 20), runs=1),
        Contender("scikit-learn", partial(their_forests, 20), runs=1),
        lambda mine, theirs: require(
            mine < 1.15 * theirs, f"RMSE {mine:.2f} K against {theirs:.2f} K"
        ),
        2,
    )
    demo = partial(command, "-m", "uhiscale", "demo", "-o", WORK / "demo", fresh=WORK / "demo")
    for case, prepare in (
        (
            "The Meihekou study on 2,180 synthetic km², 2 cores",
            partial(meihekou, WORK / "meihekou"),
        ),
        ("`uhiscale demo`, 2 cores", demo),
    ):
        own = measure(Contender(case, prepare, runs=1), 2)
        yield Row(case, own, "", None, "", "120 s", own.seconds <= 120)


def rows() -> Iterator[Row]:
    WORK.mkdir(parents=True, exist_ok=True)
    yield from accuracy_rows()
    yield from (planted_row(), new_york_row())
    yield from speed_rows()
