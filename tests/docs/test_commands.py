"""The docs' commands, on the synthetic city under the names that the docs give its files.

The tutorial, `fetch` and the commands for SLURM are run where those are tested.
"""

import shutil
import zipfile

import geopandas
import pytest

from tests.support import cli, documented_commands, needs_slurm

LOCAL = [own for own in documented_commands() if "fetch" not in own[1] and not needs_slurm(own[1])]


@pytest.fixture(scope="module")
def files(town, tmp_path_factory):
    folder = shutil.copytree(town, tmp_path_factory.mktemp("docs") / "files")
    (folder / "city").symlink_to(town)
    (folder / "scenes-1995").symlink_to(town / "scenes")
    shutil.copy(town / "cover_2019.tif", folder / "cover.tif")
    shutil.copy(town / "trees.tif", folder / "people.tif")
    geopandas.read_file(town / "catchments.geojson").to_file(folder / "districts.gpkg")
    with zipfile.ZipFile(folder / "areas.kmz", "w") as archive:
        archive.write(town / "training.kml", "doc.kml")
    # The city has no summer scene, so April's stands in for one.
    [april] = folder.glob("scenes/*_20190426_*/*MTL.txt")
    april.write_text(april.read_text().replace("2019-04-26", "2019-07-26"))
    (folder / "weather.csv").write_text("date,temperature,humidity\n2019-07-26,29,45\n")
    return folder


@pytest.mark.parametrize("page", dict(LOCAL))
def test_a_pages_commands_run_in_turn(page, files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "files", symlinks=True)
    if page == "lcz.md":
        cli("lcz", "scenes", "height.tif", "--training", "areas.kmz", "-o", "out", cwd=folder)
    for arguments in (arguments for own, arguments in LOCAL if own == page):
        said = cli(*arguments, cwd=folder)
        if "-o" in arguments:
            assert f"{arguments[arguments.index('-o') + 1]}/report.html" in said
