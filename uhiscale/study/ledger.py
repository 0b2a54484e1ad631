"""Which files of an output folder uhiscale wrote. No other is ever replaced or deleted."""

import hashlib
import itertools
import json
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from uhiscale.atomic import write_text
from uhiscale.errors import UhiscaleError
from uhiscale.raster.store import foreign_files

FORMAT_VERSION = 1
_STORE = "store"


class Ledger:
    """Keeps the digests that each of our files may have. Stores are known by name alone."""

    def __init__(self, folder: Path, state: Path, notify: Callable[[str], None]) -> None:
        self.folder, self.path, self.notify = folder, state / "written.json", notify
        self.trash = state / "trash"
        self.lock = threading.Lock()
        self.digests: dict[str, list[str]] = {}
        if self.path.exists():
            try:
                record = json.loads(self.path.read_bytes())
            except ValueError as error:
                raise UhiscaleError(
                    f"{self.path} is damaged, so uhiscale cannot tell its own files from yours. "
                    "Choose another output folder."
                ) from error
            if record["format"] > FORMAT_VERSION:
                raise UhiscaleError(f"{folder} was written by a newer uhiscale. Upgrade it.")
            self.digests = record["files"]

    def require_free(self, name: str) -> None:
        path = self.folder / name
        blocked = path.parent if path.parent.is_file() else path
        if os.path.lexists(blocked) and (name not in self.digests or blocked != path):
            raise UhiscaleError(
                f"{blocked} is in the way, and uhiscale did not write it. "
                "Move it, or choose another output folder."
            )

    def put(self, source: Path, name: str) -> None:
        """Move a finished file or store into the folder."""
        digest, target = _digest(source), self.folder / name
        with self.lock:
            self.require_free(name)
            # Claimed before it is moved, so that a kill in between leaves nothing unaccounted for.
            self.digests[name] = [*self.digests.get(name, [])[-3:], digest]
            self._save()
            self._keep_others_work(name, source)
            target.parent.mkdir(exist_ok=True)
            os.replace(source, target)
            for sidecar in (Path(f"{target}{suffix}") for suffix in (".aux.xml", ".ovr")):
                if sidecar.exists():
                    self.notify(f"warning: {sidecar} describes an earlier map. Delete it.")

    def remove(self, name: str) -> None:
        """Delete a file that its step no longer makes."""
        with self.lock:
            target = self.folder / name
            if name in self.digests and not (target.is_dir() and foreign_files(target)):
                self._keep_others_work(name, None)
                target.unlink(missing_ok=True)
                del self.digests[name]
                self._save()

    def is_untouched(self, name: str) -> bool:
        path = self.folder / name
        return path.exists() and _digest(path) in self.digests.get(name, [])

    def _keep_others_work(self, name: str, successor: Path | None) -> None:
        """Set aside an edited file. Clear away a store, except what was added to it."""
        target = self.folder / name
        if not target.exists():
            return
        if not self.is_untouched(name):
            names = (target.with_stem(f"{target.stem}-edited-{n}") for n in itertools.count(1))
            kept = target.rename(next(path for path in names if not path.exists()))
            self.notify(f"{target} had been changed, and is kept as {kept.name}.")
        elif target.is_dir():
            for file in foreign_files(target) if successor else []:
                os.renames(file, Path(successor or "") / file.relative_to(target))
            shutil.rmtree(self.trash, ignore_errors=True)
            shutil.rmtree(target.rename(self.trash))

    def _save(self) -> None:
        write_text(self.path, json.dumps({"format": FORMAT_VERSION, "files": self.digests}))


def _digest(path: Path) -> str:
    if path.is_dir():
        return _STORE
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
