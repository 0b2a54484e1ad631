import json
import re
import signal
import subprocess
from itertools import product

import psutil
import pytest
from distributed import Client, Security

import uhiscale
from tests.slurm.queue import WAYS, live_jobs, processes, slurm, workers
from tests.support import (
    RESUMED_TRAINING,
    chunks,
    cli,
    command,
    http_status,
    lcz_steps,
    listening,
    results,
    study,
    wait_until,
)

pytestmark = pytest.mark.slurm


def driving(*arguments):
    return subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("way", WAYS)
def test_a_submitted_study_gives_the_local_result(main_study, clean, site, tmp_path, way):
    output = tmp_path / "my $(touch here) 100%j {0} 'city\"; `x`"
    assert "Finished" in cli("submit", main_study, "--site", site(way), "-o", output, "--wait")
    assert results(output) == clean
    assert "lcz: done" in cli("status", output)
    assert "no job is queued" in cli("submit", main_study, "--site", site(way), "-o", output)
    assert json.loads((output / "provenance.json").read_text())["run"]["cores"] == 2
    assert {path.name for path in tmp_path.iterdir()} == {output.name, "site.yaml"}
    assert not list(output.rglob("*.pem"))
    if way == "allocation":
        assert slurm("squeue", "-h", "-t", "all", "-S", "-i", "-o", "%D").split()[0] == "2"
        assert next(output.rglob("workers-*.log")).read_text().count("1 workers for tls://") == 2


def test_a_network_trained_on_slurm_gives_the_local_map(town, site, tmp_path, client):
    path = study(tmp_path, lcz_steps(town, model="cnn", epochs=1, repeats=1))
    cli("submit", path, "--site", site("allocation"), "-o", tmp_path / "out", "--wait")
    assert results(tmp_path / "out") == results(uhiscale.run(path, client=client))


@pytest.mark.parametrize("way", WAYS)
def test_cancelled_worker_jobs_are_replaced(main_study, clean, site, tmp_path, way):
    with driving("run", main_study, "--site", site(way), "-o", tmp_path / "out") as driver:
        wait_until(lambda: chunks(tmp_path / "out"))
        slurm("scancel", *live_jobs("workers"))
        log = driver.stderr.read()
    assert driver.returncode == 0, log
    assert "cancelled. It will be replaced" in log
    assert results(tmp_path / "out") == clean


@pytest.mark.parametrize("way", WAYS)
def test_a_killed_worker_is_replaced(main_study, clean, site, tmp_path, way):
    with driving(
        "submit", main_study, "--site", site(way), "-o", tmp_path / "out", "--wait"
    ) as run:
        wait_until(lambda: chunks(tmp_path / "out"))
        for worker in workers() or pytest.fail("no workers"):
            worker.kill()
        log = run.stderr.read()
    assert run.returncode == 0, log
    assert results(tmp_path / "out") == clean


def test_a_cancelled_step_of_an_allocation_is_replaced(main_study, clean, site, tmp_path):
    arguments = main_study, "--site", site("allocation"), "-o", tmp_path / "out", "--wait"
    with driving("submit", *arguments) as run:
        wait_until(lambda: chunks(tmp_path / "out"))
        slurm("scancel", f"{live_jobs()[0]}.0")
        log = run.stderr.read()
    assert run.returncode == 0, log
    assert results(tmp_path / "out") == clean


@pytest.mark.parametrize("way", WAYS)
def test_a_killed_driver_is_reported_and_resumes(main_study, clean, site, tmp_path, way):
    output = tmp_path / "out"
    cli("submit", main_study, "--site", site(way), "-o", output)
    wait_until(lambda: chunks(output))
    [driver] = processes("-m uhiscale run")
    driver.kill()
    wait_until(lambda: not live_jobs(), 60)
    status = cli("status", output)
    assert "Failed: It was killed" in status
    assert re.search(r"From \S+\.log:", status)

    cli("submit", main_study, "--site", site(way), "-o", output, "--wait")
    latest = max(output.rglob("[0-9]*.log"), key=lambda log: int(log.stem))
    assert re.search(RESUMED_TRAINING, latest.read_text())
    assert results(output) == clean


@pytest.mark.parametrize("way", WAYS)
def test_a_client_without_the_keys_is_turned_away(main_study, site, tmp_path, way):
    output = tmp_path / "out"
    cli("submit", main_study, "--site", site(way), "-o", output)
    wait_until(lambda: chunks(output))
    [driver] = processes("-m uhiscale run")
    # Frozen workers keep the run alive for as long as the checks take.
    frozen = workers()
    for worker in frozen:
        worker.suspend()
    ours = [driver, *(p for p in processes("uhiscale.cluster.node") if "srun" not in p.name())]
    srun = {address for p in processes("srun") if p.name() == "srun" for address in listening(p)}
    assert {address.ip for p in ours for address in listening(p) - srun} == {"127.0.0.1"}
    ports = [c.laddr.port for c in driver.net_connections() if c.status == psutil.CONN_LISTEN]
    dask_ports = [port for port in ports if http_status(port) != 404]
    assert dask_ports
    for port, (scheme, keys) in product(dask_ports, [("tcp", None), ("tls", Security.temporary())]):
        with pytest.raises((OSError, RuntimeError)):
            Client(f"{scheme}://127.0.0.1:{port}", security=keys, timeout=0.3, set_as_default=False)
    keys = list(output.rglob("key.pem"))
    assert len(keys) == (way != "node")
    assert not any(path.stat().st_mode & 0o077 for key in keys for path in (key, key.parent))
    wait_until(lambda: "lcz: map: " in cli("status", output), 20)

    for worker in frozen:
        worker.send_signal(signal.SIGCONT)
    assert "Cancelled" in cli("cancel", output)
    assert not live_jobs()


def test_python_drives_a_site(main_study, clean, site, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    assert results(uhiscale.run(main_study, tmp_path / "out", site=site("elastic"))) == clean
    assert signal.getsignal(signal.SIGINT) is handler
