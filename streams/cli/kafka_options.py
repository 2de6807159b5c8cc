"""The options of every command that talks to Kafka."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from .options import option

_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    option("--broker", default="127.0.0.1:9092", metavar="HOST:PORT", help="Kafka; commas separate several."),
    option("--prefix", default="tweets", help="What every topic's name starts with."),
    option("--partitions", default=6, type=click.IntRange(1, 1024), help="Of the raw topic, if it is new."),
    option(
        "--replication",
        type=click.IntRange(1, 32),
        help="Replicas of a new topic.  [default: 3 with three brokers or more, else the cluster's own]",
    ),
    option("--input-topic", metavar="TOPIC", help="The raw topic.  [default: PREFIX.raw]"),
    option("--output-topic", metavar="TOPIC", help="The labelled topic.  [default: PREFIX.labelled]"),
    option("--group", metavar="NAME", help="The workers' consumer group.  [default: PREFIX.workers]"),
    option("--tls", is_flag=True, help="Encrypt, and trust the system's certificate authorities."),
    option("--tls-ca", type=_PEM, help="Encrypt, and trust this authority (PEM)."),
    option("--tls-cert", type=_PEM, help="A client certificate (PEM)."),
    option("--tls-key", type=_PEM, help="Its private key (PEM)."),
    option(
        "--sasl-mechanism",
        default="SCRAM-SHA-512",
        type=click.Choice(["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN", "OAUTHBEARER"], case_sensitive=False),
    ),
    option("--sasl-username", help="Sign in, with the password in SKIPSTREAM_SASL_PASSWORD."),
    # Hidden, because other users of the machine can read a command line.
    option("--sasl-password", hidden=True),
    option(
        "--oauth-token-url",
        metavar="URL",
        help="For OAUTHBEARER: the issuer's. The username and password are the client's id and secret.",
    ),
    option("--oauth-scope", help="What to ask the issuer for."),
    option("--oauth-extensions", metavar="KEY=VALUE,...", help="Sent to Kafka with the token."),
    option("--msk-region", metavar="REGION", help="For OAUTHBEARER: sign in to Amazon MSK with IAM."),
    option("--embedded", is_flag=True, hidden=True),
)


def kafka_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, and pass them to it as one `connection`."""

    @functools.wraps(function)
    def with_connection(*arguments: Any, **options: Any) -> Any:
        from ..kafka.connection import Connection

        names = options.keys() & {field.name for field in fields(Connection)}
        connection = Connection(**{name: options.pop(name) for name in names})
        return function(*arguments, connection=connection, **options)

    return functools.reduce(lambda command, add: add(command), reversed(_OPTIONS), with_connection)
