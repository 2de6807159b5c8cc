import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from .kafka_options import kafka_options

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.command("watch")
@kafka_options
def command(connection: "Connection") -> None:
    """Show rate, lag, topics and alerts as they happen."""
    from ..kafka.topics import ensure_topics
    from ..watch.board import follow
    from ..watch.screen import FRAME_SECONDS, screen

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ensure_topics(connection, "labelled", "metrics", "trends", "alerts")
    title = f"skipstream · {connection.prefix} on {connection.broker} · Ctrl-C to stop"
    with suppress(KeyboardInterrupt), follow(connection) as updater, screen(updater.board, title) as show:
        while True:
            updater.update()
            show()
            time.sleep(FRAME_SECONDS)
