"""The pool's decisions over time, which the tests on real SLURM cannot wait for."""

import itertools
from pathlib import Path

import pytest

from uhiscale.cluster.pool import Pool
from uhiscale.cluster.slurm import Job, SlurmError


class Queue:
    def __init__(self):
        self.states, self.numbers, self.limit = {}, itertools.count(), 99
        self.now, self.said = 1, []
        self.pool = Pool(self, 4, 10, 300, 60, "tls://here", self.said.append, lambda: self.now)

    def launch(self):
        if len(self.states) >= self.limit:
            raise SlurmError("QOSMaxSubmitJobPerUserLimit")
        self.states[tag := str(next(self.numbers))] = "PENDING"
        return tag

    def stop(self, tag):
        del self.states[tag]

    def jobs(self):
        return {tag: Job(tag, state) for tag, state in self.states.items()}

    def log(self, tag):
        return Path(f"no-such-{tag}.log")

    def after(self, seconds, tasks, workers=None, **states):
        self.now += seconds
        self.states |= {tag: state for state, tags in states.items() for tag in tags}
        self.pool.tend(tasks, workers or {})
        return "".join(self.states)


def test_it_grows_with_the_work_and_releases_idle_jobs_those_waiting_first():
    queue = Queue()
    assert queue.after(0, 3) == "0"
    assert queue.after(1, 25) == "012"
    assert queue.after(1, 999, RUNNING="012") == "0123"
    workers = {"0": False, "1": False, "2": True}
    assert queue.after(30, 1, workers) == "0123"
    assert queue.after(40, 30, workers) == "012"
    assert queue.after(1, 0, workers) == "2"


def test_waiting_for_days_is_no_failure():
    queue = Queue()
    queue.after(0, 1)
    assert queue.after(5 * 86400, 1) == "0"
    assert queue.said[-1].startswith("Waiting in the queue: job 0")


def test_a_job_at_its_walltime_is_replaced_and_bad_nodes_are_borne_only_so_long():
    queue = Queue()
    queue.after(0, 1)
    queue.after(20, 1, {"0": True}, RUNNING="0")
    assert queue.after(20, 1, TIMEOUT="0") == "1"
    assert queue.after(20, 1, FAILED="1") == "2"
    assert queue.after(20, 1, FAILED="2") == "3"
    with pytest.raises(ValueError, match="job 3: failed, and none of its workers joined"):
        queue.after(20, 1, FAILED="3")


def test_a_sites_limit_on_jobs_caps_the_pool():
    queue = Queue()
    queue.limit = 2
    assert queue.after(0, 999) == queue.after(20, 999) == "01"
    assert sum("QOSMax" in line for line in queue.said) == 1


def test_a_job_whose_workers_have_all_gone_is_replaced():
    queue = Queue()
    queue.after(0, 1)
    queue.after(20, 1, {"0": True}, RUNNING="0")
    assert queue.after(20, 1) == queue.after(200, 1) == "0"
    assert queue.after(200, 1) == "1"


def test_a_running_job_whose_workers_never_join_is_cancelled_and_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("no-such-0.log").write_text("no route to the scheduler\n")
    queue = Queue()
    queue.after(0, 1)
    assert queue.after(900, 1) == queue.after(20, 1, RUNNING="0") == queue.after(290, 1) == "0"
    with pytest.raises(ValueError, match=r"(?s)job 0 .* 310 s.* at tls://here.*no route"):
        queue.after(20, 1)
    assert not queue.states
