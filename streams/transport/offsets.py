"""A group's committed offsets, each with the leader epoch of the record before it."""

from collections.abc import Iterable, Mapping
from typing import Any

from faust.types import TP
from kafka.protocol.consumer import (
    OffsetCommitRequest,
    OffsetCommitResponse,
    OffsetFetchRequest,
    OffsetFetchResponse,
)
from kafka.protocol.producer import TxnOffsetCommitRequest, TxnOffsetCommitResponse

from .client import WatchfulClient
from .epochs import Position
from .group import Member
from .requests import Request, by_topic


async def fetch_offsets(
    client: WatchfulClient, member: Member, sources: Iterable[TP], stable: bool
) -> dict[TP, Position]:
    """With `stable`, it waits while an open transaction may still move one. That needs Kafka 2.5."""
    topics = [
        OffsetFetchRequest.OffsetFetchRequestTopic(name=topic, partition_indexes=partitions)
        for topic, partitions in by_topic({source: source.partition for source in sources})
    ]
    message = OffsetFetchRequest(group_id=member.group, topics=topics, require_stable=stable)
    request = Request(message, OffsetFetchResponse, 7 if stable else 2, 7)
    response = await client.ask_coordinator(request, member.group)
    rows = {TP(topic.name, row.partition_index): row for topic in response.topics for row in topic.partitions}
    return {
        source: Position(row.committed_offset, row.committed_leader_epoch)
        for source, row in rows.items()
        if row.committed_offset >= 0
    }


async def commit_offsets(client: WatchfulClient, member: Member, offsets: Mapping[TP, Position]) -> None:
    kind = OffsetCommitRequest.OffsetCommitRequestTopic
    message = OffsetCommitRequest(
        group_id=member.group,
        generation_id_or_member_epoch=member.generation,
        member_id=member.id,
        topics=_topics(kind, kind.OffsetCommitRequestPartition, offsets),
    )
    await client.ask_coordinator(Request(message, OffsetCommitResponse, 2, 7), member.group)


async def commit_in_transaction(
    client: WatchfulClient,
    member: Member,
    offsets: Mapping[TP, Position],
    name: str,
    producer: tuple[int, int],
) -> None:
    """It names the member, so the group itself fences a worker that has lost its partitions (KIP-447)."""
    kind = TxnOffsetCommitRequest.TxnOffsetCommitRequestTopic
    message = TxnOffsetCommitRequest(
        transactional_id=name,
        group_id=member.group,
        producer_id=producer[0],
        producer_epoch=producer[1],
        generation_id=member.generation,
        member_id=member.id,
        topics=_topics(kind, kind.TxnOffsetCommitRequestPartition, offsets),
    )
    await client.ask_coordinator(Request(message, TxnOffsetCommitResponse, 3, 3), member.group)


def _topics(topic_kind: Any, row_kind: Any, offsets: Mapping[TP, Position]) -> list[Any]:
    rows = {
        source: row_kind(
            partition_index=source.partition, committed_offset=offset, committed_leader_epoch=epoch
        )
        for source, (offset, epoch) in offsets.items()
    }
    return [topic_kind(name=topic, partitions=partitions) for topic, partitions in by_topic(rows)]
