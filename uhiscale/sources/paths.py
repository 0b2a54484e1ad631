"""From the paths and patterns that users type to the files they mean."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from uhiscale.errors import UhiscaleError

PathLike = str | os.PathLike[str]


def expand(patterns: PathLike | Iterable[PathLike], base: Path = Path()) -> list[Path]:
    """Existing paths, from `base`. A name that exists is never read as a pattern."""
    found: list[Path] = []
    for pattern in [patterns] if isinstance(patterns, str | os.PathLike) else patterns:
        text = os.path.expanduser(pattern)
        if not (base / text).exists():
            text = text.replace("\\", "/")
        matches = (
            [text] if (base / text).exists() else glob.glob(text, root_dir=base, recursive=True)
        )
        if not matches:
            raise UhiscaleError(f"{os.path.abspath(base / text)} does not exist.")
        found += sorted(Path(os.path.abspath(base / match)) for match in matches)
    return list(dict.fromkeys(found))


def one_path(pattern: PathLike, base: Path = Path()) -> Path:
    first, *others = expand(pattern, base)
    if others:
        raise UhiscaleError(f"{pattern} matches {len(others) + 1} files, where one is expected.")
    return first


def with_sidecars(path: Path) -> list[Path]:
    """A vector file and the others that belong to it."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    if path.suffix.lower() == ".shp":
        parts = path.parent.glob(f"{glob.escape(path.stem)}.*")
        return sorted(p for p in parts if p.suffix.lower() in (".shp", ".dbf", ".prj", ".cpg"))
    return [path]
