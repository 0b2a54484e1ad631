"""Where a step at work puts what it makes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.store import write_store
from uhiscale.raster.tasks import map_tasks
from uhiscale.report.charts import Chart, draw_chart
from uhiscale.report.findings import ChartFigure, Findings, MapFigure, TableFigure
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

    def store(self, layer: Layer, label: str = "compute") -> Layer:
        return write_store(layer, store_path(self.folder, self.name), label)

    def maps(self, layers: Mapping[str, Layer], titles: Sequence[str] = ()) -> None:
        """Write GeoTIFFs, and pictures of their first bands. The one named "" is the main map.

        Those beyond the last title get no picture.
        """
        titles = titles or [layer.bands[0].name for layer in layers.values()]
        files = [self._geotiff(name, layer) for name, layer in layers.items()]
        shown = zip(layers.values(), titles, files, strict=False)
        pictures = [(layer.bands[0], title, file, 0, ()) for layer, title, file in shown]
        self.findings.maps += map_tasks("", _draw, self.folder, pictures)

    def titled_maps(self, maps: Mapping[str, tuple[Layer, str]]) -> None:
        self.maps({name: own for name, (own, _) in maps.items()}, [own for _, own in maps.values()])

    def map_of_bands(
        self, layer: Layer, titles: Mapping[int, str], *, on_one_scale: bool = False
    ) -> None:
        """Write the main map, and pictures of the bands that have titles."""
        file = self._geotiff("", layer)
        alike = list(titles) if on_one_scale else []
        pictures = [(layer.bands[n], title, file, n, alike) for n, title in titles.items()]
        self.findings.maps += map_tasks("", _draw, self.folder, pictures)

    def charts(self, *charts: Chart) -> None:
        self.findings.charts += map_tasks("", _draw_chart, None, charts)

    def table(self, name: str, title: str, columns: Mapping[str, Any], **look: Any) -> None:
        write_csv([columns], self.path(f"{name}.csv"))
        self.findings.tables.append(
            TableFigure.of(title, columns, file=f"{self.name}/{name}.csv", **look)
        )

    def _geotiff(self, name: str, layer: Layer) -> str:
        file = f"{self.name}/{name}.tif" if name else f"{self.name}.tif"
        if not (self.folder / file).exists():
            write_geotiff(layer, self.folder / file, f"write {Path(file).name}")
        return file


def _draw(folder: Path, picture: tuple[Band, str, str, int, Sequence[int]]) -> MapFigure:
    return draw_map(folder / picture[2], *picture)


def _draw_chart(_: None, chart: Chart) -> ChartFigure:
    return draw_chart(chart)
