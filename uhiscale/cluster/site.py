"""Site profiles: what to ask of a SLURM cluster, and how to get ready on its nodes."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uhiscale.cluster.resources import LEAST_WORKER_MEMORY, Allowance
from uhiscale.config.documents import read_document
from uhiscale.config.settings import Lines, Settings
from uhiscale.errors import UhiscaleError

FORMAT_VERSION = 1
Mode = Literal["node", "allocation", "elastic"]
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_OWN_OPTIONS = re.compile(
    r"(?:^|\s)(--(?:job-name|array|clusters?|output|error|wait|wrap)\b|-[JaMoeW])"
)
_NUMBER = r"\d+(?:[.,]\d\d?)?"


def parse_memory(value: object) -> int:
    """Bytes. As in SLURM, G and GB both mean GiB."""
    match = re.fullmatch(rf"({_NUMBER})\s*([mgt])(?:i?b)?", str(value).strip().lower())
    if not match:
        raise UhiscaleError(f"{value!r} is not an amount of memory. Give its unit, as in 64GiB.")
    return int(float(match[1].replace(",", ".")) * 1024 ** (2 + "mgt".index(match[2])))


def parse_duration(value: object) -> timedelta:
    """SLURM's forms (minutes, M:S, H:M:S, D-H, D-H:M, D-H:M:S), or one like 2h or 1h 30min."""
    text = str(value).strip().lower()
    part = rf"({_NUMBER})\s*(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\s*"
    if re.fullmatch(f"(?:{part}){{1,4}}", text):
        amounts = [(n.replace(",", "."), unit) for n, unit in re.findall(part, text)]
    elif re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        numbers = re.split("[-:]", text)
        units = "dhms" if "-" in text else "hms" if len(numbers) == 3 else "ms"
        amounts = list(zip(numbers, units, strict=False))
    else:
        amounts = []
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in amounts)
    if not amounts or seconds > 1e9:
        raise UhiscaleError(f"{value!r} is not a duration. Write it like 02:00:00 or 2h.")
    return timedelta(seconds=seconds)


def _walltime(value: object) -> timedelta:
    if re.fullmatch(r"\d+:\d+", str(value).strip()):
        raise UhiscaleError(
            f"SLURM would read the walltime {value} as minutes and seconds. "
            f"Write {value}:00 for hours and minutes, or 00:{value}."
        )
    if not (duration := parse_duration(value)):
        raise UhiscaleError("The walltime must be more than 0.")
    return duration


def _timeout(value: object) -> timedelta:
    if str(value).strip().isdigit():
        raise UhiscaleError(f"Give the timeout {value} its unit, as in {value}s or {value}min.")
    return parse_duration(value)


def _expandable(text: str) -> str:
    if re.search(r"\$(\(|\{(?![A-Za-z_]\w*\}))", text):
        raise UhiscaleError(f"In {text!r}, only $NAME and ${{NAME}} work. Set one in `prologue`.")
    return text


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:@+=/-]+", text):
        raise UhiscaleError(f"{text!r} may hold only letters, digits and . , : @ + = / - _")
    return text


def _directive(text: str) -> str:
    text = text.removeprefix("#SBATCH").strip()
    if not re.fullmatch(r"--?[A-Za-z][^\r\n]*", text):
        raise UhiscaleError(f"{text!r} is not one sbatch option, such as --constraint=skylake.")
    if taken := _OWN_OPTIONS.search(text):
        raise UhiscaleError(f"uhiscale sets {taken[1]} itself, to find its jobs and their logs.")
    return text


Word = Annotated[str, AfterValidator(_word)]
Place = Annotated[str, AfterValidator(_expandable)]
Walltime = Annotated[timedelta, BeforeValidator(_walltime)]
Duration = Annotated[timedelta, BeforeValidator(_timeout)]


class Site(Settings):
    cores: int = Field(ge=1, le=4096, description="On each node.")
    memory: Annotated[int, BeforeValidator(parse_memory)] = Field(
        description="On each node, like `64GiB`. `G` and `GB` mean the same."
    )
    jobs: int = Field(1, ge=1, le=10_000, description="Nodes, or at most so many worker jobs.")
    mode: Mode | None = Field(None, description="By default `node` for one job, else `elastic`.")
    partition: Word | None = Field(None, description="The queue.")
    account: Word | None = Field(None, description="The project to charge.")
    qos: Word | None = Field(None, description="The quality of service.")
    walltime: Walltime = Field("1h", validate_default=True, description="Of each job.")
    driver_walltime: Walltime | None = Field(None, description="Of an elastic study's driver job.")
    memory_request: Literal["node", "cpu", "none"] = Field(
        "node", description="Ask with `--mem`, with `--mem-per-cpu`, or not at all."
    )
    exclusive: bool = Field(False, description="Ask for whole nodes.")
    gpus: Word | None = Field(None, description="On each node: a number, or like `a100:2`.")
    directives: Lines = Field([], description="More sbatch options.")
    array_limit: int | None = Field(
        None, ge=1, description="Studies at once. If elastic, by default 1."
    )
    interface: Word | None = Field(None, description="The network between nodes, like `ib0`.")
    driver_interface: Word | None = Field(None, description="The login node's, if it differs.")
    modules: list[str] = Field([], description="To load in each job.")
    prologue: Lines = Field([], description="Shell commands to run after that.")
    python: Place | None = Field(None, description="On the nodes. By default, the one in use here.")
    scratch: Place | None = Field(None, description="A folder on each node. May hold `$VARIABLES`.")
    start_timeout: Duration = Field(
        "5min", validate_default=True, description="For a running job's workers to join."
    )
    idle_timeout: Duration = Field(
        "1min", validate_default=True, description="Before a job with no work is released."
    )
    version: int = Field(FORMAT_VERSION, le=FORMAT_VERSION, description="The format of the file.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.mode == "node" and self.jobs > 1:
            raise UhiscaleError(f"The mode `node` is one job, not {self.jobs}. Use another mode.")
        if self.memory < LEAST_WORKER_MEMORY // 2:
            raise UhiscaleError(f"{self.memory >> 20} MiB is too little. A worker needs 1 GiB.")
        self.options()
        return self

    @property
    def way(self) -> Mode:
        return self.mode or ("node" if self.jobs == 1 else "elastic")

    @property
    def workers_per_node(self) -> int:
        return Allowance(self.cores, self.memory).workers

    def options(self) -> list[str]:
        return list(map(_directive, self.directives))


def read_site(path: Path) -> Site:
    document = read_document(Path(os.path.abspath(path)), numbers_as_text=True)
    return document.validate(Site, document.content)
