"""What keeps a worker with --from away from the live stream, and from deleted posts."""

import threading
import time
from contextlib import ExitStack
from itertools import compress, count, repeat

import aiokafka.errors
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ...core.payloads import Decoded, Fields, decode_batch
from ..kafka.connection import Connection
from ..kafka.deletions import OVERTAKING_SECONDS, Deletions, follow_deletions
from ..kafka.reader import Follower
from ..logs import log
from ..transport.reader import bulk_consumer

_FOLLOW_SECONDS = 2


def for_reprocessing(connection: Connection) -> Connection:
    """Refuses a group that live workers have used."""
    connection, group = connection.for_reprocessing(), connection.topic("workers")
    committed = connection.with_admin(lambda admin, _: admin.list_group_offsets(group)[group])
    topics = {source.topic for source in committed}
    if connection.topic("digests") in topics:
        raise SkipstreamError(f"{group} is a group of live workers: --from needs a --group of its own")
    if connection.topic("raw") in topics:
        log.warning(
            "%s has run before, so it goes on from its offsets: to start again, take a new --group", group
        )
    return connection


def follow_all_deletions(connection: Connection, start_time: float, fields: Fields) -> Deletions:
    """The deletions topic's records and the raw topic's notices, since no live worker may have read those.

    A notice can be far behind its post and in any partition, so this returns only once it has read to the raw
    topic's end. A thread then keeps up with both topics, for as long as the process lasts.
    """

    def catch_up() -> None:
        for records in raw.polls():
            notices = decode_batch([record.value for record in records], str, fields).deletions
            deleted.add(notices, repeat(max(record.timestamp for record in records) / 1000))
        deleted.catch_up()

    def keep_up(clients: ExitStack) -> None:
        with clients:
            while True:
                time.sleep(_FOLLOW_SECONDS)
                try:
                    catch_up()
                except (SkipstreamError, KafkaError, aiokafka.errors.KafkaError) as error:
                    log.warning("cannot read the latest deletions yet: %s", error)

    log.info("looking for deletions in %s", connection.topic("raw"))
    with ExitStack() as clients:
        deleted = clients.enter_context(follow_deletions(connection, open_consumer=bulk_consumer))
        since = max(start_time - OVERTAKING_SECONDS, 0)
        raw = Follower(clients.enter_context(bulk_consumer(connection)), [connection.topic("raw")], since)
        catch_up()
        threading.Thread(target=keep_up, args=[clients.pop_all()], daemon=True).start()
    return deleted


def without(deleted: Deletions, decoded: Decoded) -> Decoded:
    if len(remaining := deleted.remaining(decoded.tweets)) == len(decoded.tweets):
        return decoded
    ids = {tweet.id for tweet in remaining}
    stays = [tweet.id in ids for tweet in decoded.tweets]
    return decoded._replace(
        tweets=remaining,
        sources=list(compress(decoded.sources or count(), stays)),
        kept=decoded.kept and list(compress(decoded.kept, stays)),
    )
