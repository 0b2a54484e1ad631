"""Input beyond the stated limits is refused at once, and archives write nothing."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest
import shapely

import uhiscale
from tests.support import NORTH, WEST, array, grid, vector
from tests.thermal.products import product
from uhiscale import UhiscaleError
from uhiscale.lcz.legend import parse_lcz
from uhiscale.learn import model_file
from uhiscale.sources import kml, proximity, tables, training, vectors
from uhiscale.sources.landsat import products
from uhiscale.sources.zones import open_zones

SQUARES = shapely.box(WEST + np.arange(3) * 30, NORTH - 30, WEST + np.arange(1, 4) * 30, NORTH)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def tarred(path, members):
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.fixture
def scene(tmp_path):
    folder = product(tmp_path / "scene", level=2, ST_B10=44_000)
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(("pack", "name"), [(zipped, "a.zip"), (tarred, "a.tar")])
def test_an_archive_writes_nothing_wherever_its_members_point(tmp_path, scene, pack, name):
    (tmp_path / "in").mkdir()
    strays = dict.fromkeys(["../up.txt", f"{tmp_path}/absolute.txt", "a/../../up.TIF"], b"x")
    archive, before = pack(tmp_path / "in" / name, scene | strays), set(tmp_path.rglob("*"))
    assert uhiscale.open_landsat(archive).thermal.count() == 1
    assert set(tmp_path.rglob("*")) == before


def test_a_kmz_writes_nothing_wherever_its_members_point(tmp_path):
    (tmp_path / "in").mkdir()
    archive = zipped(tmp_path / "in/a.kmz", {"../doc.kml": "<kml><Placemark/></kml>"})
    assert len(kml.read_placemarks(archive)) == 1
    assert set(tmp_path.rglob("*")) == {archive, archive.parent}


def test_a_zip_from_windows_may_have_backslashes(tmp_path, scene):
    archive = zipped(tmp_path / "a.zip", {f"scene\\{name}": own for name, own in scene.items()})
    assert uhiscale.open_landsat(archive).thermal.values.item() == pytest.approx(26.24, abs=0.01)


@pytest.mark.parametrize("read", [uhiscale.open_landsat, kml.read_placemarks])
def test_a_zip_with_a_password_is_named(tmp_path, read):
    path = tmp_path / ("a.kmz" if read is kml.read_placemarks else "a.zip")
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("doc.kml", "a_MTL.txt"):
            archive.writestr(name, "x")
            archive.getinfo(name).flag_bits |= 1
    with pytest.raises(UhiscaleError, match=rf"{path.name} .*password"):
        read(path)


def test_an_archive_is_refused_by_its_headers(tmp_path):
    entry = tarfile.TarInfo("a_B4.TIF")
    entry.size = products.LARGEST_UNPACKED + 1
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(entry.tobuf()))
    with pytest.raises(UhiscaleError, match=r"a\.tar\.gz holds more than 256 GiB"):
        uhiscale.open_landsat(tmp_path / "a.tar.gz")
    many = zipped(tmp_path / "a.zip", dict.fromkeys(map(str, range(10_001)), b""))
    with pytest.raises(UhiscaleError, match="more than 10,000 files"):
        uhiscale.open_landsat(many)


@pytest.mark.parametrize(
    ("module", "limit", "name", "read"),
    [
        (products, "LARGEST_MTLS", "a.zip", uhiscale.open_landsat),
        (kml, "LARGEST_KML", "a.kmz", kml.read_placemarks),
        (model_file, "LARGEST_MODEL", "a.npz", uhiscale.load_model),
    ],
)
def test_what_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, module, limit, name, read):
    monkeypatch.setattr(module, limit, 5000)
    with pytest.raises(UhiscaleError, match=rf"{name} .*more than"):
        read(zipped(tmp_path / name, dict.fromkeys(["a_MTL.txt", "doc.kml"], " " * 5001)))


def test_a_table_has_only_so_many_rows_and_cells():
    with pytest.raises(UhiscaleError, match="more than 10,000,000 rows"):
        tables.parse_table("day\n" + "1\n" * tables.MOST_ROWS, "a.csv")
    with pytest.raises(UhiscaleError, match="more than 200,000,000 cells"):
        tables.parse_table("day," * 15_000 + "\n1" * 15_000, "a.csv", ["day"])


def test_shapes_have_only_so_many_vertices(tmp_path, monkeypatch):
    path = vector(tmp_path / "a.gpkg", SQUARES)
    monkeypatch.setattr(proximity, "MOST_MEASURED_VERTICES", 14)
    with pytest.raises(UhiscaleError, match="more than 14 vertices"):
        proximity.ShapeDistance(SQUARES, grid(1, 3).crs, grid(1, 3), "The roads")
    monkeypatch.setattr(vectors, "MOST_VERTICES", 12)
    for batch in (1, 3):
        monkeypatch.setattr(vectors, "_BATCH", batch)
        with pytest.raises(UhiscaleError, match=r"a\.gpkg has more than 12 vertices"):
            open_zones(path, grid(1, 3))


def test_a_stray_vertex_does_not_fill_the_memory(tmp_path):
    path = vector(tmp_path / "a.gpkg", [shapely.box(0, 0, 1e15, 1e15)], crs="EPSG:3857")
    with pytest.raises(UhiscaleError, match="vertices to reproject"):
        open_zones(path, grid(1, 3))


def test_too_many_training_areas(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MOST_AREAS", 2)
    path = vector(tmp_path / "a.gpkg", SQUARES, lcz=[1, 2, 3])
    with pytest.raises(UhiscaleError, match="more than 2 training areas"):
        training.read_training(path, grid(1, 3), parse_lcz)


def test_too_many_classes():
    with pytest.raises(UhiscaleError, match=r"more than 1,?000 classes"):
        uhiscale.landscape_metrics(
            array(np.arange(1001).reshape(7, -1)).assign_attrs(kind="classes")
        )
