"""Where the live view goes: a whole terminal, or plain lines for a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from .board import Board
from .view import draw, headline, status

FRAME_SECONDS = 0.5
_LINE_SECONDS = 5


@contextmanager
def screen(board: Board, title: str) -> Iterator[Callable[[], None]]:
    """Gives a function that shows the board as it is now. The last frame stays when the block ends."""
    console = Console(highlight=False)
    if not console.is_terminal or console.is_dumb_terminal:
        lines = _Lines(board)
        try:
            yield lines.show
        finally:
            lines.show(last=True)
        return
    try:
        with Live(console=console, screen=True, auto_refresh=False) as live:
            yield lambda: live.update(draw(board, title, *console.size), refresh=True)
    finally:
        console.print(draw(board, title, console.width, console.height - 2))


class _Lines:
    def __init__(self, board: Board) -> None:
        self._board, self._due = board, time.monotonic() + 2 * FRAME_SECONDS
        self._printed: set[str] = set()

    def show(self, last: bool = False) -> None:
        for alert in self._board.alerts:
            if alert.key not in self._printed:
                print("ALERT", headline(alert).plain, flush=True)
        self._printed = {alert.key for alert in self._board.alerts}
        if last or time.monotonic() > self._due:
            self._due = time.monotonic() + _LINE_SECONDS
            labels = ", ".join(f"{count:,} {label}" for label, count in self._board.labels.items())
            print(time.strftime("%H:%M:%S"), status(self._board).plain, " ", labels, flush=True)
