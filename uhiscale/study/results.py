"""Where a step at work puts what it makes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.store import write_store
from uhiscale.raster.tasks import map_tasks
from uhiscale.raster.windows import TILE
from uhiscale.report.findings import Findings, MapFigure, TableFigure
from uhiscale.report.maps import draw_map
from uhiscale.report.tables import write_csv


def store_path(folder: Path, step: str) -> Path:
    return folder / step / f"{step}.zarr"


class Results:
    """A folder laid out like the output folder, whose files move there once the step is done.

    What an interrupted run left in it was made from the same settings and inputs.
    """

    def __init__(self, name: str, folder: Path, scratch: Path) -> None:
        self.name, self.folder, self.scratch = name, folder, scratch
        self.findings = Findings()

    def path(self, file: str) -> Path:
        return self.folder / self.name / file

    def store(self, layer: Layer, label: str = "compute", tile: int = TILE) -> Layer:
        return write_store(layer, store_path(self.folder, self.name), label, tile)

    def maps(self, layers: Mapping[str, Layer], titles: Sequence[str] = ()) -> None:
        """Write GeoTIFFs and their pictures. The one named "" is the step's main map."""
        files = [f"{self.name}/{name}.tif" if name else f"{self.name}.tif" for name in layers]
        titles = titles or [layer.bands[0].name for layer in layers.values()]
        for layer, file in zip(layers.values(), files, strict=True):
            if not (self.folder / file).exists():
                write_geotiff(layer, self.folder / file, f"write {Path(file).name}")
        items = list(zip((layer.bands[0] for layer in layers.values()), titles, files, strict=True))
        self.findings.maps += map_tasks("", _draw, self.folder, items)

    def table(self, name: str, title: str, columns: dict[str, list[Any]], **look: Any) -> None:
        write_csv(columns, self.path(f"{name}.csv"))
        file = f"{self.name}/{name}.csv"
        self.findings.tables.append(TableFigure(title=title, columns=columns, file=file, **look))


def _draw(folder: Path, item: tuple[Band, str, str]) -> MapFigure:
    return draw_map(folder / item[2], *item)
