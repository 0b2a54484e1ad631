"""A private folder that tells workers where the scheduler is, and gives them its key."""

import json
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uhiscale import __version__
from uhiscale.atomic import write_text
from uhiscale.errors import UhiscaleError

if TYPE_CHECKING:
    from distributed import Security

SCHEDULER_FILE = "scheduler.json"
_PREFIX = "access-"


def remove_stale_access(parent: Path) -> bool:
    """Remove the keys that a killed run left, and say whether there were any."""
    stale = list(parent.glob(f"{_PREFIX}*"))
    for folder in stale:
        shutil.rmtree(folder, ignore_errors=True)
    return bool(stale)


@contextmanager
def access_folder(parent: Path) -> Iterator[Path]:
    """A new folder with a new key, for one run."""
    from distributed import Security

    with tempfile.TemporaryDirectory("", _PREFIX, parent, ignore_cleanup_errors=True) as name:
        folder, fresh = Path(name), Security.temporary()
        for file, text in (("cert.pem", fresh.tls_ca_file), ("key.pem", fresh.tls_worker_key)):
            (folder / file).touch(0o600)
            if (folder / file).stat().st_mode & 0o077:
                raise UhiscaleError(
                    f"Files in {parent} cannot be made private, so other users could take over "
                    "the cluster. Put the output folder on a file system with permissions."
                )
            (folder / file).write_text(text)
        yield folder


def security_of(folder: Path) -> "Security":
    from distributed import Security

    files = {
        f"tls_{role}_{part}": str(folder / f"{part}.pem")
        for role in ("scheduler", "worker", "client")
        for part in ("cert", "key")
    }
    return Security(require_encryption=True, tls_ca_file=str(folder / "cert.pem"), **files)


def invite(folder: Path, address: str, **settings: Any) -> None:
    """Write what a node needs to join. Dask reads the address from the same file."""
    record = {"address": address, "versions": _versions(), **settings}
    write_text(folder / SCHEDULER_FILE, json.dumps(record))


def read_invitation(folder: Path) -> dict[str, Any]:
    if not (folder / SCHEDULER_FILE).exists():
        raise UhiscaleError(
            f"{folder} is not there. Either the run has ended, or this node does not share "
            "the output folder's file system."
        )
    record = json.loads((folder / SCHEDULER_FILE).read_bytes())
    for name, own in _versions().items():
        if own != record["versions"][name]:
            raise UhiscaleError(
                f"This node has {name} {own} and the driver has {record['versions'][name]}. "
                "Set python, modules or prologue in the site profile so that they agree."
            )
    return record


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("distributed", "numpy", "scikit-learn")}
    python = ".".join(platform.python_version_tuple()[:2])
    return {"Python": python, "uhiscale": __version__, **libraries}
