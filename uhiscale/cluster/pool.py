"""Keeping as many worker jobs alive as the work needs, and noticing when they cannot start."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from uhiscale.cluster.slurm import Job, SlurmError, log_excerpt
from uhiscale.errors import UhiscaleError

# Jobs that may fail to start in a row, once others have shown that they can.
_FAILED_STARTS = 3
_REMINDER_S = 300


class Launcher(Protocol):
    """Starts groups of workers, each known by a tag."""

    def launch(self) -> str: ...
    def stop(self, tag: str) -> None: ...
    def jobs(self) -> Mapping[str, Job]: ...
    def log(self, tag: str) -> Path: ...


@dataclass
class _Member:
    job: Job | None = None
    # Since when it has been running with no workers.
    empty_since: float | None = None
    has_joined: bool = False
    last_busy: float = 0


@dataclass
class Pool:
    launcher: Launcher
    most_jobs: int
    workers_per_job: int
    start_timeout: float
    idle_timeout: float
    address: str
    say: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic

    members: dict[str, _Member] = field(default_factory=dict)
    _has_worked: bool = False
    _failed_starts: int = 0
    _next_poll: float = 0
    _polls: int = 0
    _last_notice: tuple[str, float] = ("", 0)

    def tend(self, tasks: int, workers: Mapping[str, bool]) -> None:
        """Given the unfinished tasks and, by tag, whether each joined group is busy."""
        now = self.clock()
        for tag, member in self.members.items():
            if tag in workers and not member.has_joined:
                member.has_joined, self._has_worked, self._failed_starts = True, True, 0
            if workers.get(tag):
                member.last_busy = now
        if now >= self._next_poll:
            # Soon at first, to catch a failed start; later at a rate that a shared SLURM can bear.
            self._polls += 1
            self._next_poll = now + min(0.25 * self._polls, 15)
            self._poll(now, workers)

        wanted = min(max(math.ceil(tasks / self.workers_per_job), 1), self.most_jobs)
        while len(self.members) < wanted and self._grow(now):
            pass
        idle = [t for t, own in self.members.items() if now - own.last_busy > self.idle_timeout]
        for tag in sorted(idle, key=workers.__contains__)[: max(len(self.members) - wanted, 0)]:
            self.say(f"Releasing worker job {self._id(tag)}, which has no work.")
            del self.members[tag]
            self.launcher.stop(tag)

    @property
    def is_only_queued(self) -> bool:
        """Whether nothing but the queue has kept workers from starting."""
        jobs = [member.job for member in self.members.values()]
        return not self._has_worked and all(job and job.state == "PENDING" for job in jobs)

    def _id(self, tag: str) -> str:
        job = self.members[tag].job
        return job.id if job else tag

    def _grow(self, now: float) -> bool:
        try:
            self.members[self.launcher.launch()] = _Member(last_busy=now)
        except SlurmError as error:
            if not self.members:
                raise
            # Most likely the site's limit on jobs for one user.
            self.most_jobs = len(self.members)
            self.say(f"Going on with {self.most_jobs} worker jobs. {error}")
            return False
        self._polls, self._next_poll = 0, now
        return True

    def _poll(self, now: float, workers: Mapping[str, bool]) -> None:
        jobs = self.launcher.jobs()
        for tag, member in list(self.members.items()):
            member.job = job = jobs[tag]
            if job.state != "RUNNING" or tag in workers or member.empty_since is None:
                member.empty_since = now if job.state == "RUNNING" and tag not in workers else None
            waited = now - (member.empty_since or now)
            if job.has_ended:
                self._lose(tag, f"Worker {job}")
            elif waited > self.start_timeout:
                self._lose(
                    tag, f"Worker job {job.id} has been idle for {waited:.0f} s", is_stuck=True
                )
        waiting = [str(m.job) for m in self.members.values() if m.job and m.job.state == "PENDING"]
        notice = f"Waiting in the queue: {'; '.join(waiting[:3])}."
        is_news = notice != self._last_notice[0] or now - self._last_notice[1] > _REMINDER_S
        if waiting and not workers and is_news:
            self._last_notice = notice, now
            self.say(notice)

    def _lose(self, tag: str, what: str, *, is_stuck: bool = False) -> None:
        member, log = self.members.pop(tag), self.launcher.log(tag)
        self.launcher.stop(tag)
        by_others = member.job and member.job.state in ("CANCELLED", "PREEMPTED", "NODE_FAIL")
        if not member.has_joined and (is_stuck or not by_others):
            self._failed_starts += 1
            if not self._has_worked or self._failed_starts >= _FAILED_STARTS:
                raise UhiscaleError(
                    f"{what}, and none of its workers joined the scheduler at {self.address}. "
                    + log_excerpt(log)
                )
        self.say(f"{what}. It will be replaced if there is work for it.")
