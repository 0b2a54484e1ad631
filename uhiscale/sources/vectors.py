"""Vector files of any size, read a batch of features at a time."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import WGS84, crs_name, parse_crs, to_cells
from uhiscale.sources.paths import with_sidecars

if TYPE_CHECKING:
    from pyarrow import RecordBatch

LINES, POLYGONS = 1, 2
_BATCH = 65_536
# Held at once: a file that is read whole, or else one batch of it.
MOST_VERTICES = 100_000_000


class Features(NamedTuple):
    """Geometries, with an array for each attribute read."""

    geometries: np.ndarray
    columns: dict[str, np.ndarray]


class VectorFile:
    """GeoParquet, or anything GDAL reads. `crs` serves a file that has none.

    `chooser` is what an error calls the setting that gives `layer`.
    """

    def __init__(
        self, path: Path, layer: str | None = None, crs: object = None, chooser: str = "`layer`"
    ) -> None:
        self.path, self.files = path, with_sidecars(path)
        self.is_parquet = path.suffix.lower() in (".parquet", ".geoparquet")
        with self._reading():
            own_crs = self._open_parquet() if self.is_parquet else self._open_gdal(layer, chooser)
        own_crs = parse_crs(own_crs) if own_crs else None
        if own_crs and (own_crs.projected or own_crs.geographic):
            self.crs = own_crs
        elif crs is None:
            raise UhiscaleError(f"{path} has no CRS. State it with `crs` or --crs, as EPSG:32614.")
        else:
            self.crs = parse_crs(crs)

    def field(self, name: str) -> str:
        """The attribute that a name means, whatever its case."""
        return choose(name, self.fields, f"attribute in {self.path} named")

    def usual_field(self, names: Sequence[str]) -> str | None:
        """The first attribute that has one of some lower-case names."""
        by_name = {field.strip().lower(): field for field in self.fields}
        return next((by_name[name] for name in names if name in by_name), None)

    def batches(self, fields: Sequence[str] = ()) -> Iterator[Features]:
        return map(self.decoded, self.records(fields))

    def records(self, fields: Sequence[str] = ()) -> Iterator["RecordBatch"]:
        """Batches of the attributes and then WKB. They cost far less to read than to decode."""
        fields = list(dict.fromkeys(fields))
        with self._reading():
            yield from self._parquet(fields) if self.is_parquet else self._gdal(fields)

    def decoded(self, records: "RecordBatch") -> Features:
        *columns, binary = (own.to_numpy(zero_copy_only=False) for own in records.columns)
        with self._reading():
            geometries = shapely.from_wkb(binary, on_invalid="fix")
        _check_range(geometries, self.crs, self.path)
        check_vertices(shapely.get_num_coordinates(geometries).sum(), self.path)
        return Features(geometries, dict(zip(records.column_names[:-1], columns, strict=True)))

    def column(self, field: str) -> Iterator[np.ndarray]:
        """One attribute in batches, without the cost of building geometries."""
        return (own[field].to_numpy(zero_copy_only=False) for own in self.records([field]))

    def read(self, fields: Sequence[str] = ()) -> Features:
        batches, vertices = [], 0
        for batch in self.batches(fields):
            batches.append(batch)
            vertices += shapely.get_num_coordinates(batch.geometries).sum()
            check_vertices(vertices, self.path)
        if not batches:
            raise UhiscaleError(f"{self.path} holds no features.")
        columns = {name: np.concatenate([b.columns[name] for b in batches]) for name in fields}
        return Features(np.concatenate([batch.geometries for batch in batches]), columns)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        import pyarrow
        from pyogrio.errors import DataLayerError, DataSourceError

        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="pyogrio")
                yield
        except (
            DataSourceError,
            DataLayerError,
            pyarrow.ArrowException,
            shapely.errors.GEOSException,
            NotImplementedError,
            OSError,
        ) as error:
            reason = str(error).splitlines()[0].split("; It might help")[0]
            raise UhiscaleError(f"{self.path} cannot be read as a vector file: {reason}") from error

    def _open_gdal(self, layer: str | None, chooser: str) -> Any:
        import pyogrio

        names = [name for name, geometry in pyogrio.list_layers(self.path) if geometry]
        if layer:
            names = [choose(layer, names, f"layer in {self.path} named")]
        elif len(names) > 1 and self.path.suffix.lower() not in (".kml", ".kmz"):
            raise UhiscaleError(
                f"{self.path} has the layers {', '.join(names)}. Choose one with {chooser}."
            )
        if not names:
            raise UhiscaleError(f"{self.path} holds no geometries.")
        info = pyogrio.read_info(self.path, layer=names[0])
        self.layers, self.fields = names, list(info["fields"])
        return info["crs"]

    def _open_parquet(self) -> Any:
        import pyarrow.parquet

        schema = pyarrow.parquet.read_schema(self.path)
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        self.layers = [geo.get("primary_column")]
        column = geo.get("columns", {}).get(self.layers[0], {})
        if column.get("encoding") != "WKB":
            raise UhiscaleError(f"{self.path} is not GeoParquet with WKB geometries. Save it so.")
        self.fields = [name for name in schema.names if name not in geo["columns"]]
        crs = column.get("crs", WGS84)
        return json.dumps(crs) if isinstance(crs, dict) else crs

    def _gdal(self, fields: list[str]) -> Iterator["RecordBatch"]:
        import pyogrio

        for layer in self.layers:
            with pyogrio.open_arrow(
                self.path, layer=layer, columns=fields, batch_size=_BATCH, use_pyarrow=True
            ) as (description, reader):
                for batch in reader:
                    yield batch.select([*fields, description["geometry_name"] or "wkb_geometry"])

    def _parquet(self, fields: list[str]) -> Iterator["RecordBatch"]:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self.path) as file:
            yield from file.iter_batches(_BATCH, columns=[*fields, self.layers[0]])


def check_vertices(count: int, what: object, most: int | None = None) -> None:
    if count > (most := most or MOST_VERTICES):
        raise UhiscaleError(f"{what} has more than {most:,} vertices. Clip or simplify it.")


def in_cells(geometries: np.ndarray, crs: CRS, grid: GeoBox) -> np.ndarray:
    """Two-dimensional geometries whose coordinates are (column, row) of a grid."""
    if crs != grid.crs:
        # A long straight side is a curve in another projection.
        longest = 0.01 if crs.geographic else 1000
        lengths = shapely.length(geometries)
        long = lengths > longest
        if lengths[long].sum() / longest > MOST_VERTICES:
            raise UhiscaleError(
                f"Shapes in {crs_name(crs)} are {lengths[long].sum():.3g} of its units long, which "
                f"takes more than {MOST_VERTICES:,} vertices to reproject. Check their CRS."
            )
        geometries = geometries.copy()
        geometries[long] = shapely.segmentize(geometries[long], longest)
    placed = shapely.transform(
        geometries,
        lambda points: np.column_stack(to_cells((points[:, 0], points[:, 1]), crs, grid)),
    )
    placed[~np.isfinite(shapely.bounds(placed)).all(axis=1)] = None
    return placed


def simple_parts(
    geometries: np.ndarray, dimension: int, *, repair: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The valid lines or polygons within geometries, and the geometry each came from."""
    owners = np.arange(len(geometries))
    if repair and dimension == POLYGONS:
        geometries, broken = geometries.copy(), ~shapely.is_valid(geometries)
        geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
    while np.any(shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT):
        geometries, places = shapely.get_parts(geometries, return_index=True)
        owners = owners[places]
    wanted = (shapely.get_dimensions(geometries) == dimension) & ~shapely.is_empty(geometries)
    return geometries[wanted], owners[wanted]


def read_outline(file: VectorFile) -> np.ndarray:
    """The polygons of a file that describes an area."""
    polygons, _ = simple_parts(file.read().geometries, POLYGONS)
    if not len(polygons):
        raise UhiscaleError(f"{file.path} holds no polygons, so it outlines no area.")
    return polygons


def _check_range(geometries: np.ndarray, crs: CRS, path: Path) -> None:
    if crs.geographic:
        reach = np.fmax.reduce(np.abs(shapely.bounds(geometries)), axis=0, initial=0)
        if max(reach[0], reach[2]) > 360 or max(reach[1], reach[3]) > 90:
            raise UhiscaleError(
                f"{path} says it is in degrees ({crs_name(crs)}) but has coordinates up to "
                f"{reach.max():,.0f}. Save it with its real CRS, longitude before latitude."
            )
