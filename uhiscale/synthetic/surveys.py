"""Further surveys of the synthetic city."""

from pathlib import Path

import numpy as np

from uhiscale.raster.windows import Window
from uhiscale.synthetic.ground import City, axes
from uhiscale.synthetic.rasters import write_planes

_BLOCK = 16
_GMIS_UNBUILT = 200


def write_surveys(city: City, folder: Path) -> None:
    """Mean height by block; rough imperviousness, coded as GMIS is; trees and grass in percent."""

    def planes(tile: Window) -> np.ndarray:
        whole = tile.anchored(_BLOCK)
        ground = city.ground(whole)
        blocks = ground.height.reshape(whole.height // _BLOCK, _BLOCK, -1, _BLOCK).mean(axis=(1, 3))
        error = 1 + 0.8 * city.smooth_noise("survey error", *axes(whole), 12)
        sealed = np.clip(100 * ground.shares[:2].sum(axis=0) * error, 0, 100)
        both = [
            np.kron(blocks, np.ones((_BLOCK, _BLOCK))),
            np.where(sealed < 5, _GMIS_UNBUILT, sealed),
        ]
        return np.round([*both, *100 * ground.shares[2:4]])[:, *tile.slices(whole)]

    paths = [folder / f"{name}.tif" for name in ("block_height", "gmis", "trees", "grass")]
    write_planes(city.grid, paths, "uint8", [255] * len(paths), planes)
