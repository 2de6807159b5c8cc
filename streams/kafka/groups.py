"""Which workers are running under a prefix. They must be of one group, since they share the trends' state."""

import time

from kafka import KafkaAdminClient
from kafka.errors import TopicAuthorizationFailedError

from ...core.errors import SkipstreamError
from ..schemas import SILENT_SECONDS, Report, decode
from .connection import Connection, patiently
from .reader import offset_ranges, read_topic
from .topics import ensure_topics

_REPORT_SECONDS = 1.2  # within which a running worker reports again


def live_workers(connection: Connection) -> list[Report]:
    """The latest report of each, in the order of their names."""
    ensure_topics(connection, "metrics")
    records = patiently(lambda: list(read_topic(connection, "metrics", since=time.time() - SILENT_SECONDS)))
    latest = {report.worker: report for record in records if (report := decode("metrics", record.value))}
    return [report for _, report in sorted(latest.items()) if not report.stopped]


def second_group_fault(connection: Connection) -> str | None:
    """Why the connection's group must not run: the prefix belongs to the group of its oldest live worker."""
    if connection.embedded or not (rival := _rival(connection)):
        return None
    return (
        f"{rival} is running under the prefix {connection.prefix}, and a second would halve the trends: "
        "join it with --group, stop it first, or take another --prefix"
    )


def _rival(connection: Connection) -> str | None:
    """A worker that was killed leaves a last report, so only one that reports again counts."""
    earlier = None
    while True:
        try:
            workers = live_workers(connection)
        except SkipstreamError as error:
            if not isinstance(error.__cause__, TopicAuthorizationFailedError):
                raise
            return connection.with_admin(_unnamed_rival)
        oldest = min(workers, key=lambda report: report.started, default=None)
        if not oldest or oldest.group == connection.topic("workers"):
            return None
        if not oldest.group:  # workers of an earlier release do not report their group
            return connection.with_admin(_unnamed_rival)
        if earlier and earlier.worker == oldest.worker and earlier.time < oldest.time:
            return f"the group {oldest.group}"
        earlier = oldest
        time.sleep(_REPORT_SECONDS)


def _unnamed_rival(admin: KafkaAdminClient, connection: Connection) -> str | None:
    """If reports come while the connection's group has no members, another group is writing them."""

    def has_members() -> bool:
        return any(
            group["members"] for group in admin.describe_groups([connection.topic("workers")]).values()
        )

    def reports() -> int:
        return sum(span.stop for span in offset_ranges(connection, "metrics"))

    if has_members():
        return None
    before = reports()
    time.sleep(2 * _REPORT_SECONDS)
    return "another group of workers" if reports() > before and not has_members() else None
