import os
import re
import shutil
import subprocess

import pytest

import uhiscale
from tests.support import lcz_steps, study, unavailable

HOSTILE = "<script>document.title='run'</script>"
PROBE = """<script>onload = () => document.body.dataset.seen = [document.title == 'run',
  ...[...document.images].map(image => image.naturalWidth),
  document.documentElement.scrollWidth <= innerWidth].join()</script>"""


@pytest.fixture(scope="module")
def report(town, tmp_path_factory, client):
    path = study(tmp_path_factory.mktemp("report"), lcz_steps(town), title=f"</title>{HOSTILE}")
    return uhiscale.run(path, client=client) / "report.html"


def test_it_stands_alone_and_links_only_to_results_that_exist(report):
    text = report.read_text()
    links = re.findall(r'(?:href|src)="(?!data:)([^"]+)"', text)
    assert {"lcz.tif", "lcz/confusion.csv"} <= set(links)
    assert all((report.parent / link).exists() for link in links)
    assert "LCZ 6 open low-rise" in text
    assert not re.search(r">\s*nan\s*<", text)


def test_a_browser_shows_maps_and_a_chart_and_runs_no_text_of_the_users(report, tmp_path):
    browser = shutil.which("chromium") or unavailable("chromium is not on the PATH")
    page = tmp_path / "probed.html"
    page.write_text(report.read_text() + PROBE)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}", *["no-sandbox"] * (os.geteuid() == 0)]
    dom = subprocess.run(
        [browser, *(f"--{flag}" for flag in flags), page.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    assert 'data-seen="false,208,208,720,true"' in dom
