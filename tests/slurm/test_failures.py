import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.slurm.queue import live_jobs, slurm, workers
from tests.support import RESUMED_TRAINING, chunks, cli, command, results, wait_until

pytestmark = pytest.mark.slurm


@pytest.mark.parametrize("verb", ["check", "run", "submit"])
def test_a_bad_partition_is_refused(main_study, site, tmp_path, verb):
    profile = site("elastic", partition="nowhere")
    message = cli(verb, main_study, "--site", profile, "-o", tmp_path / "out", ok=False)
    assert "nvalid partition" in message


def test_check_sizes_the_job_and_the_profile_beats_the_environment(main_study, site, tmp_path):
    environment = {**os.environ, "SBATCH_PARTITION": "nowhere", "SBATCH_MEM_PER_CPU": "9T"}
    arguments = main_study, "--site", site(partition="main"), "-o", tmp_path / "out"
    said = cli("check", *arguments, env=environment)
    for part in (
        "1,210,000; tiles of 512 × 512: 9",
        "Disk:",
        "Memory:",
        "Suggested",
        "SLURM: accepted",
    ):
        assert part in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("verb", "way", "settings", "cause"),
    [
        ("run", "elastic", {"python": "/no/python"}, "/no/python is missing or lacks uhiscale"),
        ("submit", "node", {"python": "/no/python"}, "/no/python is missing or lacks uhiscale"),
        ("submit", "node", {"prologue": "test -d /nope"}, "failed: test -d /nope"),
        ("submit", "node", {"modules": ["absent/1"]}, "absent/1"),
        ("submit", "allocation", {"interface": "ib9"}, "no network interface 'ib9'"),
        ("run", "allocation", {"interface": "ib9", "driver_interface": "lo"}, "interface 'ib9'"),
        ("run", "node", {"prologue": "echo stuck; sleep 99", "start_timeout": "2s"}, "stuck"),
        (
            "submit",
            "elastic",
            {"prologue": "[[ $SLURM_JOB_NAME != *workers* ]] || { echo no licence; false; }"},
            "no licence",
        ),
    ],
)
def test_a_start_that_fails_names_its_cause(main_study, site, tmp_path, verb, way, settings, cause):
    arguments = main_study, "--site", site(way, **settings), "-o", tmp_path / "out"
    assert cause in cli(verb, *arguments, *["--wait"] * (verb == "submit"), ok=False)
    assert cause in cli("status", tmp_path / "out")


def test_workers_that_cannot_reach_the_scheduler(main_study, site, tmp_path):
    # In a network namespace of its own, the node has a loopback on which nothing listens.
    python = tmp_path / "cut-off"
    inner = f'ip link set lo up; exec {sys.executable} "$@"'
    python.write_text(f"#!/bin/sh\nexec unshare --net sh -c '{inner}' sh \"$@\"\n")
    python.chmod(0o755)
    message = cli(
        "run", main_study, "--site", site(python=str(python)), "-o", tmp_path / "o", ok=False
    )
    assert "cannot connect to the scheduler at tls://127.0.0.1:" in message


def test_workers_with_other_libraries(main_study, site, tmp_path):
    (tmp_path / "numpy-0.1.dist-info").mkdir()
    (tmp_path / "numpy-0.1.dist-info/METADATA").write_text("Name: numpy\nVersion: 0.1\n")
    profile = site(prologue=f"export PYTHONPATH={tmp_path}")
    message = cli("run", main_study, "--site", profile, "-o", tmp_path / "out", ok=False)
    assert "This node has numpy 0.1 and the driver has" in message


@pytest.mark.parametrize(
    ("verb", "ending"),
    [
        ("run", signal.SIGINT),
        ("run", signal.SIGTERM),
        ("run", signal.SIGHUP),
        ("run", "cancel"),
        ("run", signal.SIGKILL),
        ("submit", signal.SIGINT),
        ("submit", "cancel"),
    ],
)
def test_a_slow_queue_is_waiting_and_no_ending_leaves_a_job(
    main_study, site, tmp_path, verb, ending
):
    output, profile = tmp_path / "out", site("elastic", partition="stalled")
    arguments = command(verb, main_study, "--site", profile, "-o", output)
    with subprocess.Popen(
        arguments + ["--wait"] * (verb == "submit"), stderr=subprocess.PIPE, text=True
    ) as driver:
        assert any("Waiting in the queue" in line for line in driver.stderr)
        if ending == "cancel":
            assert "Waiting in the queue" in cli("status", output)
            assert "in use" in cli("submit", main_study, "--site", profile, "-o", output, ok=False)
            cli("cancel", output)
        else:
            driver.send_signal(ending)
        assert "Traceback" not in driver.stderr.read()
    assert driver.returncode != 0
    if ending == signal.SIGKILL:
        assert "Worker job" in cli("status", output)
        cli("cancel", output)
    assert not live_jobs()
    assert "Cancelled" in cli("status", output)


def test_a_warned_job_requeues_itself(main_study, site, tmp_path):
    cli("submit", main_study, "--site", site("elastic"), "-o", tmp_path / "out")
    wait_until(lambda: chunks(tmp_path / "out"))
    [job] = live_jobs("study")
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: live_jobs(state="PENDING") == live_jobs() == [job])
    assert "Waiting in the queue" in cli("status", tmp_path / "out")
    cli("cancel", tmp_path / "out")


def test_a_job_that_gets_nowhere_is_not_requeued(main_study, site, tmp_path):
    stuck = "[[ $SLURM_JOB_NAME != *workers* ]] || sleep 99"
    cli("submit", main_study, "--site", site("elastic", prologue=stuck), "-o", tmp_path / "out")
    wait_until(lambda: live_jobs("workers"))
    slurm("scancel", "--batch", "--signal=USR1", *live_jobs("study"))
    wait_until(lambda: not live_jobs())
    assert "without finishing a single task" in cli("status", tmp_path / "out")


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_requeue_at_the_real_time_limit(main_study, clean, site, tmp_path):
    output = tmp_path / "out"
    cli("submit", main_study, "--site", site(walltime="1min"), "-o", output)
    wait_until(lambda: chunks(output))
    for worker in workers():
        worker.suspend()
    wait_until(lambda: live_jobs(state="PENDING"), 120)
    wait_until(lambda: not live_jobs(), 400)
    log = next(output.rglob("[0-9]*.log")).read_text()
    assert "near its time limit" in log
    assert re.search(RESUMED_TRAINING, log)
    assert results(output) == clean


def wrapped(tmp_path, name, script):
    """An environment in which a command of SLURM's first runs a script."""
    (tmp_path / name).write_text(f'#!/bin/bash\n{script}\nexec {shutil.which(name)} "$@"\n')
    (tmp_path / name).chmod(0o755)
    return {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}


def test_a_busy_controller_is_waited_for(main_study, clean, site, tmp_path):
    for name in ("squeue", "sbatch", "scancel"):
        once = f"mkdir {tmp_path}/{name}-tried 2>&- && {{ echo Socket timed out >&2; exit 1; }}"
        environment = wrapped(tmp_path, name, once)
    said = cli("run", main_study, "--site", site(), "-o", tmp_path / "out", env=environment)
    assert said.count("SLURM is busy") == 3
    assert results(tmp_path / "out") == clean


def test_one_bad_node_of_an_allocation_is_named(main_study, site, tmp_path):
    python = tmp_path / "python"
    bad = "[[ $SLURM_PROCID != 1 ]] || { echo bad disk; exit 1; }"
    python.write_text(f'#!/bin/bash\n{bad}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    profile = site("allocation", python=str(python))
    assert "bad disk" in cli("run", main_study, "--site", profile, "-o", tmp_path / "o", ok=False)


def test_a_driver_whose_workers_are_only_queued_is_requeued(main_study, site, tmp_path):
    stall = """[[ $* != *workers-* ]] || set -- "$@" --partition=stalled"""
    arguments = main_study, "--site", site("elastic"), "-o", tmp_path / "out"
    cli("submit", *arguments, env=wrapped(tmp_path, "sbatch", stall))
    wait_until(
        lambda: "Waiting in the queue:" in "".join(map(Path.read_text, tmp_path.rglob("*.log")))
    )
    [job] = live_jobs("study")
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: live_jobs(state="PENDING") == live_jobs() == [job])
    cli("cancel", tmp_path / "out")
    failing = site(python="/no/python")
    assert "Failed" in cli(
        "submit", main_study, "--site", failing, *arguments[3:], "--wait", ok=False
    )


def test_a_requeued_job_of_the_users_own_is_seen_and_cancelled(main_study, tmp_path):
    run = shlex.join(command("run", main_study, "-o", tmp_path / "out", "--requeue"))
    job = slurm("sbatch", "--parsable", "--mem=2G", "--requeue", f"--wrap=exec {run}", cwd=tmp_path)
    wait_until(lambda: chunks(tmp_path / "out"))
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: live_jobs(state="PENDING"))
    status = cli("status", tmp_path / "out")
    assert "Waiting in the queue" in status
    assert f"slurm-{job}.out" in status
    assert "Cancelled" in cli("cancel", tmp_path / "out")
