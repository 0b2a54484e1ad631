"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
