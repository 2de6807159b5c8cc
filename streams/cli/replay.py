import math
import signal
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from .file_options import file_options
from .kafka_options import kafka_options
from .options import json_option, option
from .scores import print_scores

if TYPE_CHECKING:
    from ...core.files import FileOptions
    from ..kafka.connection import Connection

_say = partial(click.echo, err=True)


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@option("--rate", type=click.FloatRange(0.001), help="Tweets a second.  [default: flat out]")
@option("--loop", is_flag=True, help="Start again after the last file, until Ctrl-C.")
@option("--score", is_flag=True, help="Read the labelled topic back, and print the SemEval measures.")
@json_option
@file_options
@kafka_options
def command(
    files: tuple[Path, ...],
    rate: float | None,
    loop: bool,
    score: bool,
    as_json: bool,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    """Send files of tweets to the raw topic."""
    if rate is not None and math.isnan(rate):
        raise SkipstreamError("--rate must be a number")
    if loop and score:
        raise SkipstreamError("--loop never ends, so it cannot go with --score")
    for path in files:  # before anything is sent: a second try would send the earlier files twice
        if str(path) != "-":
            path.stat()
        if loop and not path.is_file():
            raise SkipstreamError(f"--loop needs files that can be read again, and {path} is not one")
    if score:
        _score(files, rate, as_json, reading, connection)
    else:
        _send(files, rate, loop, as_json, reading, connection)


def _send(
    files: tuple[Path, ...],
    rate: float | None,
    loop: bool,
    as_json: bool,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    from ..feeds.replay import send, tweet_batches
    from ..kafka.writer import BulkWriter

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with BulkWriter(connection, compression="none") as writer:  # lz4 would cost a tenth of the time
        started, interrupted = time.monotonic(), False
        try:
            send(writer, tweet_batches(files, reading, loop), rate)
        except KeyboardInterrupt:
            interrupted = True
        except SkipstreamError as error:  # a fault further down a file: say how far the stream got
            writer.flush()
            sent = f" ({writer.acknowledged:,} tweets were sent before this)" if writer.acknowledged else ""
            raise SkipstreamError(f"{error}{sent}") from error
    seconds = time.monotonic() - started
    if as_json:
        click.echo(f'{{"sent":{writer.acknowledged},"seconds":{seconds:.3f}}}')
    _say(f"Sent {writer.acknowledged:,} tweets to {connection.topic('raw')} in {seconds:.1f} s")
    if interrupted and not loop:
        raise click.Abort


def _score(
    files: tuple[Path, ...],
    rate: float | None,
    as_json: bool,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    from ...core.evaluation import measure
    from ...core.files import read_examples
    from ..feeds.replay import label_by_stream

    examples = read_examples(files, reading)
    labels = label_by_stream(connection, examples, rate, _say)
    if skipped := labels.count(None):
        _say(f"{skipped:,} tweets were skipped for their language, and are not scored")
    true = [truth for truth, label in zip(examples.labels, labels, strict=True) if label]
    print_scores(measure(true, filter(None, labels)), as_json)
