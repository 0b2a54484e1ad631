"""The synthetic city's districts and what covers them. All follows from a seed and a position."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.kernels.noise import uniform
from uhiscale.raster.windows import Window

CELL_M = 30
SURFACES = ("roof", "paving", "trees", "grass", "soil", "water")
# For each class, the shares of the surfaces and then the height of its buildings.
TYPICAL = {
    1: (0.50, 0.42, 0.03, 0.04, 0.01, 0, 45),
    2: (0.52, 0.34, 0.06, 0.07, 0.01, 0, 17),
    3: (0.52, 0.30, 0.07, 0.08, 0.03, 0, 7),
    4: (0.29, 0.33, 0.17, 0.19, 0.02, 0, 38),
    5: (0.29, 0.34, 0.17, 0.18, 0.02, 0, 16),
    6: (0.27, 0.27, 0.22, 0.22, 0.02, 0, 6),
    8: (0.40, 0.44, 0.03, 0.08, 0.05, 0, 8),
    9: (0.13, 0.12, 0.30, 0.41, 0.04, 0, 5),
    10: (0.25, 0.30, 0.04, 0.14, 0.27, 0, 11),
    11: (0, 0.01, 0.82, 0.15, 0.02, 0, 0),
    12: (0.01, 0.03, 0.38, 0.52, 0.06, 0, 4),
    13: (0, 0.01, 0.20, 0.42, 0.37, 0, 0),
    14: (0.01, 0.02, 0.06, 0.76, 0.15, 0, 4),
    16: (0, 0.03, 0.02, 0.15, 0.80, 0, 0),
    17: (0, 0, 0.02, 0.02, 0.01, 0.95, 0),
}
# The classes drawn in each ring, from the centre outwards, and where the rings end.
_RINGS = np.array(
    [
        (1, 1, 2, 2, 4, 1),
        (2, 3, 4, 5, 5, 3),
        (6, 6, 5, 8, 8, 10),
        (6, 9, 9, 12, 14, 6),
        (11, 11, 12, 13, 14, 16),
    ]
)
_RING_ENDS = (0.085, 0.17, 0.27, 0.38)


class Districts(NamedTuple):
    """A block of the lattice of districts. Each array's last two axes are its rows and columns."""

    lcz: np.ndarray
    # Row and column, in cells.
    centres: np.ndarray
    shares: np.ndarray
    height: np.ndarray
    # How light its materials are, and how green its plants, from -1 to 1.
    tone: np.ndarray


class Ground(NamedTuple):
    """The cells of a window."""

    lcz: np.ndarray
    shares: np.ndarray
    height: np.ndarray
    tone: np.ndarray


@dataclass(frozen=True)
class City:
    """A square city, `size` cells of 30 m across, in UTM zone 14 north."""

    size: int
    seed: int = 0

    @cached_property
    def grid(self) -> GeoBox:
        west, north = 500_025 - self.size // 2 * CELL_M, 3_360_015 + self.size // 2 * CELL_M
        return GeoBox((self.size,) * 2, Affine(CELL_M, 0, west, 0, -CELL_M, north), "EPSG:32614")

    @property
    def district_cells(self) -> int:
        return min(max(self.size // 26, 5), 40)

    def noise(self, name: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Independent values from -1 to 1."""
        seed = self.seed << 32 | zlib.crc32(name.encode())
        return 2 * uniform(seed, rows, columns).astype(np.float32) - 1

    def smooth_noise(
        self, name: str, rows: np.ndarray, columns: np.ndarray, wavelength: float
    ) -> np.ndarray:
        """Values from -1 to 1 that change over about `wavelength` steps."""
        (i, down), (j, across) = (np.divmod(axis / wavelength, 1) for axis in (rows, columns))
        knots = self.noise(name, *(np.arange(int(k[0]), int(k[-1]) + 2) for k in (i, j)))
        i, j = ((k - k[0]).astype(int) for k in (i, j))
        down, across = ((t * t * (3 - 2 * t)).astype(np.float32) for t in (down[:, None], across))
        lines = knots[:, j] * (1 - across) + knots[:, j + 1] * across
        return np.asarray(lines[i] * (1 - down) + lines[i + 1] * down)

    def districts(self, block: Window) -> Districts:
        rows, columns = axes(block)
        jitter = np.array([self.noise(axis, rows, columns) for axis in ("north", "east")])
        centres = (
            np.array(np.meshgrid(rows, columns, indexing="ij")) + 0.5 + 0.16 * jitter
        ) * self.district_cells
        wavelength = self.size / self.district_cells / 7
        distance = np.hypot(*(centres / self.size - 0.5))
        distance *= 1 + 0.3 * self.smooth_noise("sprawl", rows, columns, wavelength)
        pick = 0.5 * self.noise("class", rows, columns) + 0.7 * self.smooth_noise(
            "zoning", rows, columns, 2.5
        )
        lcz = _RINGS[np.digitize(distance, _RING_ENDS), (pick * 4 + 3).astype(int).clip(0, 5)]
        lakes = self.smooth_noise("lakes", rows, columns, 0.7 * wavelength) > 0.62
        lcz[lakes & (distance > _RING_ENDS[1])] = 17

        table = np.array([TYPICAL.get(code, (0,) * 7) for code in range(18)], np.float32)
        # Districts of one class differ as much as neighbouring classes do.
        traits = np.array([self.noise(name, rows, columns) for name in (*SURFACES, "height")])
        *shares, height = table[lcz].transpose(2, 0, 1) * np.exp(0.55 * traits)
        tone = np.array([self.noise(name, rows, columns) for name in ("light", "green")])
        return Districts(lcz, centres, shares / np.sum(shares, axis=0), height, tone)

    def ground(self, window: Window) -> Ground:
        rows, columns = axes(window)
        side = self.district_cells
        corners = np.array([window.left, window.top, window.right, window.bottom]) / side
        block = Window.covering(*corners).grown(2, 2)
        districts = self.districts(block)
        y, x = (
            axis + 0.5 + 0.13 * side * self.smooth_noise(name, rows, columns, side / 2.5)
            for axis, name in ((rows[:, None], "bend north"), (columns, "bend east"))
        )
        first = (
            ((y / side - 0.5) // 1 - block.top) * block.width + (x / side - 0.5) // 1 - block.left
        )
        around = (
            first.astype(np.int32) + np.array([0, 1, block.width, block.width + 1])[:, None, None]
        )
        north, east = districts.centres.reshape(2, -1)
        nearest = ((north[around] - y) ** 2 + (east[around] - x) ** 2).argmin(axis=0)
        own = np.take_along_axis(around, nearest[np.newaxis], 0)[0]

        def of_cells(values: np.ndarray) -> np.ndarray:
            return values.reshape(*values.shape[:-2], -1).take(own, axis=-1)

        shares = of_cells(districts.shares)
        for share, name in zip(shares, SURFACES, strict=True):
            patchiness = self.smooth_noise(f"patch {name}", rows, columns, 5)
            share *= np.exp(0.9 * self.noise(f"cell {name}", rows, columns) + 0.6 * patchiness)
        shares /= shares.sum(axis=0)
        height = of_cells(districts.height) * np.exp(0.5 * self.noise("cell height", rows, columns))
        return Ground(
            of_cells(districts.lcz), shares, height * (shares[0] > 0.1), of_cells(districts.tone)
        )


def axes(window: Window) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(window.top, window.bottom), np.arange(window.left, window.right)
