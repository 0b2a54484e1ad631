"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, meaning: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=meaning, show_default=False)


Text = str | None
Study = Annotated[Path, Argument(help="The study file.", show_default=False)]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for results.")]
StudyOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="DIR", help="The folder for results, if not the study's own."),
]
Workers = Annotated[
    int | None, Option(min=1, max=4096, metavar="N", help="By default, one for each core allowed.")
]
Crs = Annotated[str | None, Option(help="The CRS of any file that has none, as EPSG:32614.")]
Site = Annotated[Path | None, Option(metavar="FILE", help="A SLURM site profile.")]
Dashboard = Annotated[bool, Option("--dashboard", help="Serve Dask's dashboard on loopback.")]
Interface = Annotated[Text, option("NAME", "The network between a job's nodes, as ib0.")]
Outline = Annotated[Path | None, option("FILE", "Map only the area inside these polygons.")]
Nodata = Annotated[float | None, option("VALUE", "A fill value that the cover does not declare.")]
Product = Annotated[Text, option("NAME", "A known cover: nlcd-landcover.")]
Units = Annotated[Text, option("NAME", "celsius, kelvin, fahrenheit or usgs-counts.")]
ZoneField = Annotated[Text, option("NAME", "The attribute that names the zones.")]
ZoneLayer = Annotated[Text, option("NAME", "The layer of the zones in their file.")]
ClassName = Annotated[list[str] | None, option("CODE=NAME", "Of each class, as 1=built.")]
