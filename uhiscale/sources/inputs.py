"""Telling products, other rasters and vector files apart among the paths that a user gives."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from uhiscale.errors import UhiscaleError
from uhiscale.sources.landsat.products import ARCHIVE_SUFFIXES, find_products
from uhiscale.sources.rasters import RASTER_SUFFIXES

_FEWEST_UNNAMED_BANDS = 3


def scenes_and_rasters(
    paths: Sequence[Path], ignored: Collection[Path] = ()
) -> tuple[list[Path], list[Path]]:
    """Rasters that merely share a folder with scenes are neither."""
    scenes, rasters = list[Path](), list[Path]()
    for path in paths:
        found = dict(sorted_inputs(path, ignored))
        if found.get(path):
            scenes.append(path)
        else:
            rasters += found
    return scenes, list(dict.fromkeys(rasters))


def sorted_inputs(path: Path, ignored: Collection[Path]) -> Iterator[tuple[Path, bool]]:
    """The path itself if it holds scenes, with True, and each other raster, with False."""
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        yield path, True
        return
    if (path / "zarr.json").exists():
        yield path, False
        return
    products = [
        product
        for product in find_products([path], archives=False)
        if product.identifier
        or product.metadata_files
        or len(product.rasters) >= _FEWEST_UNNAMED_BANDS
    ]
    if not path.is_dir():
        yield path, bool(products)
        return
    has_scenes = products or any(any(path.rglob(f"*{suffix}")) for suffix in ARCHIVE_SUFFIXES[:3])
    if has_scenes:
        yield path, True
    claimed = {Path(member.path) for product in products for member in product.rasters}
    names = [product.name for product in products if product.identifier]
    loose = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in RASTER_SUFFIXES
        and not (file in claimed or file in ignored or file.name.startswith("."))
        and not any(name in file.name.upper() for name in names)
    ]
    if not has_scenes and not loose:
        raise UhiscaleError(f"{path} holds no Landsat product and no raster.")
    yield from ((file, False) for file in loose)


def is_vector_file(path: Path) -> bool:
    """A GeoPackage may hold either features or a raster."""
    import pyogrio
    from pyogrio.errors import DataSourceError

    if path.suffix.lower() in (*RASTER_SUFFIXES, ".zarr"):
        return False
    try:
        return "parquet" in path.suffix.lower() or len(pyogrio.list_layers(path)) > 0
    except DataSourceError:
        return False
