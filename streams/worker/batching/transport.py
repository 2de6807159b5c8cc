"""Puts the batch consumer and the checked producer in a Faust application, and mends its table recovery."""

from typing import Any

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from mode.utils.queues import FlowControlEvent

from .consumer import BatchConsumer
from .producer import CheckedProducer


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = CheckedProducer


class _KeepingFlowControl(FlowControlEvent):
    def clear(self) -> None:
        """Recovery resumes the flow several times, and each would drop changelog records on their way."""
        if not self.is_active():
            super().clear()


class _PromptTables(TableManager):
    async def on_start(self) -> None:
        """Faust first sleeps a second, for tables that are defined late. Ours never are."""
        await self._update_channels()
        await self.recovery.start()


class BatchApp(faust.App):
    tables: TableManager

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, TableManager=_PromptTables, **settings)
        self.flow_control = _KeepingFlowControl()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self)

    _new_producer_transport = _new_transport


class NamedChangelog(faust.GlobalTable):
    def _changelog_topic_name(self) -> str:
        """The assignor asks for this, and Faust's answer ignores a changelog topic that was passed in."""
        return self.changelog_topic_name
