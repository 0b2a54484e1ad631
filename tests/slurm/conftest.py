"""These tests need the real SLURM cluster that `make test-slurm` starts."""

import os
import subprocess

import pytest
import yaml

from tests.slurm.queue import live_jobs
from tests.support import wait_until


@pytest.fixture(autouse=True)
def empty_queue():
    """No test may leave a job behind."""
    if "uhiscale-slurm" not in os.environ.get("SLURM_CONF", ""):
        pytest.fail("run these with `make test-slurm`, never on a shared cluster")
    yield
    try:
        wait_until(lambda: not live_jobs(), 20)
    finally:
        subprocess.run(["scancel", "--user=root"], check=True)


@pytest.fixture
def site(tmp_path):
    def write(mode="node", **settings):
        profile = {"cores": 2 if mode == "node" else 1, "memory": "3GiB", "interface": "lo"}
        profile |= {"mode": mode, "jobs": 1 if mode == "node" else 2, **settings}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(profile))
        return tmp_path / "site.yaml"

    return write
