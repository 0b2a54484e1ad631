"""Finding the files of each product among folders, archives and loose files."""

import os
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from uhiscale.errors import UhiscaleError
from uhiscale.sources.landsat.metadata import LARGEST_MTL, Metadata, parse_metadata
from uhiscale.sources.landsat.names import Identifier, band_token, identify, metadata_prefix
from uhiscale.sources.rasters import RASTER_SUFFIXES

ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")
MOST_ARCHIVE_MEMBERS = 10_000
LARGEST_UNPACKED = 256 << 30
# MTLs are held in memory.
LARGEST_MTLS = 256 << 20


class Member(NamedTuple):
    """A file by the path that GDAL opens. An MTL carries its content."""

    path: str
    archive: Path | None = None
    content: bytes = b""
    unpacked_bytes: int = 0

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def on_disk(self) -> Path:
        return self.archive or Path(self.path)


@dataclass
class Product:
    """One scene's files. Without an MTL, the identifier is all that is known of it."""

    name: str
    identifier: Identifier | None
    metadata_files: list[Member] = field(default_factory=list)
    rasters: list[Member] = field(default_factory=list)

    def metadata(self) -> Metadata | None:
        if not self.metadata_files:
            return None
        text_first = min(self.metadata_files, key=lambda m: not m.name.lower().endswith(".txt"))
        return parse_metadata(text_first.content, text_first.path)


def find_products(paths: Sequence[Path], *, archives: bool = True) -> list[Product]:
    """The products at or under some paths. Naming a product's band files selects just those."""
    products: list[Product] = []
    named: dict[Path, set[str]] = defaultdict(set)
    for path in paths:
        if path.is_dir():
            products += _products_under(path, archives)
        elif path.name.lower().endswith(ARCHIVE_SUFFIXES):
            products += _products_in_archive(path)
        else:
            named[path.parent].add(path.name)
    for folder, names in named.items():
        for product in _grouped(folder.name, _members_of(folder)):
            if not any(member.name in names for member in product.metadata_files):
                if not any(member.name in names for member in product.rasters):
                    continue
                product.rasters = [m for m in product.rasters if m.name in names or _is_quality(m)]
            products.append(product)
    return products


def _is_quality(member: Member) -> bool:
    return band_token(member.name) in ("QA_PIXEL", "PIXEL_QA", "BQA")


def _products_under(top: Path, archives: bool) -> Iterator[Product]:
    visited = set()
    for folder, children, names in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(c for c in children if not (c.startswith(".") or c.endswith(".zarr")))
        yield from _grouped(Path(folder).name, _members_of(Path(folder)))
        for name in sorted(names) if archives else ():
            if name.lower().endswith(ARCHIVE_SUFFIXES) and not name.startswith("."):
                yield from _products_in_archive(Path(folder, name))


def _members_of(folder: Path) -> Iterator[Member]:
    for file in sorted(folder.iterdir()):
        if metadata_prefix(file.name) is None:
            yield Member(str(file))
        else:
            with file.open("rb") as stream:
                yield Member(str(file), content=stream.read(LARGEST_MTL + 1))


def _products_in_archive(archive: Path) -> list[Product]:
    listing = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    try:
        members = list(_within_limits(listing(archive), archive))
    except RuntimeError as error:
        raise UhiscaleError(
            f"{archive} has a password or an unusual compression. Unpack it."
        ) from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise UhiscaleError(
            f"{archive} is cut short or damaged ({reason}). Fetch it again."
        ) from error
    folders = defaultdict(list)
    for member in members:
        folders[os.path.dirname(member.path)].append(member)
    return [p for folder, own in folders.items() for p in _grouped(os.path.basename(folder), own)]


def _within_limits(members: Iterator[Member], archive: Path) -> Iterator[Member]:
    """Each is judged by its header, before a compressed tar is wound on through its content."""
    unpacked = held = 0
    for count, member in enumerate(members, 1):
        unpacked, held = unpacked + member.unpacked_bytes, held + len(member.content)
        for is_beyond, limit in (
            (count > MOST_ARCHIVE_MEMBERS, f"{MOST_ARCHIVE_MEMBERS:,} files"),
            (unpacked > LARGEST_UNPACKED, f"{LARGEST_UNPACKED >> 30} GiB"),
            (held > LARGEST_MTLS, f"{LARGEST_MTLS >> 20} MiB of MTLs"),
        ):
            if is_beyond:
                raise UhiscaleError(f"{archive} holds more than {limit}. Unpack what you need.")
        yield member


def _tar_members(archive: Path) -> Iterator[Member]:
    with tarfile.open(archive) as tar:
        for entry in tar:
            name = PurePosixPath(entry.name)
            stream = entry.isfile() and metadata_prefix(name.name) is not None
            file = tar.extractfile(entry) if stream else None
            content = file.read(LARGEST_MTL + 1) if file else b""
            yield Member(f"/vsitar/{archive}/{name}", archive, content, entry.size)


def _zip_members(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as bundle:
        for entry in bundle.infolist():
            # Windows PowerShell writes backslashes.
            name, content = entry.filename.replace("\\", "/"), b""
            if metadata_prefix(PurePosixPath(name).name) is not None:
                with bundle.open(entry) as file:
                    content = file.read(LARGEST_MTL + 1)
            yield Member(f"/vsizip/{archive}/{name}", archive, content, entry.file_size)


def _grouped(folder_name: str, members: Iterator[Member] | list[Member]) -> list[Product]:
    """Sort one folder's files into products."""
    visible = [member for member in members if not member.name.startswith(".")]
    described: dict[str, Product] = {}
    for member in visible:
        if (prefix := metadata_prefix(member.name)) is not None:
            identifier = identify(member.name) or _identify_by_content(member)
            name = identifier.text if identifier else prefix or folder_name
            described.setdefault(name, Product(name, identifier)).metadata_files.append(member)
    bare: dict[str, Product] = {}
    for member in visible:
        if member.name.lower().endswith(RASTER_SUFFIXES) and band_token(member.name):
            identifier = identify(member.name)
            product = _owner(member, identifier, list(described.values()))
            if product is None:
                identifier = identifier or identify(folder_name)
                name = identifier.text if identifier else folder_name
                product = bare.setdefault(name, Product(name, identifier))
            product.rasters.append(member)
    return [*described.values(), *bare.values()]


def _identify_by_content(mtl: Member) -> Identifier | None:
    fields = parse_metadata(mtl.content, mtl.path).fields
    return identify(fields.get("LANDSAT_PRODUCT_ID") or fields.get("LANDSAT_SCENE_ID", ""))


def _owner(raster: Member, own: Identifier | None, products: list[Product]) -> Product | None:
    """The product with an MTL that a raster belongs to."""
    if own:
        twins = [
            p for p in products if p.identifier and p.identifier.acquisition == own.acquisition
        ]
        # Another processing of the same scene has other calibration.
        return next((p for p in twins if p.name.startswith(own.text)), None) or next(
            (p for p in twins if own.collection == 0 and len(twins) == 1), None
        )
    if len(products) <= 1:
        return products[0] if products else None
    prefixed = [
        (len(prefix), product)
        for product in products
        for mtl in product.metadata_files
        if (prefix := metadata_prefix(mtl.name)) and prefix in raster.name.upper()
    ]
    if not prefixed:
        raise UhiscaleError(
            f"{raster.path} could belong to any of {len(products)} MTL files beside it. "
            "Put each scene in a folder of its own, or the product's ID in the file's name."
        )
    return max(prefixed, key=lambda pair: pair[0])[1]
