"""The `uhiscale` command."""

import atexit
import errno
import gc
import io
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from uhiscale import __version__
from uhiscale.cli import batch, bench, fetch, shortcuts, studies
from uhiscale.errors import UhiscaleError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    fetch.fetch,
    *shortcuts.COMMANDS,
    *(studies.init, studies.check, studies.run),
    *(batch.submit, batch.status, batch.cancel, bench.bench),
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"uhiscale {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Urban heat studies from Landsat, on a laptop or a cluster."""


def _stop(number: int, _frame: FrameType | None) -> None:
    print("Stopping. Run the same command again to resume.", file=sys.stderr)
    signal.signal(number, _be_patient)
    sys.exit(128 + number)


def _be_patient(number: int, _frame: FrameType | None) -> None:
    print("Still cleaning up. Once more leaves at once; then run uhiscale cancel.", file=sys.stderr)
    signal.signal(number, signal.SIG_DFL)


def main() -> None:
    # Searching the libraries for cycles, as they load and again on exit, takes most of a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app(prog_name="uhiscale")
    except UhiscaleError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            sys.exit(
                f"Error: The disk is full ({error}). Nothing finished is lost: "
                "make room, and run the same command again to resume."
            )
        sys.exit(f"Error: {error}")
