"""Which workers are running under a prefix."""

import time

from ..schemas import SILENT_SECONDS, Report, decode
from .connection import Connection, patiently
from .reader import read_topic
from .topics import ensure_topics


def live_workers(connection: Connection) -> list[Report]:
    """The latest report of each, in the order of their names."""
    ensure_topics(connection, "metrics")
    records = patiently(lambda: list(read_topic(connection, "metrics", since=time.time() - SILENT_SECONDS)))
    latest = {report.worker: report for record in records if (report := decode("metrics", record.value))}
    return [report for _, report in sorted(latest.items()) if not report.stopped]
