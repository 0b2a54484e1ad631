"""The one door to Dask: many small tasks that share one large argument."""

import queue
import resource
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from uhiscale.atomic import replacing
from uhiscale.errors import UhiscaleError

if TYPE_CHECKING:
    from distributed import Client, Future

_WATCH_INTERVAL_S = 0.2

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Arrays = TypeVar("Arrays", bound=tuple[np.ndarray, ...])


@dataclass(frozen=True)
class Supervision:
    """How the tasks started from this thread are run, watched and remembered."""

    client: "Client | None" = None
    # The tasks that can run at once, if that is known better than the client knows it.
    cores: int = 0
    # Called with a label, the tasks done and their total.
    progress: Callable[[str, int, int], None] = lambda *_: None
    checkpoints: Path | None = None
    # Called often while waiting. It raises to abandon the tasks.
    watch: Callable[[], None] = lambda: None
    # Called with the most bytes that a worker held during a task.
    note_memory: Callable[[int], None] = lambda _: None
    is_local: bool = False
    # A task has one core, so the tasks that it starts run in turn.
    is_task: bool = False


_UNSUPERVISED = Supervision()
supervision: ContextVar[Supervision] = ContextVar("supervision", default=_UNSUPERVISED)


@contextmanager
def on_threads() -> Iterator[None]:
    """Keep tasks in this process, whatever client there is."""
    token = supervision.set(Supervision(is_local=True))
    try:
        yield
    finally:
        supervision.reset(token)


def current_client() -> "Client | None":
    """The study's client, or the user's own if there is one."""
    if supervision.get().client or supervision.get().is_local or "distributed" not in sys.modules:
        return supervision.get().client
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def worker_threads() -> int:
    """How many tasks can run at once."""
    from dask.system import CPU_COUNT

    if cores := supervision.get().cores:
        return cores
    client = current_client()
    return max(sum(client.nthreads().values()), 1) if client else CPU_COUNT


def each_result(
    label: str,
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    done_before: int = 0,
    sizes: Sequence[int] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Run `function(shared, item)` for each item, and yield (index, result) as they finish.

    Progress counts each item as its size, or as 1. With no `label`, none is shown.
    """
    report = supervision.get().progress if label else _UNSUPERVISED.progress
    sizes = sizes or [1] * len(items)
    done, total = done_before, done_before + sum(sizes)
    report(label, done_before, total)
    client, job = current_client(), partial(function, shared)
    if items:
        results = (
            _on_cluster(client, job, items) if client else enumerate(map_on_threads(job, items))
        )
        for index, result in results:
            yield index, result
            done += sizes[index]
            report(label, done, total)


def map_tasks(
    label: str, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    """The results of `function(shared, item)`, in the order of the items."""
    results = dict(each_result(label, function, shared, items))
    return [results[index] for index in range(len(items))]


def map_resumable(
    label: str,
    function: Callable[[Shared, Item], Arrays],
    shared: Shared,
    items: Sequence[Item],
    kind: Callable[..., Any] = lambda *arrays: arrays,
) -> list[Arrays]:
    """Like `map_tasks` for tuples of arrays, of any `kind`, which a study keeps to resume.

    `label` must be unique within a step.
    """
    folder = supervision.get().checkpoints
    if folder is None:
        return map_tasks(label, function, shared, items)
    paths = [folder / label / f"{index}.npz" for index in range(len(items))]
    results = {}
    for index, path in enumerate(paths):
        if path.exists() and path.stat().st_size:
            with np.load(path) as arrays:
                results[index] = kind(*arrays.values())
    missing = [index for index in range(len(items)) if index not in results]
    pending = [items[index] for index in missing]
    for place, result in each_result(label, function, shared, pending, len(results)):
        with replacing(paths[missing[place]]) as draft, draft.open("wb") as file:
            np.savez(file, *result)
        results[missing[place]] = result
    return [results[index] for index in range(len(items))]


def side_by_side(first: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
    """Run jobs that each start tasks, so that one's tasks fill the others' pauses."""
    with ThreadPoolExecutor(len(others) or 1) as threads:
        later = [threads.submit(copy_context().run, job) for job in others]
        return [first(), *(future.result() for future in later)]


def map_on_threads(job: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """Run on this process's threads, for work on data that is already here."""
    from dask.threaded import get

    if supervision.get().is_task:
        return list(map(job, items))
    graph = {("task", index): (partial(_apply, item, job),) for index, item in enumerate(items)}
    return list(get(graph, list(graph)))


def _on_cluster(
    client: "Client", job: Callable[[Any], Result], items: Sequence[Any]
) -> Iterator[tuple[int, Result]]:
    name = f"{getattr(job, 'func', job).__name__.strip('_')}-{uuid.uuid4().hex}"
    # As a task of its own, the job reaches each worker once and outlives the loss of any.
    carried = client.submit(partial(_itself, job), key=f"share-{name}")
    places: dict[Any, int] = {(name, index): index for index in range(len(items))}
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    waiting = {f.key: f for f in client.map(_measured, items, key=list(places), job=carried)}
    try:
        for future in waiting.values():
            future.add_done_callback(finished.put)
        while waiting:
            supervision.get().watch()
            try:
                batch = [finished.get(timeout=_WATCH_INTERVAL_S)]
            except queue.Empty:
                continue
            batch += [finished.get() for _ in range(finished.qsize())]
            gathered: list[tuple[Result, int]] = _gathered(client, batch)
            for future, (result, peak) in zip(batch, gathered, strict=True):
                supervision.get().note_memory(peak)
                waiting.pop(future.key).release()
                yield places[future.key], result
    finally:
        carried.release()
        for future in waiting.values():
            future.release()


def _gathered(client: "Client", futures: list["Future"]) -> Any:
    """Results come from their workers, and one that has frozen must not stop the watch."""
    import asyncio

    loop = client.loop.asyncio_loop  # type: ignore[union-attr]
    coming = asyncio.run_coroutine_threadsafe(client.gather(futures, asynchronous=True), loop)
    while not wait([coming], _WATCH_INTERVAL_S).done:
        supervision.get().watch()
    return coming.result()


def _itself(job: Result) -> Result:
    return job


def _measured(item: Item, job: Callable[[Item], Result]) -> tuple[Result, int]:
    # Linux can forget a process's earlier peak. macOS cannot, and counts in bytes.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    result, peak = _apply(item, job), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024)


def _apply(item: Item, job: Callable[[Item], Result]) -> Result:
    token = supervision.set(Supervision(cores=1, is_local=True, is_task=True))
    try:
        return job(item)
    except (UhiscaleError, OSError) as error:
        # GDAL's errors do not unpickle, and Dask would wrap the whole chain in a bare Exception.
        error.__cause__ = error.__context__ = None
        raise
    finally:
        supervision.reset(token)
