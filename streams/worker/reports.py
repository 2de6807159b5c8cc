"""What each worker writes to the metrics topic every second, keyed by its name."""

import msgspec

FORMAT = 1


class Report(msgspec.Struct, kw_only=True):
    """Counts are totals since `started`. A tweet counts once Kafka has acknowledged its output."""

    format: int = FORMAT
    worker: str
    started: float  # Unix time, as is `time`
    time: float
    models: dict[str, str]  # language -> version
    partitions: list[int]  # of the raw topic
    labels: dict[str, int]
    skipped: int = 0
    rejected: int = 0
    notices: int = 0
    rate: float = 0.0  # tweets a second since the report before
    lag: int = 0  # records
    lag_seconds: float = 0.0
    stopped: bool = False  # the last report of a worker that was shut down


_DECODER = msgspec.json.Decoder(Report)


def decode_report(value: bytes | None) -> Report | None:
    """The report in a record of the metrics topic, or None if it holds something else."""
    try:
        return _DECODER.decode(value or b"")
    except (ValueError, RecursionError):
        return None
