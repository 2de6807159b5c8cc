"""The one front door. Each command is the `command` of the module that has its name."""

import atexit
import gc
import os
import sys
import threading
from importlib import import_module

import click

from ...core.errors import SkipstreamError
from ...core.escaping import printable
from ...lexicons.errors import LexiconError

COMMANDS = (
    "demo",
    "classify",
    "explain",
    "train",
    "evaluate",
    "broker",
    "check",
    "worker",
    "replay",
    "ingest",
    "watch",
    "dashboard",
    "report",
    "watchlist",
    "notify",
    "models",
    "retrain",
    "label",
    "lexicon",
    "reproduce",
    "distill",
    "build-stem",
)


class Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module("." + cmd_name.replace("-", "_"), __package__).command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="skipstream")
@click.option("--end-with-stdin", is_flag=True, hidden=True)  # for the demo's child processes
def skipstream(end_with_stdin: bool) -> None:
    """Sentiment for a live tweet firehose."""
    if end_with_stdin:
        threading.Thread(target=_end_with_stdin, daemon=True).start()


def _end_with_stdin() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, even after kill -9
    os._exit(1)


def main() -> None:
    # The matrices here are small, and idle BLAS threads would spin on the cores that workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["report"]:  # Arrow's own allocator would hold freed memory that NumPy could use
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Start-up makes many objects and little garbage, and at exit there is no point in collecting it.
    gc.set_threshold(500_000 if sys.argv[1:2] == ["classify"] else 100_000, 50, 100)
    atexit.register(gc.freeze)
    try:
        skipstream(prog_name="skipstream")
    except (SkipstreamError, LexiconError) as error:
        sys.exit(f"skipstream: {printable(str(error))}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        sys.exit(f"skipstream: {printable(cause)}")
