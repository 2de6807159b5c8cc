"""A `skipstream` command as a child process that cannot outlive the demo."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...lexicons.errors import SkipstreamError
from ..kafka.connection import Connection


@contextmanager
def child(connection: Connection, folder: Path, *arguments: str) -> Iterator[Callable[[], str]]:
    """Gives a function that returns the last line of the child's log, or raises it if the child has ended."""
    log = folder / f"{arguments[0]}.log"

    def check() -> str:
        ended = process.poll() is not None
        said = log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("skipstream: ")
        if ended:
            raise SkipstreamError(f"{arguments[0]} stopped: {said or f'exit status {process.returncode}'}")
        return said

    command = [sys.executable, "-P", "-m", __spec__.name, *arguments]
    environment = os.environ | connection.environment()
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment
        ) as process,
    ):
        try:
            yield check
        finally:
            process.kill()  # nothing that it holds outlives the broker
            process.wait()


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, even after kill -9
    os._exit(1)


if __name__ == "__main__":
    from ..cli.app import main

    threading.Thread(target=_end_with_parent, daemon=True).start()
    main()
