from typing import TYPE_CHECKING, Any

import click

from ...core.errors import SkipstreamError
from . import worker
from .kafka_options import kafka_options

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.command("check")
@click.argument("commands", nargs=-1, metavar="[COMMAND]...")
@kafka_options
def command(connection: "Connection", commands: tuple[str, ...], **options: Any) -> None:
    """Is this cluster ready for a worker with these options, or for the COMMANDs named?

    It changes nothing. It prints a shell script, which names each missing topic, wrong setting and missing
    right, and mends it with Kafka's own tools.
    """
    from ..kafka.readiness import Needs, examine
    from ..kafka.rights import REPROCESSING, RIGHTS

    if not RIGHTS.keys() >= set(commands):
        raise click.UsageError(f"a COMMAND is one of {', '.join(RIGHTS)}")
    chosen = {name: RIGHTS[name] for name in commands or ["worker"]}
    has_worker, is_live = "worker" in chosen, options["start_time"] is None
    if has_worker and not is_live:
        connection, chosen["worker"] = connection.for_reprocessing(), REPROCESSING
    rights = {pair for each in chosen.values() for pair in each.pairs()}
    needs = Needs(
        rights | ({("Write", "watchlist")} if has_worker and options["watch"] else set()),
        joins_group=has_worker,
        is_live_worker=has_worker and is_live,
        transacts=has_worker and options["exactly_once"],
        covers_others=is_live and not commands,
    )
    findings = examine(connection, needs)
    for problem, mends, is_fatal in findings:
        click.echo("\n".join([f"# {'Fault' if is_fatal else 'Advice'}: {problem}", *mends, ""]))
    subject = ", ".join(chosen)
    if faults := sum(finding.is_fatal for finding in findings):
        count = f"{faults} fault{'s' * (faults > 1)}"
        raise SkipstreamError(f"Kafka at {connection.broker} is not ready for {subject}: it has {count}")
    click.echo(f"Kafka at {connection.broker} is ready for {subject}", err=True)


# A worker's whole command line can be checked as it stands.
_OWN = {parameter.name for parameter in command.params}
command.params += [parameter for parameter in worker.command.params if parameter.name not in _OWN]
