import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.slurm.queue import live_jobs, slurm
from tests.support import (
    cli,
    documented_commands,
    lcz_steps,
    needs_slurm,
    read,
    results,
    study,
    wait_until,
)

pytestmark = pytest.mark.slurm
ROOT = Path(__file__).parents[2]


def sbatch(folder, script, *arguments, options=()):
    """Runs a script of jobs/ as it is, asking for less."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    small = ["--cpus-per-task=1", "--mem=2G", *options]
    slurm("sbatch", *small, ROOT / "jobs" / script, *arguments, cwd=folder, env=environment)
    wait_until(lambda: not live_jobs(), 240)
    return "".join(log.read_text() for log in folder.glob("slurm-*.out"))


@pytest.fixture
def cities(town, tmp_path):
    paths = []
    for name, seed in (("north", 1), ("south side", 2)):
        (tmp_path / name).mkdir()
        paths.append(study(tmp_path / name, lcz_steps(town, seed=seed)))
    return paths


@pytest.mark.parametrize(("script", "nodes"), [("one-node.sbatch", 1), ("several-nodes.sbatch", 2)])
def test_one_node_and_several(main_study, clean, tmp_path, script, nodes):
    log = sbatch(tmp_path, script, main_study, "-o", "out", options=[f"--nodes={nodes}"])
    assert "Report:" in log
    assert results(tmp_path / "out") == clean
    assert f'"cores": {nodes}' in (tmp_path / "out/provenance.json").read_text()


def test_the_array_script(cities, tmp_path):
    assert sbatch(tmp_path, "array.sbatch", *cities, options=["--array=1-2"]).count("Report:") == 2
    assert all((path.parent / "study-results/lcz.tif").exists() for path in cities)


def test_the_scaling_script(tmp_path):
    log = sbatch(
        tmp_path, "scaling.sbatch", "--scaling", "1,2", "--size", 128, options=["--nodes=2"]
    )
    assert "Amdahl" in log
    table = pd.read_csv(tmp_path / "uhiscale-scaling/scaling.csv")
    assert table.cells.tolist() == [128**2, 128**2, 128**2, 181**2]
    assert (tmp_path / "uhiscale-scaling/scaling.png").read_bytes().startswith(b"\x89PNG")


def test_many_cities_go_as_one_array(cities, site, tmp_path):
    output = tmp_path / "out"
    cli("submit", *cities, "--site", site(cores=1), "-o", output, "--wait")
    status = cli("status", output)
    assert status.count("Finished") == 2
    assert len(set(re.findall(r"Driver job (\d+)_[01]", status))) == 1
    assert (read(output / "north/lcz.tif") != read(output / "south side/lcz.tif")).any()


@pytest.mark.parametrize("name", [path.name for path in ROOT.glob("configs/sites/*.yaml")])
def test_each_profile_runs_when_cut_to_this_cluster(cities, tmp_path, name):
    profile = yaml.safe_load((ROOT / "configs/sites" / name).read_text())
    profile |= {"cores": 1, "memory": "2GiB", "partition": "main", "interface": "lo"}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(profile))
    (tmp_path / "python3").write_text("#%Module\nputs stderr {python3 is loaded}\n")
    environment = {**os.environ, "MODULEPATH": str(tmp_path)}
    arguments = cities[0], "--site", tmp_path / "site.yaml", "-o", tmp_path / "out", "--wait"
    cli("submit", *arguments, env=environment)
    log = next((tmp_path / "out").rglob("[0-9]*.log")).read_text()
    assert ("python3 is loaded" in log) == ("modules" in profile)


def test_the_commands_in_the_docs(town, site, tmp_path):
    site(cores=1)
    for name in ("austin", "dallas", "study"):
        study(tmp_path, lcz_steps(town)).rename(tmp_path / f"{name}.yaml")
    said = {}
    for page, arguments in filter(lambda own: needs_slurm(own[1]), documented_commands()):
        is_array = "dallas.yaml" in arguments
        if arguments[0] == "submit":
            wait_until(lambda: not live_jobs())
            shutil.rmtree(tmp_path / "out", ignore_errors=True)
        said[arguments[0]] = cli(*arguments, cwd=tmp_path)
        if page == "README.md" or is_array:
            wait_until(lambda: not live_jobs())
            assert (tmp_path / "out" / ("dallas" * is_array) / "lcz.tif").exists()
    assert "No faults found" in said["check"]
    assert "Driver job" in said["status"]
    assert "ancel" in said["cancel"]
