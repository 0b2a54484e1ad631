"""The output folder: its lock, what is finished in it, and how a step's results get there.

A step works in a hidden folder named after its fingerprint. Earlier results stay in place until
the new ones are complete, and a killed run finds its work where it left it.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
from pydantic import BaseModel, ConfigDict

from uhiscale.atomic import UNFINISHED, write_text
from uhiscale.errors import UhiscaleError
from uhiscale.report.findings import Findings
from uhiscale.study.ledger import Ledger
from uhiscale.study.planning import PlannedStep
from uhiscale.study.results import Results
from uhiscale.study.status import STATE_FOLDER, read_record


class Record(BaseModel):
    """A finished step."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: int = 1
    fingerprint: str
    # The size of each file, and the number of files in each store.
    files: dict[str, int]
    findings: Findings
    seconds: dict[str, float]
    # The most that a worker held during any of its tasks.
    worker_bytes: int = 0


class OutputFolder:
    def __init__(self, path: Path, notify: Callable[[str], None] = lambda _: None) -> None:
        self.path, self.state = path, path / STATE_FOLDER
        if path.exists() and not path.is_dir():
            raise UhiscaleError(f"{path} is a file, so it cannot be the output folder.")
        self.ledger = Ledger(path, self.state, notify)

    @classmethod
    @contextmanager
    def locked(cls, path: Path, notify: Callable[[str], None]) -> Iterator["OutputFolder"]:
        """The folder, for this run alone. The lock ends with the process, however that ends."""
        state = cls(path).state
        state.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(state / "lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise UhiscaleError(
                f"Another run is using {path}. Wait for it to end, or choose another folder."
            ) from error
        with lock:
            yield cls(path, notify)

    def finished(self, step: PlannedStep) -> Record | None:
        """The step's record, if its results are all here and up to date."""
        record = read_record(Record, self._record_path(step))
        if record and record.fingerprint == step.fingerprint and not self._work(step).exists():
            sizes = {name: _size(self.path / name) for name in record.files}
            return record if sizes == record.files else None
        return None

    def kept_work(self, steps: Sequence[PlannedStep]) -> int:
        """How many files of unfinished steps another run would not have to make again."""
        walks = (os.walk(self._work(step)) for step in steps)
        return sum(
            not name.endswith((UNFINISHED, ".arrow", ".json"))
            for walk in walks
            for folder, _, names in walk
            if not Path(folder).name.startswith(".")
            for name in names
        )

    def require_free(self, step: PlannedStep) -> None:
        self.ledger.require_free(f"{step.name}.tif")
        for name in (f"{step.name}.zarr", *step.plan.makes):
            self.ledger.require_free(f"{step.name}/{name}")

    def begin(self, step: PlannedStep) -> Results | None:
        """Where the step is to work; None if it had finished and only `publish` is left."""
        work = self._work(step)
        for other in work.parent.glob("*"):
            if other != work:
                shutil.rmtree(other)
        if (work / "record.json").exists():
            return None
        results = Results(step.name, work / "results", work / "scratch")
        earlier = read_record(Record, self._record_path(step))
        if earlier and earlier.fingerprint == step.fingerprint and not work.exists():
            # Some results have been deleted. The maps need not be computed again.
            for name in earlier.files:
                if (self.path / name).is_dir():
                    draft = shutil.copytree(self.path / name, work / "copy")
                    (results.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    draft.rename(results.folder / name)
        results.folder.mkdir(parents=True, exist_ok=True)
        return results

    def finish(
        self, step: PlannedStep, results: Results, seconds: dict[str, float], worker_bytes: int
    ) -> None:
        made = [*results.folder.glob("*.tif"), *results.folder.glob("*/*")]
        files = {
            path.relative_to(results.folder).as_posix(): _size(path)
            for path in sorted(made)
            if not path.name.endswith(UNFINISHED)
        }
        record = Record(
            fingerprint=step.fingerprint,
            files=files,
            findings=results.findings,
            seconds=seconds,
            worker_bytes=worker_bytes,
        )
        write_text(self._work(step) / "record.json", record.model_dump_json())

    def publish(self, step: PlannedStep) -> Record:
        """Move a finished step's results into place. Safe to repeat after a kill."""
        work, path = self._work(step), self._record_path(step)
        record = Record.model_validate_json((work / "record.json").read_bytes())
        for name in record.files:
            self.ledger.require_free(name)
        if earlier := read_record(Record, path):
            # While files of two runs are mixed, neither counts as finished.
            write_text(path, earlier.model_copy(update={"fingerprint": ""}).model_dump_json())
            for name in earlier.files.keys() - record.files.keys():
                self.ledger.remove(name)
        for name in record.files:
            if (work / "results" / name).exists():
                self.ledger.put(work / "results" / name, name)
        write_text(path, record.model_dump_json())
        shutil.rmtree(work.rename(work.with_suffix(".done")))
        return record

    def write(self, name: str, text: str) -> None:
        write_text(self.state / "draft", text)
        self.ledger.put(self.state / "draft", name)

    def _record_path(self, step: PlannedStep) -> Path:
        return self.state / "steps" / f"{step.name}.json"

    def _work(self, step: PlannedStep) -> Path:
        return self.state / "work" / step.name / step.fingerprint


def _size(path: Path) -> int:
    if path.is_dir():
        return sum(file.is_file() for file in path.glob("*/c/*/*")) + (path / "zarr.json").exists()
    return path.stat().st_size if path.exists() else -1
