import signal
import threading
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from .kafka_options import kafka_options
from .options import Number, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.command("notify")
@click.argument("urls", metavar="URL...", nargs=-1, required=True, envvar="SKIPSTREAM_NOTIFY_URLS")
@option("--dashboard-url", default="http://127.0.0.1:8050", help="Where links lead.")
@option("--gather", default=10.0, type=Number(0, 86_400), help="Seconds of alerts in one message.")
@option("--test", is_flag=True, help="Send one message to each URL now, and end. Needs no broker.")
@kafka_options
def command(
    urls: tuple[str, ...], dashboard_url: str, gather: float, test: bool, connection: "Connection"
) -> None:
    """Send alerts to Slack, e-mail, Teams or any webhook.

    Each URL is in Apprise's form. Other users of the machine can read a command line, so give one
    that holds a secret in SKIPSTREAM_NOTIFY_URLS, with spaces between several.
    """
    from ..logs import configure_logging
    from ..notify.notifier import Notifier

    notifier = Notifier(connection, urls, dashboard_url, gather)
    if test:
        if failed := notifier.test():
            raise SkipstreamError(f"could not reach {', '.join(failed)}")
        click.echo("Sent a test message to each", err=True)
        return
    configure_logging()
    stop = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: stop.set())
    notifier.run(stop)
