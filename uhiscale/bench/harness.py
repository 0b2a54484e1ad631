"""Timing a piece of work in a process of its own, on set cores, with its peak memory."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from uhiscale.errors import UhiscaleError

_SAMPLING_INTERVAL_S = 0.05


@dataclass(frozen=True)
class Contender:
    """`prepare` loads the input, untimed, and returns the work. It must be picklable."""

    name: str
    prepare: Callable[[], Callable[[], Any]]
    # The best of these counts. With several, the first pays for imports and compilation.
    runs: int = 3


class Measurement(NamedTuple):
    seconds: float
    # Resident memory: the peaks of processes that ran together, summed, and the largest peak.
    total_bytes: int
    largest_bytes: int
    answer: Any


def measure(contender: Contender, cores: int) -> Measurement:
    peaks: dict[int, int] = {}
    total = 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _pin, (cores,)) as pool:
        child = psutil.Process(pool.submit(os.getpid).result())
        future, running = pool.submit(_best_run, contender), True
        while running:
            running = not wait([future], _SAMPLING_INTERVAL_S).done
            alive = [child, *child.children(recursive=True)]
            for process in alive:
                with suppress(psutil.NoSuchProcess):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
            total = max(total, sum(peaks.get(process.pid, 0) for process in alive))
        seconds, answer = future.result()
    return Measurement(seconds, total, max(peaks.values()), answer)


def command(*arguments: object, fresh: Path | None = None) -> Callable[[], None]:
    """Work that runs Python with some arguments, after deleting the folder `fresh`."""

    def work() -> None:
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        ended = subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True
        )
        if ended.returncode:
            raise UhiscaleError(f"A benchmark's command failed:\n{ended.stderr[-2000:]}")

    return work


def _pin(cores: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def _best_run(contender: Contender) -> tuple[float, Any]:
    work, times = contender.prepare(), []
    for _ in range(contender.runs):
        answer, began = None, time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return min(times), answer
