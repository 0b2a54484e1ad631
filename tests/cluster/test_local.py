import os
import subprocess
import sys
import urllib.request
from contextvars import copy_context
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, Security

from tests.support import http_status, lcz_steps, listening, study, wait_until
from uhiscale.cluster.base import Placement
from uhiscale.cluster.local import local_cluster
from uhiscale.cluster.resources import GIB, Allowance, allowance
from uhiscale.raster.tasks import Supervision, map_tasks, supervision


def test_the_cluster_is_closed_to_others_and_caps_its_threads():
    before = listening(psutil.Process())
    with local_cluster(Placement(workers=2), print) as cluster:
        client = cluster.client
        assert client.nthreads().popitem()[1] == 1
        assert client.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"
        opened = listening(psutil.Process()) - before
        assert {address.ip for address in opened} == {"127.0.0.1"}
        address = client.scheduler.address
        for target, keys in (
            (address.replace("tls", "tcp"), None),
            (address, Security.temporary()),
        ):
            with pytest.raises((OSError, RuntimeError)):
                Client(target, security=keys, timeout=0.5, set_as_default=False)
        pages = ("/health", "/status", "/metrics", "/info/main/logs.html")
        assert {http_status(port, page) for _, port in opened for page in pages} == {404, None}


class StuckOnItsWay:
    """A result that leaves its worker only when the driver has noticed the delay."""

    def __init__(self, folder, _):
        self.folder = folder

    def __reduce__(self):
        (self.folder / "asked").touch()
        wait_until((self.folder / "noticed").exists, 10)
        return int, ()


def test_the_watch_goes_on_while_a_worker_holds_back_a_result(tmp_path):
    def watch():
        if (tmp_path / "asked").exists():
            (tmp_path / "noticed").touch()

    def run(client):
        supervision.set(Supervision(client, watch=watch))
        return map_tasks("", StuckOnItsWay, tmp_path, [0])

    with local_cluster(Placement(workers=1), print) as cluster:
        assert copy_context().run(run, cluster.client) == [0]


def test_a_script_needs_no_main_guard(town, tmp_path):
    path = study(tmp_path, lcz_steps(town))
    script = tmp_path / "script.py"
    script.write_text(f"import uhiscale\nprint('once')\nuhiscale.run({str(path)!r}, quiet=True)")
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "once\n", "")
    assert (tmp_path / "study-results/lcz.tif").exists()


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 68)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=96 * GIB))


@pytest.mark.usefixtures("large_machine")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (68, 96)),
        ({"CPUS_ON_NODE": "16", "MEM_PER_NODE": "8192"}, (16, 8)),
        ({"CPUS_ON_NODE": "16", "CPUS_PER_TASK": "4", "MEM_PER_CPU": "2048"}, (4, 8)),
        ({"CPUS_ON_NODE": "16", "CPUS_PER_TASK": "2", "TASKS_PER_NODE": "4(x2)"}, (8, 96)),
        ({"CPUS_ON_NODE": "272", "MEM_PER_NODE": "0"}, (68, 96)),
    ],
)
def test_slurms_grant(tmp_path, variables, expected):
    found = allowance({f"SLURM_{name}": value for name, value in variables.items()}, tmp_path)
    assert found == (expected[0], expected[1] * GIB)


@pytest.mark.usefixtures("large_machine")
def test_the_limits_of_an_enclosing_cgroup(tmp_path):
    for name, text in {
        "proc/self/cgroup": "0::/user/session\n",
        "sys/fs/cgroup/user/cpu.max": "250000 100000\n",
        "sys/fs/cgroup/user/memory.max": f"{2 * GIB}\n",
        "sys/fs/cgroup/user/session/cpu.max": "max 100000\n",
        "sys/fs/cgroup/user/session/memory.max": "max\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert allowance({}, tmp_path) == Allowance(3, 2 * GIB)
    assert allowance({}, tmp_path).workers == 2


def test_the_dashboard_comes_on_request_on_loopback_with_its_tunnel():
    said, before = [], listening(psutil.Process())
    with local_cluster(Placement(workers=1, dashboard=True), said.append):
        assert {address.ip for address in listening(psutil.Process()) - before} == {"127.0.0.1"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = direct.open(said[0].split()[1], timeout=60).read()
    assert b"Dask" in page
    assert "ssh -N -L" in said[0]
