"""Features sorted by place, so that a window reads only its own."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from uhiscale.atomic import replacing
from uhiscale.raster.windows import CHUNK, Window

# Geometries in cell coordinates, and their values as (feature, value).
Batch = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class FeatureIndex:
    """An Arrow file, on disk or in memory, and the bounds of each of its batches."""

    source: Path | bytes
    bounds: np.ndarray
    # Of all the features read, those beyond the grid included.
    total_bounds: np.ndarray
    count: int

    def near(self, window: Window) -> Batch:
        """The features whose bounds meet a window, in the order in which they were read."""
        stream = pa.memory_map(str(self.source)) if isinstance(self.source, Path) else self.source
        reader = pa.ipc.open_file(stream)
        batches = [reader.get_batch(i) for i in np.flatnonzero(meets(self.bounds, window))]
        table = pa.Table.from_batches(batches, reader.schema)
        table = table.filter(meets(_matrix(table["bounds"]), window)).sort_by("order")
        return shapely.from_wkb(table["geometry"].to_numpy()), _matrix(table["values"])


def index_features(
    batches: Iterable[Batch], values: int, extent: Window, path: Path | None = None
) -> FeatureIndex:
    """Sort the features that meet `extent`, holding one batch at a time if there is a `path`."""
    if path is None:
        sink = io.BytesIO()
        summary = _write(batches, values, extent, sink)
        return FeatureIndex(sink.getvalue(), *summary)
    with replacing(path) as draft, draft.open("wb") as file:
        return FeatureIndex(path, *_write(batches, values, extent, file))


def _write(
    batches: Iterable[Batch], width: int, extent: Window, sink: object
) -> tuple[np.ndarray, np.ndarray, int]:
    schema = pa.schema(
        {
            "order": pa.int64(),
            "geometry": pa.large_binary(),
            "bounds": pa.list_(pa.float64(), 4),
            "values": pa.list_(pa.float64(), width),
        }
    )
    written, seen, count = [], [], 0
    with pa.ipc.new_file(sink, schema) as writer:
        for geometries, values in batches:
            bounds = shapely.bounds(geometries)
            seen += [_enclosing(bounds)] if len(bounds) else []
            kept = np.flatnonzero(meets(bounds, extent))
            chunks = bounds[kept, 1] // CHUNK * (1 << 24) + bounds[kept, 0] // CHUNK
            by_chunk = np.argsort(chunks, kind="stable")
            for group in np.split(by_chunk, np.flatnonzero(np.diff(chunks[by_chunk])) + 1):
                if (rows := kept[group]).size:
                    columns = [
                        count + group,
                        shapely.to_wkb(geometries[rows]),
                        pa.FixedSizeListArray.from_arrays(bounds[rows].ravel(), 4),
                        pa.FixedSizeListArray.from_arrays(values[rows].ravel(), width),
                    ]
                    writer.write_batch(pa.record_batch(columns, schema))
                    written.append(_enclosing(bounds[rows]))
            count += len(kept)
    total = _enclosing(np.array(seen)) if seen else np.full(4, np.nan)
    return np.reshape(written, (-1, 4)), total, count


def _enclosing(bounds: np.ndarray) -> np.ndarray:
    return np.concatenate([bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)])


def meets(bounds: np.ndarray, window: Window) -> np.ndarray:
    left, top, right, bottom = bounds.T
    across = (left <= window.right) & (right >= window.left)
    return np.asarray(across & (top <= window.bottom) & (bottom >= window.top))


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    values = np.asarray(column.combine_chunks().flatten())
    return values.reshape(-1, column.type.list_size)
