"""Telling the user how a run is going: bars in a terminal, plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

LINE_INTERVAL_S = 10


class Reporter:
    """Says nothing."""

    def say(self, message: str) -> None:
        """A line that stays."""

    def advance(self, step: str, stage: str, done: int, total: int) -> None:
        """Called from each step's thread, first with the tasks done by an earlier run."""


class Lines(Reporter):
    def __init__(self) -> None:
        self.lock = threading.Lock()
        # For each stage: when it began, what was done by then, and when it was last shown.
        self.stages: dict[tuple[str, str], tuple[float, int, float]] = {}

    def say(self, message: str) -> None:
        with self.lock:
            print(message, file=sys.stderr, flush=True)

    def advance(self, step: str, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        began, before, shown = self.stages.setdefault((step, stage), (now, done, now))
        if done == total:
            resumed = f", {before} of them by an earlier run" if before else ""
            self.say(f"{step}: {stage}: {done}/{total} in {now - began:.1f} s{resumed}")
            del self.stages[step, stage]
        elif now - shown >= LINE_INTERVAL_S and done > before:
            left = timedelta(seconds=round((now - began) * (total - done) / (done - before)))
            self.say(f"{step}: {stage}: {done}/{total}, {left} left")
            self.stages[step, stage] = began, before, now


class Bars(Reporter):
    def __init__(self, progress: Any) -> None:
        self.progress = progress
        self.bars: dict[str, int] = {}

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, soft_wrap=True)

    def advance(self, step: str, stage: str, done: int, total: int) -> None:
        name = f"{step}: {stage}"
        if name not in self.bars:
            self.bars[name] = self.progress.add_task(name, total=total, completed=done)
        self.progress.update(self.bars[name], completed=done, total=total)


@contextmanager
def reporter(quiet: bool = False) -> Iterator[Reporter]:
    if quiet or not sys.stderr.isatty():
        yield Reporter() if quiet else Lines()
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console.Console(stderr=True),
    ) as bars:
        yield Bars(bars)
