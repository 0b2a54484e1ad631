"""Features sorted by place, so that a window reads only its own."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import shapely

from uhiscale.atomic import replacing
from uhiscale.raster.windows import CHUNK, Window

# An Arrow file, on disk or in memory.
Stored: TypeAlias = Path | pa.Buffer


class Sorted(NamedTuple):
    """Some features in an Arrow file with a batch for each chunk, and the bounds of each batch."""

    source: Stored
    bounds: np.ndarray
    # Of all the features, those beyond the grid included.
    total_bounds: np.ndarray


class FeatureIndex:
    """Geometries in cell coordinates, each with a row of values."""

    def __init__(self, parts: Sequence[Sorted]) -> None:
        self.sources = [part.source for part in parts]
        self.places = [(n, own) for n, part in enumerate(parts) for own in range(len(part.bounds))]
        self.bounds = np.vstack([np.empty((0, 4)), *(part.bounds for part in parts)])
        self.total_bounds = _enclosing(np.reshape([part.total_bounds for part in parts], (-1, 4)))
        self.is_empty = not self.places

    def near(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The features whose bounds meet a window, in the order in which they were read."""
        tables = [pa.Table.from_batches([], opened(self.sources[0]).schema)]
        places = (self.places[n] for n in np.flatnonzero(meets(self.bounds, window)))
        for source, batches in groupby(places, itemgetter(0)):
            reader = opened(self.sources[source])
            table = pa.Table.from_batches(reader.get_batch(own) for _, own in batches)
            tables.append(table.filter(meets(_matrix(table["bounds"]), window)).sort_by("order"))
        table = pa.concat_tables(tables)
        return shapely.from_wkb(table["geometry"].to_numpy()), _matrix(table["values"])


def sort_features(
    geometries: np.ndarray, values: np.ndarray, extent: Window, path: Path | None
) -> Sorted:
    """Keep those that meet `extent`, with their `values` (feature, value)."""
    bounds = shapely.bounds(geometries)
    kept = np.flatnonzero(meets(bounds, extent))
    chunks = bounds[kept, 1] // CHUNK * (1 << 24) + bounds[kept, 0] // CHUNK
    by_chunk = np.argsort(chunks, kind="stable")
    order, bounds_kept = kept[by_chunk], bounds[kept[by_chunk]]
    records = pa.record_batch(
        {
            "order": order,
            "geometry": pa.array(shapely.to_wkb(geometries[order]), pa.large_binary()),
            "bounds": _rows(bounds_kept),
            "values": _rows(values[order]),
        }
    )
    starts = np.flatnonzero(np.diff(chunks[by_chunk], prepend=-np.inf))
    groups = [slice(*ends) for ends in pairwise([*starts, len(order)])]
    return Sorted(
        stored(records.schema, (records[group] for group in groups), path),
        np.reshape([_enclosing(bounds_kept[group]) for group in groups], (-1, 4)),
        _enclosing(bounds),
    )


def stored(schema: pa.Schema, batches: Iterable[pa.RecordBatch], path: Path | None) -> Stored:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    if path is None:
        return sink.getvalue()
    with replacing(path) as draft:
        draft.write_bytes(sink.getvalue())
    return path


def opened(source: Stored) -> pa.ipc.RecordBatchFileReader:
    return pa.ipc.open_file(pa.memory_map(str(source)) if isinstance(source, Path) else source)


def _enclosing(bounds: np.ndarray) -> np.ndarray:
    lows, highs = bounds[:, :2], bounds[:, 2:]
    return np.append(lows.min(axis=0, initial=np.inf), highs.max(axis=0, initial=-np.inf))


def meets(bounds: np.ndarray, window: Window) -> np.ndarray:
    left, top, right, bottom = bounds.T
    across = (left <= window.right) & (right >= window.left)
    return np.asarray(across & (top <= window.bottom) & (bottom >= window.top))


def _rows(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.astype(float).ravel(), matrix.shape[1])


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    values = np.asarray(column.combine_chunks().flatten())
    return values.reshape(-1, column.type.list_size)
