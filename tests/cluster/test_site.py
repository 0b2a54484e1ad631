import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support import cli
from uhiscale.cluster.scripts import driver_script, worker_script
from uhiscale.cluster.site import read_site

LEAST = "cores: 8\nmemory: 32GiB\n"


def site(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text)
    return read_site(tmp_path / "site.yaml")


def directives(script):
    return [line.split(" ", 1)[1] for line in script.splitlines() if line.startswith("#SBATCH")]


@pytest.mark.parametrize(
    "text", ["12:00:00", '"12:00:00"', "720", "0-12", "0-12:00", "12h", "11 h 60 min", "0,5 days"]
)
def test_a_walltime_in_any_spelling(tmp_path, text):
    assert site(tmp_path, f"{LEAST}walltime: {text}").walltime == timedelta(hours=12)


@pytest.mark.parametrize("text", ["32G", "32 GB", "32gib", "32768M", "32,0 GiB"])
def test_memory_is_binary_as_in_slurm(tmp_path, text):
    assert site(tmp_path, f"Cores: 8\nMEMORY: {text}").memory == 32 << 30


def test_defaults_and_an_account_that_looks_like_a_number(tmp_path):
    assert site(tmp_path, LEAST).way == "node"
    assert site(tmp_path, f"{LEAST}jobs: 2").way == "elastic"
    for account in ("0123", "12_345", "2024.10"):
        assert site(tmp_path, f"{LEAST}account: {account}").account == account


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cores: 8", "needs the setting 'memory'"),
        ("cores: 8\nmemory: 4000", "line 2: .*Give its unit"),
        (f"{LEAST}walltime: 2:30", "minutes and seconds"),
        (f"{LEAST}partion: a", "line 3: .*Did you mean 'partition'"),
        (f'{LEAST}partition: "a\\nrm -r b"', "may hold only"),
        (f'{LEAST}directives: ["--a\\nrm -r b"]', "not one sbatch option"),
        (f"{LEAST}directives: --job-name=a", "sets --job-name itself"),
        (f"{LEAST}start_timeout: 300", "its unit"),
        (f"{LEAST}scratch: ${{A:-/tmp}}", "only .NAME"),
        (f"{LEAST}mode: node\njobs: 3", "one job, not 3"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        site(tmp_path, text)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [("node", ["--mem=32768M"]), ("cpu", ["--mem-per-cpu=4096M"]), ("none", [])],
)
def test_a_script_has_at_most_one_memory_directive(tmp_path, request_, expected):
    profile = site(tmp_path, f"{LEAST}memory_request: {request_}\ngpus: a100:2")
    options = directives(worker_script(profile, "name", tmp_path, "0"))
    assert [option for option in options if option.startswith("--mem")] == expected
    assert "--gres=gpu:a100:2" in options


def test_names_stay_text_and_threads_are_capped(tmp_path):
    name = "a b; $(touch run) `touch run` 'q\"\n#SBATCH --x"
    python = tmp_path / "my python"
    python.write_text(
        '#!/bin/bash\n[ "$1" = -c ] || printf "%s|" '
        '"$NUMBA_NUM_THREADS$OMP_NUM_THREADS$OPENBLAS_NUM_THREADS$MKL_NUM_THREADS" '
        '"$TMPDIR" "$4" "$A"'
    )
    python.chmod(0o755)
    text = (
        f"{LEAST}python: {python}\nscratch: {tmp_path}/$JOB `touch run`\nprologue: A=1,2; export A"
    )
    script = driver_script(site(tmp_path, text), "name", [(Path(name), Path(name))], [])
    said = subprocess.check_output(
        ["bash", "-c", script], text=True, env={"JOB": "7"}, cwd=tmp_path
    )
    assert said == f"1111|{tmp_path}/7 `touch run`|{name}|1,2|"
    assert not Path("run").exists()


def test_a_dry_run_prints_both_scripts_and_writes_nothing(main_study, tmp_path):
    site(tmp_path, f"{LEAST}jobs: 3")
    printed = cli(
        "submit", main_study, "--site", tmp_path / "site.yaml", "-o", tmp_path / "out", "--dry-run"
    )
    assert [option for option in directives(printed) if "cpus" in option] == [
        "--cpus-per-task=1",
        "--cpus-per-task=8",
    ]
    assert not (tmp_path / "out").exists()
    assert "No study has been run" in cli("status", tmp_path, ok=False)
