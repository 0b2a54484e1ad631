"""Names from users' files stay text in every page and table of a study."""

import csv

import shapely

import uhiscale
from tests.support import NORTH, WEST, study, tif, vector
from tests.transect.rides import ride, saved
from uhiscale.report.tables import write_csv

FORMULA, MARKUP = "=1+1", "<img src=x id=theirs>"


def cells_of(path):
    with path.open(newline="") as file:
        return [cell for row in csv.reader(file) for cell in row]


def test_no_heading_or_value_starts_a_formula(tmp_path):
    names = ["=a", "+a", "-a", "@a", "\t=a", "a\r=a"]
    write_csv([dict.fromkeys(names, names)], tmp_path / "a.csv")
    assert set(cells_of(tmp_path / "a.csv")) == {"'=a", "'+a", "'-a", "'@a", "'\t=a", "a\r=a"}


def test_classes_zones_runs_files_and_titles(tmp_path, client):
    name = FORMULA + MARKUP
    boxes = [shapely.box(WEST + own, NORTH - 900, WEST + own + 480, NORTH) for own in (0, 480)]
    areas = str(vector(tmp_path / "areas.gpkg", boxes, name=[name, "lawn"]))
    tif(tmp_path / f"{name}.tif", [[20.5 + column / 4 for column in range(32)]] * 30)
    track = saved(ride(temp=20, **{f"noise ({MARKUP})": 1.5}), tmp_path / f"{name}.csv")
    steps = {
        "heat": {"do": "raster", "path": f"{name}.tif"},
        "cover": {"do": "polygons", "path": areas, "field": "name", "save": True},
        "lst": {"do": "lst", "scenes": "heat"},
        "island": {"do": "heat-island", "temperature": "lst", "zones": areas},
        "pattern": {"do": "metrics", "cover": "cover", "zones": areas, "metrics": "PLAND"},
        "ride": {"do": "transect", "tracks": str(track), "cover": "cover", "nodes": 2},
    }
    output = uhiscale.run(study(tmp_path, steps, title=name), client=client)
    for page in ("report.html", "ride/explorer.html"):
        text = (output / page).read_text()
        assert "id=theirs" in text
        assert "<img src=x" not in text
    tables = {str(own.relative_to(output)): cells_of(own) for own in output.glob("*/*.csv")}
    for own in ("lst/scenes", "island/districts", "pattern/class", "ride/points", "ride/runs"):
        assert f"'{name}" in tables[f"{own}.csv"]
    assert not [cell for cells in tables.values() for cell in cells if cell.startswith("=")]
