"""The watch list in Kafka: the last record with the key `list` in the watchlist topic."""

from hashlib import sha256
from pathlib import Path

import msgspec

from ...core.errors import SkipstreamError
from ...core.search.watchlist import MAX_FILE_BYTES, WatchList, read_watch_list, stored_watch_list
from ..logs import log
from .connection import Connection, patiently, send_all
from .reader import read_topic
from .topics import ensure_topics

FORMAT = 1
LIST = b"list"
_FILE = b"file"  # a hash of the list that `worker --watch` last offered


class _Stored(msgspec.Struct):
    format: int
    watch_list: object = None


def decode_watch_list(value: bytes | None) -> WatchList | None:
    """The list in a record with the key `LIST`. A tombstone means that there is none."""
    if value is None:
        return None
    try:
        stored = msgspec.json.decode(value, type=_Stored)
        if stored.format > FORMAT:
            raise SkipstreamError("a newer release wrote it")
        return stored_watch_list(stored.watch_list)
    except (ValueError, RecursionError, SkipstreamError) as error:
        raise SkipstreamError(f"cannot read the watch list in Kafka: {error}") from error


def get_watch_list(connection: Connection) -> WatchList | None:
    return decode_watch_list(_read(connection).get(LIST))


def set_watch_list(connection: Connection, watch_list: WatchList | None) -> None:
    """Every worker follows it, with no restart. None stops the watching."""
    _write(connection, {LIST: _encode(watch_list) if watch_list else None})


def offer_file(connection: Connection, path: Path) -> None:
    """Set the list from a file, unless this is the file that was offered last.

    So a restart leaves the edits made since in force, and an edit of the file replaces them.
    """
    value = _encode(read_watch_list(path))
    offered, table = sha256(value).hexdigest().encode(), _read(connection)
    if table.get(_FILE) != offered or table.get(LIST) is None:
        _write(connection, {LIST: value, _FILE: offered})
    elif table[LIST] != value:
        log.warning("keeping the watch list as it was edited since %s: `watchlist set` replaces it", path)


def _encode(watch_list: WatchList) -> bytes:
    value = msgspec.json.encode(_Stored(FORMAT, watch_list))
    if len(value) > 2 * MAX_FILE_BYTES:
        raise SkipstreamError("a watch list may be at most 1 MiB")
    decode_watch_list(value)  # a list that was built in code has not had every check
    return value


def _read(connection: Connection) -> dict[bytes, bytes | None]:
    ensure_topics(connection, "watchlist")
    return patiently(lambda: {record.key: record.value for record in read_topic(connection, "watchlist")})


def _write(connection: Connection, records: dict[bytes, bytes | None]) -> None:
    def write() -> None:
        # Compressed, the longest list is within a broker's limit for a record.
        with connection.producer(compression_type="gzip", max_request_size=4 * MAX_FILE_BYTES) as producer:
            send_all(producer, connection.topic("watchlist"), records.items())

    ensure_topics(connection, "watchlist")
    patiently(write)
