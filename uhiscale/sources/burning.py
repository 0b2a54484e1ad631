"""Vector features as layers: what every kind shares."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import rasterio.features
import shapely
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.kernels.coverage import polygon_totals
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.grid import describe
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.sources.feature_index import (
    FeatureIndex,
    Sorted,
    opened,
    sort_features,
    stored,
)
from uhiscale.sources.vectors import POLYGONS, Features, VectorFile, in_cells, simple_parts


class Burner(ABC):
    """Turns the features of a file into bands on a grid."""

    dimension = POLYGONS
    # Numbers kept for each part of a feature.
    width = 1

    def __init__(
        self, file: VectorFile, grid: GeoBox, bands: Sequence[Band], fields: Sequence[str] = ()
    ) -> None:
        self.file, self.grid, self.bands, self.fields = file, grid, tuple(bands), fields

    def layer(self, folder: Path | None = None) -> Layer:
        """Read the file once, into `folder` or into memory, and return the layer over it."""
        if folder:
            [copies] = map_tasks("read", _copy_batches, self, [folder / "unsorted"])
            index = FeatureIndex(map_tasks("sort", _sort_copy, (self, folder), copies))
            shutil.rmtree(folder / "unsorted", ignore_errors=True)
        else:
            index = FeatureIndex([self.sort(own) for own in self.file.records(self.fields)])
        if index.is_empty:
            kind = "polygons" if self.dimension == POLYGONS else "lines"
            raise UhiscaleError(
                f"{self.file.path} has no {kind} on the grid ({describe(self.grid)}). "
                "Check that it shows the same place, and check its CRS."
            )
        return _Burned(self, index)

    def sort(self, records: pa.RecordBatch, path: Path | None = None) -> Sorted:
        features = self.file.decoded(records)
        placed = in_cells(features.geometries, self.file.crs, self.grid)
        parts, owners = simple_parts(placed, self.dimension)
        values = self.values(Features(placed, features.columns), owners)
        extent = Window(0, 0, *self.grid.shape)
        return sort_features(parts, values.reshape(len(parts), self.width), extent, path)

    @abstractmethod
    def values(self, features: Features, owners: np.ndarray) -> np.ndarray:
        """The numbers to keep for each part, given the feature that it belongs to."""

    @abstractmethod
    def burn(self, index: FeatureIndex, chunk: Window) -> np.ndarray:
        """The bands in one chunk."""


def _copy_batches(burner: Burner, folder: Path) -> list[Path]:
    """Most formats can only be read in order. All that is dear is left to other tasks."""
    paths: list[Path] = []
    for records in burner.file.records(burner.fields):
        paths.append(folder / f"{len(paths)}.arrow")
        stored(records.schema, [records], paths[-1])
    return paths


def _sort_copy(job: tuple[Burner, Path], copy: Path) -> Sorted:
    burner, folder = job
    return burner.sort(opened(copy).get_batch(0), folder / copy.name)


class _Burned(Blockwise):
    def __init__(self, burner: Burner, index: FeatureIndex) -> None:
        super().__init__(burner.grid, burner.bands)
        self.burner, self.index, self.task_side = burner, index, CHUNK

    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        out[...] = self.burner.burn(self.index, block)[:, *part]


def covered_totals(polygons: np.ndarray, weights: np.ndarray, window: Window) -> np.ndarray:
    """Sum over polygons of `weights` (polygon, plane) times the share of each cell covered."""
    # Making a ring object is slow, and most polygons are their own only ring.
    holed = shapely.get_num_interior_rings(polygons) > 0
    rings, owners = shapely.get_rings(polygons[holed], return_index=True)
    rings = np.concatenate([polygons[~holed], rings])
    ring_counts = np.concatenate([np.ones(np.sum(~holed), int), np.bincount(owners)])
    return polygon_totals(
        shapely.get_coordinates(rings) - (window.left, window.top),
        np.append(0, np.cumsum(shapely.get_num_coordinates(rings))),
        np.append(0, np.cumsum(ring_counts)),
        np.concatenate([weights[~holed], weights[holed]], dtype=float),
        window.shape,
    )


def at_centres(polygons: np.ndarray, values: np.ndarray, window: Window) -> np.ndarray:
    """The value of the last polygon that holds each cell's centre; NaN where none does."""
    out = np.full(window.shape, np.nan)
    if len(polygons):
        corner = Affine.translation(window.left, window.top)
        rasterio.features.rasterize(zip(polygons, values, strict=True), out=out, transform=corner)
    return out
