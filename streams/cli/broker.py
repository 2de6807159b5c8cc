import signal
from contextlib import suppress
from pathlib import Path

import click

from .options import option


@click.command("broker")
@option("--port", default=9092, type=click.IntRange(0, 65535), help="On 127.0.0.1; 0 takes a free one.")
@option(
    "--data-dir",
    default="kafka-data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the topics are kept.",
)
def command(port: int, data_dir: Path) -> None:
    """Run one Apache Kafka node on loopback, until Ctrl-C.

    It needs Java 17 or later, and Maven for the first run.
    """
    from ..kafka.apache import ApacheKafka

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ApacheKafka(data_dir, port) as kafka:
        click.echo(f"Apache Kafka is ready on {kafka.address}, with its data in {data_dir}", err=True)
        kafka.wait()
