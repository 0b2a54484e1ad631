"""Arrays that one round of tasks leaves for the next."""

import shutil
import tempfile
import weakref
from pathlib import Path

import numpy as np

from uhiscale.atomic import replacing
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import each_result
from uhiscale.raster.windows import Window


class Shelf:
    """Named arrays in a folder that all workers see, or else in this process's memory.

    An array appears whole or not at all and never changes, so a task may run twice, and work on
    a folder resumes where it stopped.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.arrays: dict[str, np.ndarray] = {}
        self.parts: dict[str, Shelf] = {}
        self.whole: Shelf | None = None

    @classmethod
    def temporary(cls) -> "Shelf":
        """In a folder that lasts as long as the shelf or any part of it."""
        folder = tempfile.mkdtemp(prefix="uhiscale-")
        shelf = cls(Path(folder))
        weakref.finalize(shelf, shutil.rmtree, folder, ignore_errors=True)
        return shelf

    def __truediv__(self, name: str) -> "Shelf":
        if self.folder is None:
            return self.parts.setdefault(name, Shelf())
        part = Shelf(self.folder / name)
        part.whole = self
        return part

    def __contains__(self, name: str) -> bool:
        if self.folder is None:
            return name in self.arrays
        path = self.folder / f"{name}.npy"
        return path.exists() and path.stat().st_size > 0

    def __getitem__(self, name: str) -> np.ndarray:
        if self.folder is None:
            return self.arrays[name]
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    def __setitem__(self, name: str, array: np.ndarray) -> None:
        if self.folder is None:
            self.arrays[name] = array.view()
            self.arrays[name].flags.writeable = False
        else:
            with replacing(self.folder / f"{name}.npy") as draft, draft.open("wb") as file:
                np.save(file, array)

    def clear(self) -> None:
        self.arrays.clear()
        self.parts.clear()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


def place_name(window: Window) -> str:
    return "-".join(map(str, window))


class Kept(Blockwise):
    """A layer that is dear to compute and read many times. Making one computes what is lacking."""

    def __init__(self, source: Layer, shelf: Shelf, label: str) -> None:
        super().__init__(source.grid, source.bands)
        self.shelf = shelf
        blocks = list(self.extent.tiles(self.side))
        lacking = [block for block in blocks if place_name(block) not in shelf]
        for _ in each_result(label, _keep, (source, shelf), lacking, len(blocks) - len(lacking)):
            pass

    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        out[...] = self.shelf[place_name(block)][:, *part]


def _keep(job: tuple[Layer, Shelf], block: Window) -> None:
    job[1][place_name(block)] = job[0].read(block)
