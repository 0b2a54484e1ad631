import os
import subprocess
import sys
import urllib.request

import psutil
import pytest
from distributed import Client, Security

from tests.support import lcz_steps, study
from uhiscale.cluster.local import local_cluster
from uhiscale.cluster.resources import GIB, Allowance, allowance


def listening():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [own for process in processes for own in process.net_connections()]
    return {own.laddr for own in sockets if own.status == psutil.CONN_LISTEN}


def test_the_cluster_is_closed_to_others_and_caps_its_threads():
    before = listening()
    with local_cluster(2) as client:
        assert client.nthreads().popitem()[1] == 1
        assert client.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"
        opened = listening() - before
        assert {address.ip for address in opened} == {"127.0.0.1"}
        address = client.scheduler.address
        for target, keys in (
            (address.replace("tls", "tcp"), None),
            (address, Security.temporary()),
        ):
            with pytest.raises((OSError, RuntimeError)):
                Client(target, security=keys, timeout=0.5, set_as_default=False)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _, port in opened:
            for page in ("health", "metrics", "info/main/logs.html"):
                with pytest.raises(OSError, match=r"404|reset|closed"):
                    direct.open(f"http://127.0.0.1:{port}/{page}", timeout=5)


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
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 96 * GIB)


@pytest.mark.usefixtures("large_machine")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (68, 96)),
        ({"CPUS_ON_NODE": "16", "MEM_PER_NODE": "8192"}, (16, 8)),
        ({"CPUS_ON_NODE": "16", "CPUS_PER_TASK": "4", "MEM_PER_CPU": "2048"}, (4, 8)),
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
