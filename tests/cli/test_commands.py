import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.support import cli, command, lcz_steps, read, study, tif
from uhiscale.study.shortcuts.building import input_steps


def test_help_imports_no_heavy_library():
    script = (
        "import sys, uhiscale.cli.main; print({'numpy', 'dask', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert "Map Local Climate Zones" in cli("--help")


def test_the_tutorial_then_init_check_and_run_on_its_city(tmp_path):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    lines = [
        text if language == "sh" else f"cat > plan.yaml <<'END'\n{text}END\n"
        for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    ]
    script = f'uhiscale() {{ {shlex.join(command())} "$@"; }}\n{"".join(lines)}'
    ended = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    demo = tmp_path / "tutorial"
    assert "from 2019 to 2030" in (demo / "report.html").read_text()
    change = pd.read_csv(demo / "plan/planting/districts.csv", index_col=0).mean_change_k
    assert change.idxmin() == "north-west"

    cli("init", "lcz", "-o", demo / "own.yaml")
    assert "exists already" in cli("init", "lcz", "-o", demo / "own.yaml", ok=False)
    assert "lcz (lcz): to compute" in cli("check", demo / "own.yaml")
    assert not (demo / "own-results").exists()
    cli("run", demo / "own.yaml", "--workers", 1)
    np.testing.assert_array_equal(read(demo / "own-results/lcz.tif"), read(demo / "lcz.tif"))
    assert "lcz: up to date" in cli("run", demo / "own.yaml")


def test_hong_kong(data, tmp_path):
    folder = data / "hong-kong"
    training = ("--training", folder / "lcz_polyid_shapefile/singleparts.shp")
    cli("lcz", folder / "landsat_8", *training, "--class-field", "VALUE", "-o", tmp_path)
    mapped, labels = read(tmp_path / "lcz.tif"), read(folder / "lcz/hong_kong_lcz_GT.tif")
    assert mapped[labels > 0].all()
    assert np.mean(mapped[labels > 0] == labels[labels > 0]) > 0.95
    scores = pd.read_csv(tmp_path / "lcz/scores.csv", index_col=0).loc["OA"]
    assert scores.baseline + 0.3 < scores["mean"] < 0.85
    saved = yaml.safe_load((tmp_path / "study.yaml").read_text())
    assert saved["steps"]["lcz"]["class_field"] == "VALUE"


def test_inputs_are_sorted_into_scenes_and_rasters(town, tmp_path):
    shutil.copytree(town / "scenes", tmp_path / "scenes")
    for name in ("Tree cover.tif", "lcz.tif", "height_b2.tif", "labels.tif"):
        tif(tmp_path / name, np.ones((2, 2)))
    steps = input_steps([str(tmp_path)], "lcz", [tmp_path / "labels.tif"])
    assert list(steps) == ["scenes", "tree_cover", "height_b2", "lcz_2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere", "--training", "{town}/training.kml"], "nowhere does not exist"),
        (["{town}/scenes", "--training", "{town}/footprints.gpkg"], "--class-field"),
        (
            ["{town}/training.kml", "--training", "{town}/training.kml"],
            "training.kml cannot be read",
        ),
        (["{town}/scenes", "--training", "{town}/training.kml", "--model", "oak"], "random-forest"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(town, tmp_path, arguments, message):
    filled = [argument.format(town=town) for argument in arguments]
    assert message in cli("lcz", *filled, "-o", tmp_path / "out", ok=False)
    assert not (tmp_path / "out").exists()


def test_a_terminal_gets_bars(town, tmp_path):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(
        command("run", study(tmp_path, lcz_steps(town))), stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        # To the end, or the program would wait for room to write. Linux ends with an error.
        with suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    assert process.returncode == 0
    assert "━" in shown.decode(errors="ignore")


def test_bench():
    lines = cli("bench", "--size", 128).splitlines()
    assert len(lines) == 4
    assert all(float(line.split()[0]) > 0 for line in lines)


def test_a_file_that_fails_on_a_worker_is_named(tmp_path):
    path = tif(tmp_path / "cut.tif", np.random.default_rng(0).random((2000, 64)))
    os.truncate(path, path.stat().st_size - 5000)
    steps = {"a": {"do": "raster", "path": "cut.tif", "save": True}}
    assert "cut.tif cannot be read" in cli("run", study(tmp_path, steps), ok=False)
