"""LCZ classifiers: accuracy on Hong Kong's folds, and the speed of mapping and of scoring."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import rasterio.features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

import uhiscale
from benchmarks import forest, peer_lcz
from benchmarks.cases import AUSTIN_SIZE, DATA, Row, city, race, require
from uhiscale.bench.harness import Contender, measure
from uhiscale.learn.networks.architectures import ARCHITECTURES, build

HONG_KONG = DATA / "hong-kong"
POLYGONS = HONG_KONG / "lcz_polyid_shapefile/singleparts.shp"
REPEATS, PEER_REPEATS = 20, 2


def scenes() -> dict[str, Any]:
    return {"scenes": uhiscale.open_landsat(HONG_KONG / "landsat_8").compute()}


def pooled_over_folds() -> dict[str, np.ndarray]:
    """OA and macro F1 of each model, from maps that were trained without the fold they show."""
    layers, bands = scenes(), forest.read("landsat_8/*/*.tif")
    labels, like = forest.read("lcz/*.tif")[0], layers["scenes"]
    areas = geopandas.read_file(POLYGONS).merge(
        pd.read_csv(HONG_KONG / "folds.csv"), on="polygon_id"
    )
    shapes = zip(areas.geometry, areas.fold, strict=True)
    folds = rasterio.features.rasterize(
        shapes, labels.shape, -1, transform=like.odc.transform, dtype="int16"
    )
    mapped = {
        name: np.zeros(labels.shape) for name in ("forest", "extra-trees", "cnn", "paper-cnn")
    }
    for fold in range(5):
        held, known = folds == fold, (labels > 0) & (folds != fold)
        plain = RandomForestClassifier(random_state=0, n_jobs=-1).fit(
            bands[:, known].T, labels[known]
        )
        mapped["forest"][held] = plain.predict(bands[:, held].T)
        with tempfile.TemporaryDirectory() as folder:
            areas[areas.fold != fold].to_file(training := Path(folder, "areas.gpkg"))
            for model in list(mapped)[1:]:
                result = uhiscale.classify_lcz(
                    layers, training, model=model, class_field="VALUE", repeats=0
                )
                mapped[model][held] = uhiscale.align(result.maps.lcz, like).fillna(0).values[held]
    reference = labels[labels > 0]
    return {
        name: np.array(
            [
                np.mean(own[labels > 0] == reference),
                f1_score(reference, own[labels > 0], labels=np.unique(reference), average="macro"),
            ]
        )
        for name, own in mapped.items()
    }


def accuracy_rows() -> Iterator[Row]:
    scores = pooled_over_folds()
    told = {name: "OA {:.3f}, macro F1 {:.3f}".format(*own) for name, own in scores.items()}
    gain = scores["extra-trees"] - scores["forest"]
    result = (
        f"{told['extra-trees']}; a plain forest {told['forest']}: {gain[0]:+.3f}, {gain[1]:+.3f}"
    )
    yield Row(
        "The default on Hong Kong's folds",
        None,
        "",
        None,
        result,
        "+0.10, +0.07",
        all(gain >= [0.1, 0.07]),
    )
    is_best = all(scores["cnn"] > np.maximum(scores["forest"], scores["paper-cnn"]))
    result = f"{told['cnn']}; the paper's {told['paper-cnn']}"
    yield Row("Our CNN on those folds", None, "", None, result, "above both", is_best)


def our_network() -> Callable[[], int]:
    layers = scenes()
    model = uhiscale.classify_lcz(
        layers, POLYGONS, model="cnn", class_field="VALUE", repeats=0, epochs=1
    ).model
    return lambda: uhiscale.apply_lcz(model, layers).lcz.size


def papers_network() -> Callable[[], int]:
    """Untrained, which takes as long."""
    bands, network = (
        forest.read("landsat_8/*/*.tif")[:, :525, :525],
        build(ARCHITECTURES["paper-cnn"], 36, 13),
    )
    patches = bands.reshape(36, 105, 5, 105, 5).transpose(1, 3, 2, 4, 0).reshape(-1, 5, 5, 36)
    return lambda: network.predict(patches, batch_size=256, verbose=0).argmax(axis=1).size


def our_repeats(austin: Path, protocol: str) -> Callable[[], float]:
    def work() -> float:
        layers = {
            "scenes": uhiscale.open_landsat(austin / "scenes"),
            "height": uhiscale.open_raster(austin / "height.tif"),
            "sealed": uhiscale.open_raster(austin / "impervious.tif", product="nlcd-impervious"),
        }
        scores = uhiscale.compare_lcz_models(
            layers,
            austin / "training.kml",
            models="random-forest",
            protocols=protocol,
            repeats=REPEATS,
        )
        return float(scores.OA[scores.protocol == protocol].mean())

    return work


def peer_repeats(austin: Path) -> Callable[[], float]:
    like = peer_lcz.opened(austin / "height.tif")
    labels = peer_lcz.labels(austin / "training.kml", like)
    rows = np.stack([own[labels > 0] for own in peer_lcz.layers(austin, like)], 1, dtype=np.float32)

    def repeat(seed: int) -> float:
        known = labels[labels > 0]
        train, test, taught, asked = train_test_split(
            rows, known, test_size=0.3, stratify=known, random_state=seed
        )
        counts = np.bincount(taught)
        copied = np.repeat(
            np.arange(len(taught)), np.round(counts.max() / counts[taught]).astype(int)
        )
        fitted = RandomForestClassifier(n_jobs=-1, random_state=seed).fit(
            train[copied], taught[copied]
        )
        return float(fitted.score(test, asked))

    return lambda: float(np.mean(list(map(repeat, range(PEER_REPEATS)))))


def repeat_rows() -> Iterator[Row]:
    austin = city(AUSTIN_SIZE)
    peer = measure(Contender("", partial(peer_repeats, austin), runs=1), 2)
    peer = peer._replace(seconds=peer.seconds * REPEATS / PEER_REPEATS)
    for protocol, case in (("polygons", "by polygon"), ("paper", "by polygon and as in the paper")):
        mine = measure(Contender("", partial(our_repeats, austin, protocol), runs=1), 2)
        require(protocol != "paper" or abs(mine.answer - peer.answer) < 0.02, "equal accuracy")
        ratio, name = (
            peer.seconds / mine.seconds,
            f"scikit-learn, {PEER_REPEATS} repeats scaled to {REPEATS}",
        )
        result = f"{ratio:.3g}×, accuracy {mine.answer:.3f}; by cell the peer's {peer.answer:.3f}"
        yield Row(
            f"{REPEATS} repeats of the random forest {case}, 2 cores",
            mine,
            name,
            peer,
            result,
            "5×",
            ratio >= 5,
        )


def rows() -> Iterator[Row]:
    warnings.simplefilter("ignore", UserWarning)
    cells, labels = (
        forest.read("landsat_8/*/*.tif").reshape(36, -1).T,
        forest.read("lcz/*.tif").ravel(),
    )
    neighbours = KNeighborsClassifier().fit(cells[labels > 0], labels[labels > 0])
    yield race(
        "Nearest-neighbour map of Hong Kong",
        Contender("uhiscale", partial(forest.ours, neighbours)),
        Contender("scikit-learn", partial(forest.scikit_learn, neighbours), runs=2),
        lambda mine, theirs: require(
            np.mean(mine == theirs) > 0.9999, f"{np.sum(mine != theirs)} cells differ"
        ),
        2,
    )
    yield race(
        "Our CNN's map of Hong Kong, features included",
        Contender("uhiscale", our_network),
        Contender("the paper's CNN in Keras", papers_network, runs=2),
        lambda mine, theirs: require(mine >= 25 * theirs, "with 25 times the cells"),
        10,
    )
    yield from accuracy_rows()
    yield from repeat_rows()
