import zipfile
from collections import Counter

import numpy as np
import pytest
import shapely

import uhiscale
from tests.support import NORTH, WEST, grid, tif, vector
from uhiscale.lcz.legend import SYMBOLS, parse_lcz
from uhiscale.sources.training import read_training

GRID = grid(300, 300, west=WEST - 3000, north=NORTH + 3000)
SQUARES = [shapely.box(WEST + 99 * n, NORTH, WEST + 99 * n + 60, NORTH + 60) for n in range(3)]


def polygon(height=""):
    ring = ((-99, 30.37), (-98.999, 30.37), (-98.999, 30.371), (-99, 30.37))
    text = " ".join(f"{x},{y}{height}" for x, y in ring)
    return (
        f"<Polygon><outerBoundaryIs><LinearRing><coordinates>\n{text}\n"
        "</coordinates></LinearRing></outerBoundaryIs></Polygon>"
    )


def folder(name, *content):
    return f"<Folder><name>{name}</name>{''.join(content)}</Folder>"


def placemark(geometry, name=""):
    return f"<Placemark><name>{name}</name>{geometry}</Placemark>"


def kml(path, *content):
    text = (
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(content)}</Document></kml>'
    )
    if path.suffix == ".kmz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("doc.kml", text)
    else:
        path.write_text(text)
    return path


def labels(path, **settings):
    return read_training(path, GRID, parse_lcz, **settings).labels.tolist()


@pytest.mark.parametrize("suffix", [".kml", ".kmz"])
def test_a_wudapt_file_gives_every_folder_and_lists_what_it_skips(tmp_path, suffix):
    line = "<LineString><coordinates>-99,30.37 -98.99,30.38</coordinates></LineString>"
    content = (
        placemark(polygon()),
        folder("a", placemark(polygon(",0"))),
        placemark(f"<MultiGeometry>{polygon()}{line}</MultiGeometry>"),
    )
    classes = [folder(symbol, *content) for symbol in SYMBOLS.values()]
    others = (placemark(polygon(), "ROI"), folder("W", *content), folder("2", placemark(line)))
    path = kml(tmp_path / f"a{suffix}", folder("Austin", *classes, *others[::2]))
    areas = read_training(path, GRID, parse_lcz)
    assert Counter(areas.labels.tolist()) == dict.fromkeys(range(1, 18), 3)
    [warning] = areas.warnings
    assert "lines, points or empty shapes: 1; polygons with no class: 1." in warning
    assert labels(kml(tmp_path / "w.kml", classes[0], others[1])) == [1, 1, 1]


def test_a_kml_with_no_class_folders_goes_by_its_placemarks(tmp_path):
    path = kml(tmp_path / "a.kml", placemark(polygon(), "LCZ1a"), placemark(polygon(), "lcz G"))
    assert labels(path) == [1, 17]


def test_melbourne(data):
    on = grid(1500, 1500, 100, 250_000, 5_880_000, "EPSG:32755")
    for path in (data / "lcz").glob("*.km?"):
        found = read_training(path, on, parse_lcz).labels
        assert (len(found), len(set(found))) == (101, 9), path


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".parquet"])
@pytest.mark.parametrize("codes", [[6, 11, 17], [6.0, 101.0, 107.0], ["6", " a", "LCZ G"]])
def test_every_format_and_coding(tmp_path, suffix, codes):
    path = vector(tmp_path / f"a{suffix}", SQUARES, to_crs="EPSG:4326", id=[1, 2, 3], LCZ=codes)
    assert labels(path) == labels(path, class_field="lcz") == [6, 11, 17]


def test_doubtful_classes_are_never_guessed(tmp_path):
    for columns, message in (
        ({"lcz": [1, 2, 3], "class": [4, 5, 6]}, "Several attributes"),
        ({"LCZ_type": [6, 14, 17], "class": [1, 2, 2]}, "Several attributes"),
        ({"id": [1, 2, 3]}, "No attribute"),
        ({"lcz": [1, 42, 3]}, "Feature 2 .* '42', which is no class"),
    ):
        with pytest.raises(ValueError, match=message):
            labels(vector(tmp_path / "a.geojson", SQUARES, **columns))


def test_a_label_raster_gives_whole_patches_across_tiles(tmp_path):
    values = np.zeros((4, 1100), np.uint8)
    values[0, 1000:1050], values[2, :3], values[2, 5:9] = 6, 104, 104
    areas = read_training(tif(tmp_path / "a.tif", values), grid(4, 1100), parse_lcz)
    found = sorted(zip(areas.labels, shapely.area(areas.polygons).round(6), strict=True))
    assert found == [(6, 50), (14, 3), (14, 4)]
    values[3, :7] = 255
    with pytest.raises(ValueError, match="code 255 in 7 cells"):
        read_training(tif(tmp_path / "b.tif", values), grid(4, 1100), parse_lcz)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.kmz", "not an archive"),
        ("a.kml", "<kml><Document>"),
        ("a.kml", "<kml>" + "<Folder>" * 5000 + "</Folder>" * 5000 + "</kml>"),
    ],
    ids=["archive", "cut", "deep"],
)
def test_a_bad_file_gives_one_line(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(uhiscale.UhiscaleError, match=rf"^.*{name} cannot be read as KML.*$"):
        labels(tmp_path / name)


def test_labels():
    known = ["10", "06", "2.0", "106", "b", "LCZ_D", "lcz10b", "6 - Open low-rise", "Water"]
    assert list(map(parse_lcz, known)) == [10, 6, 2, 16, 12, 14, 10, 6, 17]
    unknown = ["city", "3 new areas", "2.5", "LCZ 2.5", "2019", "LCZ areas", "5 water", ""]
    unknown += ["LCZ 1-10 (built)", "LCZ A-G", "LCZ 2/3", "LCZ_2_3", "LCZ D water"]
    assert set(map(parse_lcz, unknown)) == {None}


def test_folders_that_group_contradict_or_name_nothing(tmp_path):
    one = placemark(polygon())
    built = folder("LCZ 1-10 (built)", folder("2 compact mid", one), folder("LCZ 6", one))
    areas = read_training(kml(tmp_path / "a.kml", built, folder("G sea", one)), GRID, parse_lcz)
    assert areas.labels.tolist() == [2, 6]
    assert "'G sea' names no class" in areas.warnings[1]
    with pytest.raises(ValueError, match="'6' lies inside the folder '1'"):
        labels(kml(tmp_path / "b.kml", folder("1", folder("6", one))))


def test_dissolved_classes_are_split_and_points_refused(tmp_path):
    assert labels(vector(tmp_path / "a.gpkg", [shapely.MultiPolygon(SQUARES)], lcz=[6])) == [6] * 3
    with pytest.raises(ValueError, match="holds no polygons"):
        labels(vector(tmp_path / "b.gpkg", shapely.centroid(SQUARES), lcz=[1, 2, 3]))
