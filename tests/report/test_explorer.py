import numpy as np
import pandas as pd
import pytest
import shapely

from tests.support import NORTH, WEST, vector
from tests.transect.rides import gpx, ride, saved
from uhiscale.api.transect import analyse_transect

MARKUP = "</script><b id=x>paved"


@pytest.fixture(scope="module")
def cover(tmp_path_factory):
    boxes = [shapely.box(WEST + own, NORTH - 1000, WEST + own + 500, NORTH) for own in (0, 500)]
    return vector(tmp_path_factory.mktemp("cover") / "a.gpkg", boxes, cover=[MARKUP, "lawn"])


def opened(page, result, folder):
    result.write_explorer(folder / "explorer.html")
    page.goto((folder / "explorer.html").as_uri())
    page.wait_for_selector("body[data-ready]")


def test_the_views_follow_the_controls(browser_page, cover, tmp_path):
    page, warmth = browser_page, 24 - np.arange(200) / 50
    runs = [
        ride(south=own, run=name, temp=warmth, surface_temp=2 * warmth)
        for own, name in ((300, "a"), (700, MARKUP))
    ]
    result = analyse_transect(
        saved(pd.concat(runs), tmp_path / "r.csv"), cover, wind_direction=90, nodes=6
    )
    opened(page, result, tmp_path)

    def plotted(plot, part):
        return page.evaluate(f"document.getElementById('{plot}').data{part}")

    def wall():
        return page.evaluate("document.getElementById('wall').toDataURL()")

    page.locator("#slider").fill("90")
    expected = result.points.filter(regex="^cover_[12]$").loc[90]
    assert 0.2 < expected.iloc[0] < 0.8
    assert plotted("pie", "[0].values") == pytest.approx(list(expected), abs=1e-4)
    assert "22.20 °C" in page.inner_text("#ribbons")
    area, here = (page.locator(own).bounding_box() for own in ("#area", "#here"))
    assert area["x"] > here["x"]
    assert area["y"] + area["height"] / 2 == pytest.approx(here["y"] + here["height"] / 2, abs=2)
    page.locator("#slider").fill("190")
    assert page.locator("#here").bounding_box()["x"] > here["x"] + 100
    assert (plotted("pie", "[0].values"), plotted("pie", "[0].labels")) == ([0, 1], [1, 2])

    page.mouse.click(here["x"] + here["width"] / 2, here["y"] + here["height"] / 2)
    page.wait_for_function("() => document.getElementById('slider').value === '90'")
    page.select_option("#sensor", label="surface temperature")
    assert plotted("pie", "[0].values") == [1, 0]
    assert "radius 1.31 m" in page.inner_text("#place")

    before = wall()
    page.select_option("#clusters", "2")
    assert len(set(plotted("nodes", "[0].marker.line.color"))) == 2
    assert plotted("sammon", "[0].marker.color") == result.survey.segments.colours
    assert wall() != before

    before = wall()
    page.locator("#parallel").scroll_into_view_if_needed()
    box = page.locator("#parallel").bounding_box()
    page.mouse.move(box["x"] + 70, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 70, box["y"] + 18 + (box["height"] - 64) / 4)
    page.mouse.up()
    assert int(page.inner_text("#chosen").split()[0]) == pytest.approx(100, abs=6)
    assert wall() != before
    page.click("#clear")
    assert page.inner_text("#chosen") == "400 points"

    page.locator("#map").scroll_into_view_if_needed()
    here, before = page.locator("#here").bounding_box(), wall()
    page.mouse.move(here["x"], here["y"] + 50)
    page.mouse.down()
    page.mouse.move(here["x"] + 80, here["y"] + 50, steps=4)
    page.mouse.up()
    assert page.locator("#here").bounding_box()["x"] == pytest.approx(here["x"] + 80, abs=2)
    assert wall() != before

    page.select_option("#run", "1")
    page.wait_for_function("() => document.getElementById('slider').value === '200'")
    assert MARKUP in page.inner_text("#classes")
    assert MARKUP in page.inner_text("#place")
    assert page.locator("#x").count() == 0


def test_a_route_without_readings_still_shows_its_cover(browser_page, cover, tmp_path):
    with pytest.warns(UserWarning, match="no measurements"):
        result = analyse_transect(gpx(ride(), tmp_path / "a.gpx"), cover)
    opened(browser_page, result, tmp_path)
    browser_page.locator("#slider").fill("100")
    assert browser_page.inner_text("#classes").count("50.0 %") == 2


def test_the_marker_stays_on_the_route_when_the_window_is_resized(browser_page, cover, tmp_path):
    result = analyse_transect(saved(ride(201, temp=20), tmp_path / "a.csv"), cover, nodes=2)
    opened(browser_page, result, tmp_path)
    browser_page.locator("#slider").fill("100")
    browser_page.set_viewport_size({"width": 1000, "height": 1300})
    browser_page.wait_for_function(
        """() => {
            const [map, here] = ["map", "here"].map(id => byId(id).getBoundingClientRect());
            const apart = (low, high) => Math.abs(map[low] + map[high] - here[low] - here[high]);
            return map.height > 700 && apart("top", "bottom") + apart("left", "right") < 20;
        }"""
    )
