"""Tables as CSV and GeoPackage."""

import csv
import errno
import io
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uhiscale.atomic import replacing

Columns = Mapping[str, Any]


def write_csv(parts: Iterable[Columns], path: Path) -> None:
    """Write a table that comes in parts with the same columns. NaN is left empty."""
    import pyarrow as pa
    import pyarrow.csv

    with replacing(path) as draft, draft.open("wb") as file:
        for part in parts:
            if not file.tell():
                header = io.StringIO()
                # With its own line ending, the writer also quotes a name that holds a bare CR.
                csv.writer(header).writerow(map(_as_text, part))
                file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
            table = pa.table(
                {name: pa.array(_tidy(own), from_pandas=True) for name, own in part.items()}
            )
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def join_csv(parts: Iterable[Path], path: Path) -> None:
    """Put files with the same header end to end."""
    with replacing(path) as draft, draft.open("wb") as file:
        for part in parts:
            with part.open("rb") as rows:
                header = rows.readline()
                file.write(b"" if file.tell() else header)
                shutil.copyfileobj(rows, file)


def write_geopackage(
    columns: Columns, shapes: np.ndarray, crs: str, path: Path, geometry_type: str = "MultiPolygon"
) -> None:
    import pyogrio.errors
    import pyogrio.raw
    import shapely

    with replacing(path) as draft:
        # GDAL insists on the suffix.
        named = draft.with_suffix(".gpkg")
        try:
            pyogrio.raw.write(
                named,
                shapely.to_wkb(shapes, output_dimension=2),
                [np.asarray(own) for own in columns.values()],
                list(columns),
                layer=path.stem,
                geometry_type=geometry_type,
                promote_to_multi=geometry_type.startswith("Multi"),
                crs=crs,
            )
            named.rename(draft)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise OSError(
                errno.EIO, f"Writing failed; is the disk full? {error}", str(path)
            ) from error
        finally:
            named.unlink(missing_ok=True)


def _tidy(column: Any) -> Any:
    values = np.asarray(column)
    if values.dtype.kind in "OU":
        return list(map(_as_text, values.tolist()))
    return np.round(values, 10) if values.dtype == np.float64 else values


def _as_text(value: str) -> str:
    # A spreadsheet would run a name that starts like a formula.
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
