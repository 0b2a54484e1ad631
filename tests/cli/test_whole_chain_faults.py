"""The demo's study, killed, starved of disk and given damaged inputs. A full disk needs root."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from tests.support import cli, command
from uhiscale.study.templates import template

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def chain(folder, city):
    (path := folder / "city.yaml").write_text(template("city").replace("city/", f"{city}/"))
    return path


def made(output):
    """Every map, table and chunk of a store, with nothing left over."""
    files = [*output.glob("*.tif"), *output.glob("[!.]*/**/*")]
    assert not list(output.glob(".uhiscale/work/*/*"))
    return {
        own.relative_to(output): own.suffix in ("", ".tif", ".csv") and own.read_bytes()
        for own in files
        if own.is_file()
    }


def assert_same(found, expected):
    assert [name for name in found | expected if found.get(name) != expected.get(name)] == []


@pytest.fixture(scope="module")
def clean_chain(town, tmp_path_factory):
    """The study, what it makes, and how long that takes once the kernels are compiled."""
    path = chain(folder := tmp_path_factory.mktemp("chain"), town)
    cli("run", path, "-o", folder / "first")
    began = time.monotonic()
    cli("run", path, "-o", folder / "clean")
    return path, made(folder / "clean"), time.monotonic() - began


def test_fifty_kills_at_random_moments(clean_chain, tmp_path):
    (path, expected, seconds), moments, kills = clean_chain, random.Random(0), 0
    while kills < 50:
        output = tmp_path / f"after {kills}"
        while True:
            with subprocess.Popen(
                command("run", path, "-o", output), stderr=subprocess.PIPE, start_new_session=True
            ) as driver:
                try:
                    message = driver.communicate(timeout=moments.uniform(0.1, 0.8) * seconds)[1]
                    break
                except subprocess.TimeoutExpired:
                    os.killpg(driver.pid, signal.SIGKILL)
                    kills += 1
        assert driver.returncode == 0, message.decode()
        assert_same(made(output), expected)


def test_a_disk_that_fills_again_and_again(clean_chain, tmp_path):
    path, expected, _ = clean_chain
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", tmp_path], check=True)
    try:
        for times_full in range(30):
            ended = subprocess.run(
                command("run", path, "-o", tmp_path / "out"), capture_output=True, text=True
            )
            if ended.returncode == 0:
                break
            assert "The disk is full" in ended.stderr.splitlines()[-1], ended.stderr
            assert "Traceback" not in ended.stderr, ended.stderr
            size = f"remount,size={300 * 1.5**times_full:.0f}k"
            subprocess.run(["mount", "-o", size, tmp_path], check=True)
        assert times_full > 5
        assert_same(made(tmp_path / "out"), expected)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize(
    "pattern",
    [
        "scenes/*/*_B5.TIF",
        "scenes/*/*_MTL.txt",
        "impervious.tif",
        "cover_2012.tif",
        "footprints.gpkg",
        "training.kml",
        "catchments.geojson",
    ],
)
def test_an_input_that_is_cut_short_is_named(clean_chain, town, tmp_path, pattern):
    city = shutil.copytree(town, tmp_path / "city")
    path, damaged = chain(tmp_path, city), min(city.glob(pattern))
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[: len(whole) * 2 // 3])
    assert damaged.name in cli("run", path, "-o", tmp_path / "out", ok=False).splitlines()[-1]
    damaged.write_bytes(whole)
    cli("run", path, "-o", tmp_path / "out")
    assert_same(made(tmp_path / "out"), clean_chain[1])
