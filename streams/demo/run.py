"""Starts the parts, shows the view, and stops them again."""

import itertools
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rich.console import Console

from ...core.errors import SkipstreamError
from ...core.files import FileOptions
from ...core.labels import LABELS
from ...core.search.watchlist import ALL, read_watch_list
from ...core.tweet import Tweet
from ..feeds.replay import paced, tweet_batches
from ..kafka.apache import free_port
from ..kafka.embedded import embedded_broker
from ..watch.board import Board, follow
from ..watch.screen import FRAME_SECONDS, screen
from .child import child
from .closing import close_windows
from .sender import Sender
from .story import DATA, RATE, in_real_time, story

_STARTING = "Starting a broker, a worker and the dashboard"
_START_FRAME_SECONDS = 0.1
_USUAL_PORT = 8050
_REVIEWS_AN_HOUR = 7_200  # so that the Review page soon has enough to retrain on


class Demo(NamedTuple):
    file: Path | None
    reading: FileOptions
    live: str | None
    url: str | None
    watch: Path | None
    rate: float | None
    once: bool
    quiet: bool
    port: int | None = None

    def title(self, address: str) -> str:
        source = self.live or (self.file.name if self.file else "model-written posts, staged outage")
        return " · ".join(filter(None, ["skipstream demo", address, source, "Ctrl-C to stop"]))

    def tweets(self) -> Iterator[list[Tweet]]:
        """A file that cannot be read fails here, before anything has started."""
        if not self.file:
            ticks = story(self.once)
            return paced(ticks, self.rate) if self.rate or (self.once and self.quiet) else in_real_time(ticks)
        batches = tweet_batches([self.file], self.reading, loop=not self.once and self.file.is_file())
        first = next(batches, None)
        if not first:
            raise SystemExit(1)  # the reader has said that it found no tweets
        return paced(itertools.chain([first], batches), self.rate or (None if self.once else RATE))


def run_demo(demo: Demo) -> dict[str, int]:
    """Run until Ctrl-C, or with `once` until every tweet is through. Returns the counts."""
    pipeline = _Pipeline()
    with suppress(KeyboardInterrupt), ExitStack() as parts:
        with Console(stderr=True).status(_STARTING):
            sender = pipeline.start(demo, parts)
        board = pipeline.board
        if pipeline.address:
            said = f"The dashboard is at {pipeline.address.partition('?')[0]}\nSign in at {pipeline.address}"
            print(said, file=sys.stderr if demo.quiet else None, flush=True)
        if not demo.quiet:
            pipeline.show = parts.enter_context(screen(board, demo.title(pipeline.address)))
        pipeline.run_until(lambda: demo.once and not sender.is_alive() and _handled(board) >= sender.sent)
        if not demo.quiet and sender.sent:
            close_windows(sender.connection)
            through = datetime.fromtimestamp(sender.last_sent, UTC)
            pipeline.run_until(lambda: ALL in board.trends and board.trends[ALL][-1].end > through)
    return _summary(pipeline.board, None if demo.live or not pipeline.sender else pipeline.sender.sent)


class _Pipeline:
    def __init__(self) -> None:
        self.board = Board()
        self.sender: Sender | None = None
        self.show: Callable[[], None] = lambda: None
        self.address = ""  # the link that signs in to the dashboard
        self._check_feed: Callable[[], str] = lambda: ""
        self._check_dashboard: Callable[[], str] = lambda: ""

    def start(self, demo: Demo, parts: ExitStack) -> Sender:
        watch = demo.watch or DATA / ("everyday.toml" if demo.file or demo.live else "story.toml")
        tweets = iter(()) if demo.live else demo.tweets()
        if demo.watch:
            read_watch_list(demo.watch)
        port = _free_port() if demo.port is None or demo.once else free_port(demo.port)
        folder = Path(parts.enter_context(TemporaryDirectory(prefix="skipstream-demo-")))
        connection = parts.enter_context(embedded_broker())
        worker = ["worker", f"--data-dir={folder}", "--metrics-host=127.0.0.1", "--metrics-port=0"]
        worker += [f"--watch={watch}", f"--review-budget={_REVIEWS_AN_HOUR}"]
        self._check_worker = parts.enter_context(child(connection, folder, *worker))
        if not demo.once:  # with `once`, the dashboard would stop before anyone could open it
            dashboard = ["dashboard", f"--data-dir={folder}", "--host=127.0.0.1", f"--port={port}"]
            self._check_dashboard = parts.enter_context(
                child(connection, folder, *dashboard, "--max-gigabytes=1", "--token=")
            )
        self.sender = Sender(connection, tweets)
        self.sender.start()
        parts.callback(self.sender.join, 2)
        parts.callback(self.sender.stop)
        self._updater = parts.enter_context(follow(connection))
        self.board = self._updater.board
        self.run_until(lambda: self._is_ready(demo), _START_FRAME_SECONDS)
        if demo.live:
            feed = ["ingest", demo.live, "--metrics-port=0", *([f"--url={demo.url}"] if demo.url else [])]
            self._check_feed = parts.enter_context(child(connection, folder, *feed))
        self.sender.released.set()
        return self.sender

    def run_until(self, done: Callable[[], object], pause: float = FRAME_SECONDS) -> None:
        finished = False
        while not finished:
            time.sleep(pause)
            self._updater.update()
            finished = bool(done())
            self._check_worker()
            if announced := re.search(r"Sign in at (http://\S+)", self._check_dashboard()):
                self.address = announced[1]
            self.board.feed_said = self._check_feed().rpartition(" WARNING ")[2]
            if self.sender and self.sender.failure:
                raise self.sender.failure
            self.show()

    def _is_ready(self, demo: Demo) -> bool:
        return any(report.partitions for report in self.board.workers) and bool(demo.once or self.address)


def _free_port() -> int:
    """The dashboard's usual one if it is free, or else 0, which is any."""
    with suppress(SkipstreamError):
        return free_port(_USUAL_PORT)
    return 0


def _handled(board: Board) -> int:
    return sum(sum(r.labels.values()) + r.skipped + r.rejected + r.notices for r in board.reports.values())


def _summary(board: Board, sent: int | None) -> dict[str, int]:
    """`labelled` counts the records of the labelled topic, which the skipped tweets are among."""
    reports = board.reports.values()
    labels = {label: sum(report.labels.get(label, 0) for report in reports) for label in LABELS}
    skipped = sum(report.skipped for report in reports)
    return {
        "sent": _handled(board) + sum(report.lag for report in reports) if sent is None else sent,
        "labelled": sum(labels.values()) + skipped,
        **labels,
        "skipped": skipped,
        "rejected": sum(report.rejected for report in reports),
    }
