"""The rights that each command needs under Kafka's ACLs, and whether this client has them."""

from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import MemberToRemove
from kafka.errors import GroupAuthorizationFailedError, KafkaError, TransactionalIdAuthorizationFailedError

from .connection import Connection

OPERATIONS = ("Read", "Write", "DescribeConfigs")


class Rights(NamedTuple):
    """For each of `OPERATIONS`, topics' names with spaces between. DescribeConfigs is only advised."""

    read: str = ""
    write: str = ""
    describe_configs: str = ""

    def pairs(self) -> set[tuple[str, str]]:
        """Each operation and topic."""
        return {
            (operation, name)
            for operation, names in zip(OPERATIONS, self, strict=True)
            for name in names.split()
        }


RIGHTS = {
    "replay": Rights(write="raw deletions"),
    "ingest": Rights("feeds", "raw feeds"),
    "worker": Rights(
        "raw metrics models watchlist digests windows deletions review feedback alerts",
        "labelled rejected metrics deletions shadow review feedback digests windows trends alerts",
        "labelled rejected models watchlist deletions shadow review feedback digests windows trends alerts",
    ),
    "models": Rights("models metrics shadow deletions feedback", "models"),
    "lexicon": Rights("models", "models"),
    "label": Rights("review feedback deletions", "review feedback", "review feedback"),
    "retrain": Rights(
        "models watchlist labelled review feedback deletions", "models review feedback", "review feedback"
    ),
    "watchlist": Rights("watchlist", "watchlist"),
    "watch": Rights("labelled metrics trends alerts deletions"),
    "notify": Rights("alerts deletions notified", "notified", "notified"),
    "dashboard": Rights(
        "labelled alerts deletions review feedback watchlist models", "feedback watchlist models"
    ),
}
REPROCESSING = Rights(
    "raw models watchlist deletions", "labelled rejected", "labelled rejected models watchlist deletions"
)


def may_join_group(admin: KafkaAdminClient, group: str) -> bool:
    """Kafka lists no rights on a new group. So try to remove a made-up member: that takes the same right."""
    try:
        admin.remove_group_members(group, [MemberToRemove("no-such-member")])
    except KafkaError as error:
        if error.retriable:
            raise
        return not isinstance(error, GroupAuthorizationFailedError)
    return True


def may_transact(connection: Connection) -> bool:
    """Ask with a timeout of 0. Kafka checks the right and then refuses the timeout, so no id is made."""
    id = f"{connection.topic('workers')}-check"
    with connection.producer(transactional_id=id, transaction_timeout_ms=0) as producer, suppress(KafkaError):
        try:
            producer.init_transactions()
        except TransactionalIdAuthorizationFailedError:
            return False
    return True
