"""The one command that uses the network. Compute nodes are often offline."""

from pathlib import Path
from typing import Annotated

from typer import Option

from uhiscale.cli.options import Crs, Output


def fetch(
    output: Output,
    start: Annotated[str, Option(metavar="DATE", help="The first day, or a year.")],
    end: Annotated[str | None, Option(metavar="DATE", help="The last; by default today.")] = None,
    bounds: Annotated[str | None, Option(metavar="W,S,E,N", help="The area, in degrees.")] = None,
    outline: Annotated[Path | None, Option(metavar="FILE", help="The area, as polygons.")] = None,
    months: Annotated[str, Option(metavar="6,7,8", help="Only these months.")] = "",
    clouds: Annotated[
        float, Option(min=0, max=100, metavar="PERCENT", help="The most in a whole scene.")
    ] = 20,
    bands: Annotated[
        str, Option(metavar="red,nir", help="By default, all that lcz and lst use.")
    ] = "",
    satellites: Annotated[str, Option(metavar="8,9", help="Only these Landsats.")] = "",
    api: Annotated[
        str | None, Option(metavar="URL", help="A STAC API, if not the Planetary Computer.")
    ] = None,
    collection: Annotated[str, Option(metavar="NAME", help="In that API.")] = "landsat-c2-l2",
    token_url: Annotated[
        str | None, Option(metavar="URL", help="Gives that API's signatures.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the scenes, and fetch none.")] = False,
    crs: Crs = None,
) -> None:
    """Fetch Landsat Level-2 scenes, cut to an area. Run it again to resume."""
    from uhiscale.api import fetching

    products = fetching.fetch(
        output,
        start=start,
        end=end,
        bounds=bounds,
        outline=outline,
        months=months,
        clouds=clouds,
        bands=bands,
        satellites=satellites,
        api=api,
        collection=collection,
        token_url=token_url,
        crs=crs,
        dry_run=dry_run,
        say=print,
    )
    if products:
        print(f"Scenes of this query in {output}: {len(products)}")
