import re

import numpy as np
import pytest

import uhiscale
from tests.support import grid, lcz_steps, read, study, tif
from uhiscale.lcz.legend import LEGEND
from uhiscale.raster.layer import Band, Category
from uhiscale.raster.legends import class_matrix
from uhiscale.report.findings import Findings, TableFigure
from uhiscale.report.maps import draw_map
from uhiscale.report.page import Section, render_report

HOSTILE = "</script><script>document.title='run'</script>"


@pytest.fixture(scope="module")
def report(town, tmp_path_factory, client):
    steps = lcz_steps(town)
    steps["coarse"] = {"do": "metrics", "cover": "lcz", "grid": "1km", "metrics": "SHDI"}
    path = study(tmp_path_factory.mktemp("report"), steps, title=f"</title>{HOSTILE}")
    return uhiscale.run(path, client=client) / "report.html"


@pytest.fixture
def page(browser_page, report):
    browser_page.goto(report.as_uri())
    browser_page.locator("#stage").scroll_into_view_if_needed()
    return browser_page


def point_at(page, row, column):
    """Move the pointer to a cell of the first layer as it is now drawn, and read its value."""
    box = page.locator(".pane canvas").first.bounding_box()
    x, y = (
        box["x"] + box["width"] * (column + 0.5) / 208,
        box["y"] + box["height"] * (row + 0.5) / 208,
    )
    page.mouse.move(x, y)
    return page.inner_text("#value"), x, y


def test_it_stands_alone_leads_with_findings_and_links_only_to_what_exists(report):
    text = report.read_text()
    links = re.findall(r'(?:href|src)="(?!data:|#)([^"]+)"', text)
    assert {"lcz.tif", "lcz/confusion.csv"} <= set(links)
    assert all((report.parent / link).exists() for link in links)
    parts = (
        "overall accuracy is",
        'id="stage"',
        'id="step-lcz"',
        "Stewart and Oke",
        "Largest worker",
    )
    assert sorted(parts, key=text.index) == list(parts)
    assert not re.search(r">\s*nan\s*<", text)
    assert str(report.parents[2]) not in text


def test_a_browser_shows_every_picture_and_runs_no_text_of_the_users(page):
    assert HOSTILE in page.title()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.emulate_media(media="print")
    assert page.is_hidden("#stage")
    assert page.is_visible("#step-lcz img.layer >> nth=0")


def test_the_viewer_reads_the_cell_under_the_pointer_after_zooming_and_panning(page, report):
    classes, confidence = (read(report.parent / name) for name in ("lcz.tif", "lcz/confidence.tif"))
    page.select_option("#second", index=2)
    _, x, y = point_at(page, 100, 100)
    before = page.locator(".pane canvas").first.bounding_box()
    page.click("#in")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y - 20)
    page.mouse.up()
    after = page.locator(".pane canvas").first.bounding_box()
    assert after["width"] == pytest.approx(2 * before["width"], abs=1)
    assert after["x"] == pytest.approx(before["x"] - before["width"] / 2 + 40, abs=2)
    for row, column in ((100, 100), (80, 120), (125, 75)):
        name, share = point_at(page, row, column)[0].split(" | ")
        assert name == LEGEND[classes[row, column] - 1].name
        assert int(re.search(r"\d+", share)[0]) == confidence[row, column] or share[0] in "≤≥"


def test_a_coarser_layer_is_swiped_over_the_same_ground(page):
    page.select_option("#second", index=3)
    page.fill("#swipe", "30")
    fine, coarse = (own.bounding_box() for own in page.locator(".pane canvas").all())
    assert coarse["x"] == pytest.approx(fine["x"], abs=1)
    assert coarse["width"] / fine["width"] == pytest.approx(7000 / 6240, abs=0.01)
    assert "30%" in page.locator(".pane").last.get_attribute("style")
    assert page.locator("#legends .legend").count() == 2


def test_many_noisy_maps_stay_under_20_mb(tmp_path):
    noise = np.random.default_rng(0).random((1300, 1300), np.float32)
    figure = draw_map(tif(tmp_path / "a.tif", noise), Band("a"), "Noise", "a.tif", 0)
    assert len({colour for _, colour in figure.key}) == 255
    section = Section("a", "raster", Findings(maps=[figure] * 14), "", {}, ())
    assert 10e6 < len(render_report("", grid(1300, 1300), [section])) < 20e6


def test_tables_keep_codes_small_numbers_and_namesakes():
    legend = [Category(1, "zone_k"), Category(2, "zone_k"), Category(3, "class_m")]
    matrix = class_matrix("from", legend, np.arange(9).reshape(3, 3))
    tables = [
        TableFigure.of("", {"zone": [78701], "people": [78701], "share": [0.0004]}),
        TableFigure.of("", matrix, style="matrix"),
    ]
    section = Section("a", "raster", Findings(tables=tables), "", {}, ())
    cells = set(re.findall(r">([^<>]+)</t[dh]>", render_report("", grid(9, 9), [section])))
    assert cells >= {"78701", "78,701", "4.0e-04", "zone_k (1)", "zone_k (2)", "class_m"}
    assert "Class, m" not in cells
