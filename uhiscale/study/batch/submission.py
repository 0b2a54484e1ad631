"""Queueing studies as batch jobs."""

import os
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uhiscale.atomic import replacing
from uhiscale.cluster import slurm
from uhiscale.cluster.base import job_name, logs_of
from uhiscale.cluster.scripts import driver_script, worker_script
from uhiscale.cluster.site import Site, read_site
from uhiscale.errors import UhiscaleError
from uhiscale.study.batch.jobs import inspect
from uhiscale.study.output import OutputFolder
from uhiscale.study.planning import PlannedStudy
from uhiscale.study.runner import REPORT, pending_steps, plan_file
from uhiscale.study.status import STATE_FOLDER, Submission, cancel_request


@dataclass(frozen=True)
class Batch:
    """Studies that go to the queue as one job, or as one array."""

    studies: Sequence[PlannedStudy]
    site_file: Path
    site: Site
    # Passed on to `uhiscale run`.
    options: Sequence[str]
    has_work: bool

    @classmethod
    def plan(
        cls,
        studies: Sequence[Path],
        site_file: Path,
        output: Path | None = None,
        crs: str | None = None,
        dashboard: bool = False,
    ) -> "Batch":
        """Check every study. With several, each gets a folder of its own name under `output`."""
        site = read_site(site_file)
        if output and len(studies) > 1:
            stems = [path.stem for path in studies]
            folders = [path.absolute().parent.name for path in studies]
            names = stems if len(set(stems)) == len(stems) else folders
            planned = [
                plan_file(s, output / name, crs) for s, name in zip(studies, names, strict=True)
            ]
        else:
            planned = [plan_file(study, output, crs) for study in studies]
        outputs, has_work = [study.output for study in planned], False
        for study in planned:
            if outputs.count(study.output) > 1:
                raise UhiscaleError(f"Two studies would write to {study.output}. Rename one.")
            if (
                pending_steps(study, OutputFolder(study.output))
                or not (study.output / REPORT).exists()
            ):
                has_work = True
        options = (["--crs", crs] if crs else []) + ["--dashboard"] * dashboard
        return cls(planned, site_file, site, options, has_work)

    @property
    def _state(self) -> Path:
        return self.studies[0].output / STATE_FOLDER

    @property
    def name(self) -> str:
        return job_name(self._state, "study" if len(self.studies) == 1 else "array")

    @property
    def _site_copy(self) -> Path:
        return self._state / f"site-{zlib.crc32(self.site_file.read_bytes()):08x}.yaml"

    def scripts(self) -> dict[str, str]:
        """The script to queue, and the one that it would queue in turn for its workers."""
        site, options = self.site, list(self.options)
        if site.way == "elastic":
            options += ["--site", str(self._site_copy)]
        elif site.way == "allocation" and site.interface:
            options += ["--interface", site.interface]
        runs = [(Path(os.path.abspath(s.study.document.path)), s.output) for s in self.studies]
        scripts = {"driver": driver_script(site, self.name, runs, options)}
        if site.way == "elastic":
            name = job_name(self._state, "workers")
            scripts["workers"] = worker_script(site, name, self._state / "access-KEY", "TAG")
        return scripts

    def verdict(self) -> str:
        """What SLURM says of the scripts. Raises if it would refuse one."""
        return [slurm.verdict(script) for script in self.scripts().values()][-1]

    def submit(self) -> str:
        for study in self.studies:
            if (found := inspect(study.output)).is_active:
                raise UhiscaleError(
                    f"{study.output} is already in use: {found.headline} Wait, or cancel it first."
                )
        self.verdict()
        for study in self.studies:
            (study.output / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
            cancel_request(study.output).unlink(missing_ok=True)
        # A copy, so that editing the profile does not change a job that is waiting.
        with replacing(self._site_copy) as draft:
            draft.write_bytes(self.site_file.read_bytes())
        logs, name, queued = logs_of(self._state), self.name, time.time()
        try:
            job = slurm.submit(self.scripts()["driver"], logs)
        except (KeyboardInterrupt, SystemExit):
            # SLURM may have taken the job, and no one has its ID.
            slurm.cancel_named(name)
            raise
        for index, study in enumerate(self.studies):
            own = f"{job}_{index}" if len(self.studies) > 1 else job
            Submission(job=own, name=name, log=logs / f"{own}.log", queued=queued).write(
                study.output
            )
        return job
