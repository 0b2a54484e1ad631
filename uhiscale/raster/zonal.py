"""The one zonal reducer: statistics of a layer's bands in each zone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uhiscale.kernels.codes import count_places
from uhiscale.kernels.zonal import zone_moments
from uhiscale.raster.classes import read_codes
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import TILE, Window

_BANDS_AT_ONCE = 16


class ZoneStatistics(NamedTuple):
    """The zones' codes and cells, and statistics of their valid values as (band, zone).

    With no valid value, the count and the sum are 0 and the rest NaN. `std` divides by n.
    """

    codes: np.ndarray
    cells: np.ndarray
    valid: np.ndarray
    sum: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    min: np.ndarray
    max: np.ndarray


def zonal_statistics(
    values: Layer,
    zones: Sequence[Layer] = (),
    codes: Sequence[int] | np.ndarray | None = None,
    label: str = "summarise",
    tile: int = TILE,
) -> ZoneStatistics:
    """Reduce by the codes of `zones`, which lie on the grid of `values`; with none, as zone 0.

    Zones that overlap come in separate layers. The result has the zones in `codes`, in that
    order, or else all that occur.
    """
    tiles = list(values.extent.tiles(tile))
    parts = [part for own in map_tasks(label, _reduce_tile, (values, zones), tiles) for part in own]
    found, cells, moments = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
    wanted = np.unique(found) if codes is None else np.asarray(codes, np.int64)
    known = np.union1d(found, wanted)
    places, chosen = np.searchsorted(known, found), np.searchsorted(known, wanted)

    def merged(own: np.ndarray, how: np.ufunc = np.add, start: float = 0) -> np.ndarray:
        totals = np.full((*own.shape[:-1], len(known)), start, float)
        how.at(totals.T, places, own.T)
        return totals

    counts, means, squares, lows, highs = moments
    valid, total = merged(counts), merged(counts * means)
    with np.errstate(invalid="ignore"):
        mean = total / valid
        std = np.sqrt(merged(squares + counts * (means - mean[:, places]) ** 2) / valid)
    low = np.where(valid, merged(lows, np.minimum, np.inf), np.nan)
    high = np.where(valid, merged(highs, np.maximum, -np.inf), np.nan)
    results = merged(cells).astype(np.int64), valid.astype(np.int64), total, mean, std, low, high
    return ZoneStatistics(wanted, *(own[..., chosen] for own in results))


def _reduce_tile(
    job: tuple[Layer, Sequence[Layer]], tile: Window
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    values, zones = job
    sheets = [read_codes(layer, tile) for layer in zones]
    sheets = sheets or [(np.zeros(1, np.int64), np.zeros(tile.shape, np.int32))]
    bands = range(len(values.bands))
    moments = [np.empty((5, len(bands), len(codes))) for codes, _ in sheets]
    for first in bands[::_BANDS_AT_ONCE] if any(own.size for own in moments) else ():
        planes = values.select(bands[first : first + _BANDS_AT_ONCE]).read(tile)
        for band, plane in enumerate(planes, first):
            for own, (codes, places) in zip(moments, sheets, strict=True):
                own[:, band] = zone_moments(plane.ravel(), places.ravel(), len(codes))
    return [
        (codes, count_places(places.ravel(), len(codes)), own)
        for own, (codes, places) in zip(moments, sheets, strict=True)
    ]
