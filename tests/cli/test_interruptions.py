import os
import random
import re
import resource
import signal
import subprocess
import time

import psutil
import pytest

import uhiscale
from tests.support import cli, command, lcz_steps, study, wait_until

RESULTS = ("lcz.tif", "lcz/confidence.tif", "lcz/scores.csv", "lcz/areas.csv")


@pytest.fixture(scope="module")
def path(city, tmp_path_factory):
    return study(tmp_path_factory.mktemp("study"), lcz_steps(city, trees=60))


@pytest.fixture(scope="module")
def clean(path, client):
    return results(uhiscale.run(path, client=client))


def results(output):
    return [(output / name).read_bytes() for name in RESULTS]


def start(path, output):
    return subprocess.Popen(
        command("run", path, "-o", output, "--workers", 2),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def chunks(output):
    return list(output.glob(".uhiscale/work/lcz/*/results/lcz/*/confidence/c/*/?"))


def gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_no_process_and_resumes_to_the_clean_result(
    path, clean, tmp_path, number
):
    with start(path, tmp_path) as driver:
        wait_until(lambda: chunks(tmp_path))
        family = psutil.Process(driver.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
        message = driver.stderr.read()
    assert driver.returncode != 0
    assert "Traceback" not in message
    wait_until(lambda: gone(family), 20)
    assert not (tmp_path / "lcz.tif").exists()

    log = cli("run", path, "-o", tmp_path)
    assert re.search(r"train: 60/60 .*, 60 of them by an earlier run", log)
    assert re.search(r"map: 9/9 .*, \d of them by an earlier run", log)
    assert results(tmp_path) == clean


def test_a_killed_worker_is_replaced(path, clean, tmp_path):
    with start(path, tmp_path) as driver:
        wait_until(lambda: chunks(tmp_path))
        [server] = [child for child in psutil.Process(driver.pid).children() if child.children()]
        server.children()[0].kill()
        message = driver.stderr.read()
    assert driver.returncode == 0, message
    assert results(tmp_path) == clean


@pytest.mark.parametrize("largest_file", [30_000, 700_000])
def test_a_disk_that_refuses_more_loses_nothing(path, clean, tmp_path, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    assert re.search(
        "disk (is )?full", cli("run", path, "-o", tmp_path, ok=False, preexec_fn=limit)
    )
    cli("run", path, "-o", tmp_path)
    assert results(tmp_path) == clean


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_kills_at_random_moments(path, clean, tmp_path, seed):
    moments = random.Random(seed)
    for _ in range(3):
        with start(path, tmp_path) as driver:
            time.sleep(moments.uniform(1, 5))
            driver.kill()
    cli("run", path, "-o", tmp_path)
    assert results(tmp_path) == clean
