"""Every kind of step as a run of its own, on a small city and on one ten times Austin's size."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import yaml

from benchmarks.cases import AUSTIN_SIZE, WORK, Row, city
from benchmarks.main_job import CORES
from uhiscale.bench.harness import Contender, Measurement, command, measure
from uhiscale.study.steps import KINDS

SMALL_SIZE, LARGE_SIZE = 512, round(AUSTIN_SIZE * 10**0.5)
SMALL_SECONDS = 5
SEED = 11


@contextmanager
def nothing_compiled() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield


def timed(*arguments: object, fresh: Path | None = None, runs: int = 1) -> Measurement:
    work = partial(command, "-m", "uhiscale", *arguments, fresh=fresh)
    return measure(Contender("uhiscale", work, runs), CORES)


def studies(size: int) -> Iterator[tuple[str, Path]]:
    """For each kind, a study of its step and of those that it reads, which are done by then."""
    source, folder = city(size, SEED, in_full=True), WORK / f"steps-{size}"
    text = Path(__file__).with_name("every_step.yaml").read_text()
    whole = yaml.safe_load(text.replace("CITY", str(source)))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def needed(name: str) -> set[str]:
        settings = dict(whole["steps"][name])
        step = KINDS[settings.pop("do")].model_validate(settings, context={"base": folder})
        return {name}.union(*map(needed, step.inputs()))

    for kind in filter(KINDS.__contains__, whole["steps"]):
        steps = {name: step for name, step in whole["steps"].items() if name in needed(kind)}
        (path := folder / f"{kind}.yaml").write_text(
            yaml.safe_dump({**whole, "steps": steps, "output": "results"}, sort_keys=False)
        )
        yield kind, path


def every_step(size: int) -> dict[str, Measurement]:
    return {kind: timed("run", study) for kind, study in studies(size)}


def rows() -> Iterator[Row]:
    with nothing_compiled():
        first, small, large = map(every_step, (SMALL_SIZE, SMALL_SIZE, LARGE_SIZE))
    for kind in small:
        copies = large[kind].seconds / large["raster"].seconds
        yield Row(
            f"`{kind}`",
            small[kind],
            "at 85 Mpx",
            large[kind],
            f"first run {first[kind].seconds:.1f} s; {copies:.1f} copies",
            f"{SMALL_SECONDS} s",
            small[kind].seconds <= SMALL_SECONDS,
        )
    folder = WORK / f"steps-{LARGE_SIZE}"
    study = folder / "heat-forecast.yaml"
    for name, subject in (("check", study), ("status", folder / "results"), ("run", study)):
        taken = timed(name, subject, runs=2)
        case, is_met = (
            f"`uhiscale {name}`, the forecast at 85 Mpx done",
            taken.seconds <= SMALL_SECONDS,
        )
        yield Row(case, taken, "", None, "", f"{SMALL_SECONDS} s", is_met)
