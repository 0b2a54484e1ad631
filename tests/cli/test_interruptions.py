import os
import re
import resource
import signal
import subprocess

import psutil
import pytest

from tests.support import RESUMED_TRAINING, chunks, cli, command, results, wait_until


def start(main_study, output):
    return subprocess.Popen(
        command("run", main_study, "-o", output, "--workers", 2),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_no_process_and_resumes_to_the_clean_result(
    main_study, clean, tmp_path, number
):
    with start(main_study, tmp_path) as driver:
        wait_until(lambda: chunks(tmp_path))
        family = psutil.Process(driver.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
        message = driver.stderr.read()
    assert driver.returncode != 0
    assert "Traceback" not in message
    wait_until(lambda: gone(family), 20)
    assert not (tmp_path / "lcz.tif").exists()

    log = cli("run", main_study, "-o", tmp_path)
    assert re.search(RESUMED_TRAINING, log)
    assert re.search(r"map: 9/9 .*, \d of them by an earlier run", log)
    assert results(tmp_path) == clean


def test_a_killed_worker_is_replaced(main_study, clean, tmp_path):
    with start(main_study, tmp_path) as driver:
        wait_until(lambda: chunks(tmp_path))
        [server] = [child for child in psutil.Process(driver.pid).children() if child.children()]
        server.children()[0].kill()
        message = driver.stderr.read()
    assert driver.returncode == 0, message
    assert results(tmp_path) == clean


@pytest.mark.parametrize("largest_file", [30_000, 700_000])
def test_a_disk_that_refuses_more_loses_nothing(main_study, clean, tmp_path, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    assert re.search(
        "disk (is )?full", cli("run", main_study, "-o", tmp_path, ok=False, preexec_fn=limit)
    )
    cli("run", main_study, "-o", tmp_path)
    assert results(tmp_path) == clean
