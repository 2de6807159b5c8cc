"""What keeps a worker with --from away from the live stream, and from deleted posts."""

from itertools import compress, count

from kafka import TopicPartition

from ...core.errors import SkipstreamError
from ...core.payloads import Decoded
from ..kafka.connection import Connection, patiently
from ..kafka.deletions import Deletions, follow_deletions
from ..logs import log


def for_reprocessing(connection: Connection) -> Connection:
    """Refuses a group that live workers have used."""
    connection, group = connection.for_reprocessing(), connection.topic("workers")
    topics = {source.topic for source in patiently(lambda: _committed(connection, group))}
    if connection.topic("digests") in topics:
        raise SkipstreamError(f"{group} is a group of live workers: --from needs a --group of its own")
    if connection.topic("raw") in topics:
        log.warning(
            "%s has run before, so it goes on from its offsets: to start again, take a new --group", group
        )
    return connection


def _committed(connection: Connection, group: str) -> list[TopicPartition]:
    with connection.admin() as admin:
        return list(admin.list_group_offsets(group)[group])


def deleted_so_far(connection: Connection) -> Deletions:
    """The raw topic still has their texts, which must not be written to a new topic."""
    with follow_deletions(connection) as deleted:
        return deleted


def without(deleted: Deletions, decoded: Decoded) -> Decoded:
    if not (gone := deleted.among(tweet.id for tweet in decoded.tweets)):
        return decoded
    stays = [tweet.id not in gone for tweet in decoded.tweets]
    return decoded._replace(
        tweets=list(compress(decoded.tweets, stays)),
        sources=list(compress(decoded.sources or count(), stays)),
        kept=decoded.kept and list(compress(decoded.kept, stays)),
    )
