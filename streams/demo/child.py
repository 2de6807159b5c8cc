"""A `skipstream` command as a child process that cannot outlive the demo."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from ..models.layout import DEMO_FOLDER


@contextmanager
def child(connection: Connection, folder: Path, *arguments: str) -> Iterator[Callable[[], str]]:
    """Gives a function that returns the last line of the child's log, or raises it if the child has ended."""
    log = folder / f"{arguments[0]}.log"

    def check() -> str:
        ended = process.poll() is not None
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("skipstream: ")
        if ended:
            cause = last_line or f"exit status {process.returncode}"
            raise SkipstreamError(f"{arguments[0]} stopped: {cause}")
        return last_line

    command = [sys.executable, "-P", "-m", "skipstream.streams.cli", "--end-with-stdin", *arguments]
    environment = os.environ | connection.environment() | {DEMO_FOLDER: str(folder)}
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment
        ) as process,
    ):
        try:
            yield check
        finally:
            process.kill()  # the broker's data is temporary, so a clean stop would save nothing
            process.wait()
