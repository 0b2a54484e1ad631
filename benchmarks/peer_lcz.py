"""The main job as a careful user would script it with rioxarray and scikit-learn.

Usage: peer_lcz.py CITY OUTPUT.tif. It trains once, on all cores, and scores nothing.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio
import rasterio.features
import rioxarray
from joblib import Parallel, delayed
from rasterio.enums import Resampling
from sklearn.ensemble import RandomForestClassifier

SYMBOLS = [*map(str, range(1, 11)), *"ABCDEFG"]


def opened(path: Path) -> Any:
    return rioxarray.open_rasterio(path).squeeze("band", drop=True)  # type: ignore[union-attr]


def labels(path: Path, like: Any) -> np.ndarray:
    shapes = [
        (polygon, SYMBOLS.index(name) + 1)
        for name, _ in pyogrio.list_layers(path)
        if name in SYMBOLS
        for polygon in geopandas.read_file(path, layer=name).to_crs(like.rio.crs).geometry
    ]
    return rasterio.features.rasterize(shapes, like.shape, transform=like.rio.transform())


def layers(city: Path, like: Any) -> Iterator[np.ndarray]:
    # A forest is indifferent to calibration, so the counts serve as they are.
    for scene in sorted((city / "scenes").iterdir()):
        hidden = opened(next(scene.glob("*QA_PIXEL.TIF"))).values & 31 != 0
        for band in sorted(scene.glob("*_B*.TIF")):
            yield np.where(hidden, np.float32(np.nan), opened(band).values)
    yield like.values
    sealed = opened(city / "impervious.tif").rio.write_nodata(127)
    sealed = sealed.rio.reproject_match(like, resampling=Resampling.bilinear).values
    yield np.where(sealed > 100, np.float32(np.nan), sealed)


def main(city: Path, output: Path) -> None:
    like = opened(city / "height.tif")
    cells = np.stack([layer.ravel() for layer in layers(city, like)], axis=1, dtype=np.float32)
    known = labels(city / "training.kml", like).ravel()
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(cells[known > 0], known[known > 0]).set_params(n_jobs=1)
    # Batches that fit the cache are faster than one call, and far smaller.
    batches = np.array_split(cells, len(cells) // 20_000 + 1)
    parts = Parallel(n_jobs=-1, prefer="threads")(delayed(forest.predict)(b) for b in batches)
    classes = like.copy(data=np.concatenate(parts).astype(np.uint8).reshape(like.shape))
    classes.rio.write_nodata(0).rio.to_raster(output, driver="COG", compress="DEFLATE")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
