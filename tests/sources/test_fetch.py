import logging
import threading
from collections import Counter
from datetime import timedelta

import pytest
import shapely
import xarray as xr

import uhiscale
from tests.sources.stac_server import Catalogue
from tests.support import cli, documented_commands, vector

BOUNDS = (-75.3, 1.3, -74.9, 1.7)


@pytest.fixture
def server(data, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    product = next((data / "landsat").glob("LC08_L2SP_008059*"))
    with Catalogue(product, {"20190615": 5, "20190717": 60, "20191201": 10}) as own:
        threading.Thread(target=own.serve_forever, args=(0.01,)).start()
        yield own
        own.shutdown()


def fetch(server, folder, **settings):
    usual = {"start": "2019", "end": "2019", "bounds": BOUNDS, "bands": ["red", "thermal"]}
    return uhiscale.fetch(
        folder, api=server.url, token_url=f"{server.url}/token", **usual | settings
    )


def assert_as_the_original(server, product):
    cut = uhiscale.open_landsat(product, mask=[]).isel(time=0, drop=True)
    whole = uhiscale.open_landsat(server.product, cut, bands=["red", "thermal"], mask=[])
    assert 95 < cut.sizes["x"] < 110
    xr.testing.assert_equal(cut, whole.isel(time=0, drop=True))


def test_the_command_pages_filters_and_cuts_what_lst_then_reads(server, tmp_path):
    outline = vector(tmp_path / "city.gpkg", [shapely.box(*BOUNDS)], "EPSG:4326", "EPSG:32618")
    options = "--api", server.url, "--token-url", f"{server.url}/token", "-o", tmp_path / "scenes"
    said = cli("fetch", "--outline", outline, "--start", 2019, "--months", "jun, 7", *options)
    [product] = (tmp_path / "scenes").glob("L*")
    assert "20190615" in product.name
    assert len(list(product.iterdir())) == 11
    assert uhiscale.open_temperature(tmp_path / "scenes").notnull().any()
    assert "SECRET" not in said + (tmp_path / "scenes/fetch.json").read_text()


@pytest.mark.parametrize("arguments", [own for _, own in documented_commands() if "fetch" in own])
def test_the_commands_in_the_docs(server, tmp_path, arguments):
    vector(tmp_path / "city.gpkg", [shapely.box(*BOUNDS)], "EPSG:4326")
    where_the_product_is = "--bounds=" + ",".join(map(str, BOUNDS))
    arguments = [where_the_product_is if "--bounds" in own else own for own in arguments]
    cli(*arguments, "--api", server.url, "--token-url", f"{server.url}/token", cwd=tmp_path)
    assert len(list(tmp_path.glob("scenes/L*_20190615_*"))) == 1


@pytest.mark.parametrize("fault", [429, 503, "cut"])
def test_busy_services_and_broken_transfers_are_tried_again(server, tmp_path, fault):
    seen = Counter()

    def first_of_each(name, headers):
        seen[key := (name, headers.get("Range"))] += 1
        is_target = "B4" in name or "MTL" in name or (fault != "cut" and "LC08" not in name)
        return fault if seen[key] == 1 and is_target else None

    server.trouble = first_of_each
    assert_as_the_original(server, *fetch(server, tmp_path, months=12))


def test_a_signature_is_shared_and_renewed_when_refused_or_nearly_out_of_date(server, tmp_path):
    fetch(server, tmp_path / "a")
    assert server.tokens == 1

    def expire_midway(name, headers):
        if "B4" in name and headers.get("Range") != "bytes=0-0":
            server.valid.discard("SECRET2")

    server.trouble = expire_midway
    assert_as_the_original(server, *fetch(server, tmp_path / "b", months=12))
    assert server.tokens == 3
    server.lifetime = timedelta(seconds=30)
    fetch(server, tmp_path / "c", months=12)
    assert server.tokens == 3 + 4


def test_a_failure_shows_no_token_and_no_half_product_and_a_rerun_resumes(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    server.trouble = lambda name, _: "cut" if "20191201" in name and "B4" in name else None
    with pytest.raises(ValueError, match=r"1 of 2 products .*SR_B4.TIF failed 4 times") as failure:
        fetch(server, tmp_path)
    assert "SR_B4" in caplog.text
    assert "SECRET" not in caplog.text + str(failure.getrepr(style="short"))
    assert uhiscale.open_landsat(tmp_path).sizes["time"] == 1

    server.trouble, server.asked = lambda *_: None, []
    assert_as_the_original(server, fetch(server, tmp_path)[1])
    assert {name[-9:] for name in server.asked if "LC08" in name} == {"SR_B4.TIF"}
    with pytest.raises(ValueError, match="another area"):
        fetch(server, tmp_path, bounds=(-75.3, 1.3, -75, 1.7))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "2020", "end": "2021"}, "has no Level-2 scene"),
        ({"months": 7}, "clearest of 1 has 60 %"),
        ({"satellites": "5"}, "None of the 3 scenes"),
        ({"bounds": "1.3, -75.3, 1.7"}, "not west, south, east, north"),
        ({"bounds": (-100, 0, 0, 9)}, "more than 20°"),
        ({"start": "03/04/2019"}, "day or the month first"),
    ],
)
def test_a_query_that_finds_nothing_says_why(server, tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        fetch(server, tmp_path / "scenes", **settings)
    assert not (tmp_path / "scenes").exists()


def test_an_address_that_is_no_catalogue_is_named(server, tmp_path):
    with pytest.raises(ValueError, match="/other could not be searched"):
        uhiscale.fetch(tmp_path, start="2019", bounds=BOUNDS, api=f"{server.url}/other")


def test_products_that_no_step_could_use_are_left_out(server, tmp_path):
    server.clouds_by_day |= {"20190802": -1, "20190818": None, "20190903": 0}
    server.withheld, said = ["20190615_.*ST_B10", "20190903_.*MTL"], []
    [product] = fetch(server, tmp_path, say=said.append)
    assert_as_the_original(server, product)
    assert [own.partition(" lists no ")[2] for own in said[:2]] == [
        "surface temperature",
        "MTL.txt",
    ]
    fetch(server, tmp_path, months=6, bands="red", say=said.append)
    assert "also find 1 products of another query" in said[-1]


def test_an_area_that_no_scene_reaches_fails_and_leaves_the_folder_free(server, tmp_path):
    with pytest.raises(ValueError, match="has a cell in the area"):
        fetch(server, tmp_path, bounds=(-75.3, 8.3, -74.9, 8.7))
    assert [own.name for own in tmp_path.iterdir()] == ["fetch.json"]
    assert_as_the_original(server, *fetch(server, tmp_path, months=12))


def test_a_malformed_header_puts_no_token_in_a_log(server, tmp_path, caplog):
    server.extra_headers = {"not a name": "x"}
    fetch(server, tmp_path, months=12)
    assert "Failed to parse headers" in caplog.text
    assert "SECRET" not in caplog.text
