"""Membership of the consumer group, through any fault of its coordinator."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.group import HeartbeatRequest

from .client import BACKOFF_SECONDS
from .codes import REFUSALS

log = logging.getLogger(__name__)


class Member(NamedTuple):
    """Kafka takes a transaction's offsets only from a member of the group's present generation."""

    group: str
    generation: int
    id: str


class PersistentCoordinator(GroupCoordinator):
    member: Member  # as of the last assignment

    def __init__(self, *arguments: Any, refused: Callable[[str], object], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._refused = refused

    async def is_still(self, member: Member) -> bool:
        """Ask Kafka whether it counts this member. While it does, no other has its partitions."""
        await self.ensure_coordinator_known()
        answer = errors.for_code((await self._send_req(HeartbeatRequest(*member))).error_code)
        if answer in (errors.UnknownMemberIdError, errors.IllegalGenerationError):
            return False
        if answer in (errors.NoError, errors.RebalanceInProgressError):
            return True
        self.coordinator_dead()
        raise answer(self.group_id)

    async def _push_error_to_user(self, exc: errors.KafkaError) -> None:
        """aiokafka would stand still until the next fetch, which never comes if this was the first join."""
        if isinstance(exc, REFUSALS):
            self._refused(f"Kafka refuses the group {self.group_id}: {exc}")
        log.warning("joining the group again after %r", exc)
        await asyncio.sleep(BACKOFF_SECONDS)
        self.request_rejoin()

    async def _on_join_complete(
        self, generation: int, member_id: str, protocol: str, member_assignment_bytes: bytes
    ) -> None:
        self.member = Member(self.group_id, generation, member_id)
        self._start_heartbeat_task()  # aiokafka waits for Faust first, and a slow start would end the session
        await super()._on_join_complete(generation, member_id, protocol, member_assignment_bytes)

    async def _send_req(self, request: Any) -> Any:
        """aiokafka takes an error for "no offsets", so a worker would start from the first record again."""
        response = await super()._send_req(request)
        if request.API_KEY == OffsetFetchRequest.API_KEY and getattr(response, "error_code", 0):
            self.coordinator_dead()
            raise errors.for_code(response.error_code)(self.group_id)
        return response
