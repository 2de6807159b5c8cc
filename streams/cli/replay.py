from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from .file_options import file_options
from .kafka_options import kafka_options
from .options import Number, json_option, option
from .scores import print_scores, subtask_option

if TYPE_CHECKING:
    from ...core.files import FileOptions
    from ..kafka.connection import Connection

_say = partial(click.echo, err=True)


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@option("--rate", type=Number(0.001), help="Tweets a second.  [default: flat out]")
@option("--loop", is_flag=True, help="Start again after the last file, until Ctrl-C.")
@option("--score", is_flag=True, help="Read the labelled topic back, and print the SemEval measures.")
@subtask_option
@json_option
@file_options
@kafka_options
def command(
    files: tuple[Path, ...],
    rate: float | None,
    loop: bool,
    score: bool,
    subtask: str | None,
    as_json: bool,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    """Send files of tweets to the raw topic."""
    if subtask and not score:
        raise SkipstreamError("--subtask says what to score, so it needs --score")
    if loop and score:
        raise SkipstreamError("--loop never ends, so it cannot go with --score")
    if score:
        from ..feeds import scoring

        print_scores(scoring.score(connection, files, reading, rate, _say, subtask), as_json)
        return
    from ..feeds.replay import replay

    sent = replay(connection, files, reading, rate, loop)
    if as_json:
        click.echo(f'{{"sent":{sent.tweets},"seconds":{sent.seconds:.3f}}}')
    _say(f"Sent {sent.tweets:,} tweets to {connection.topic('raw')} in {sent.seconds:.1f} s")
    if sent.was_interrupted and not loop:
        raise click.Abort
