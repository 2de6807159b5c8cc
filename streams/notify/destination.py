"""Somewhere to send messages. Its URL is a secret, so it is known by its place and its service."""

import hashlib
import logging
import re

from apprise import Apprise, NotifyFormat, NotifyType

from ...core.errors import SkipstreamError
from .message import Message

# What these log about a failure can hold a part of the URL.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)

_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*(?=@)|([?&]pass(?:word)?=)[^&]*")


class Destination:
    def __init__(self, url: str, number: int) -> None:
        self._apprise = Apprise()
        if not self._apprise.add(url) or len(self._apprise) != 1:
            raise SkipstreamError(
                f"URL {number} is not one that Apprise knows, or lacks a part. A plain webhook is "
                "json://HOST/PATH or jsons://HOST/PATH; docs/watch-topics.md has the other services"
            )
        self._service = self._apprise[0]
        self.name = f"URL {number} ({self._service.service_name})"
        # Without the password, so that what an expired one held up is sent with the new one. It is stored in
        # Kafka, so the hash is slow: the rest of the URL may hold a secret too.
        place = _PASSWORD.sub(r"\1\2", url).encode()
        self.id = hashlib.scrypt(place, salt=b"skipstream", n=2**14, r=8, p=1, dklen=8).hex().encode()

    def send(self, message: Message) -> bool:
        """Blocks. Whether the service took it."""
        # A service refuses a body past its limit, and would do so at every try.
        body = message.body[: max(self._service.body_maxlen - len(message.title) - 2, 1)]
        return bool(
            self._apprise.notify(body, message.title, NotifyType.WARNING, body_format=NotifyFormat.TEXT)
        )
