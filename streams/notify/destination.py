"""One recipient of one URL. A URL is a secret, so the log knows it by its place and its service."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from apprise import Apprise, NotifyBase, NotifyFormat, NotifyType
from apprise.conversion import convert_between
from apprise.plugins import url_to_dict
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack

from ...core.errors import SkipstreamError
from .ids import former_id, recipient_id, without_password
from .message import Message
from .retry_after import retry_after

# What these log about a failure can hold a part of the URL.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)

_FIRST_TIMEOUT_SECONDS, _LONGEST_TIMEOUT_SECONDS = 30, 3600
_SLACK_BYTES = 8_000  # Apprise sends an attachment, which Slack cuts here, far below Apprise's own limit
_TITLE_MARKUP = len("<b></b><br />")  # the most that Apprise adds when it moves a title into the body


class Outcome(NamedTuple):
    taken: bool
    retry_after: float  # seconds, or 0 if the service named none


class Destination:
    """`turn` is shared by the recipients of one URL, since a service limits a sender's connections."""

    def __init__(
        self, service: NotifyBase, name: str, id: bytes, url: str, timeout: float, turn: threading.Lock
    ) -> None:
        self.name, self.id, self.url = name, id, url
        self.former_id = former_id(url)
        self.needs_markdown = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        self._format = NotifyFormat.MARKDOWN if self.needs_markdown else NotifyFormat.TEXT
        self._service, self._timeout, self._turn = service, timeout, turn

    def fits(self, message: Message) -> bool:
        """Whether the service can take it whole, once Apprise has put it in the service's own markup."""
        service = self._service
        text = "\r\n".join(filter(None, message))
        if 0 < service.body_max_line_count <= text.count("\n"):
            return False
        own_format = service.resolve_format(self._format)
        text = service.dialect_convert(convert_between(self._format, own_format, text), own_format)
        if isinstance(service, NotifySlack) and len(text.encode()) > _SLACK_BYTES:
            return False
        size = len(text.encode()) if service.maxlen_in_bytes else len(text.encode("utf-16-le")) // 2
        size += service.body_reserved + (_TITLE_MARKUP if message.title else 0)
        return not 0 < service.body_maxlen < size

    def send(self, message: Message) -> Outcome:
        """Blocks until the service answers, or the timeout passes."""
        service = self._service
        title = message.title[: service.title_maxlen or None]
        with self._turn:
            # E-mail uses the timeout for connecting at every step.
            service.socket_read_timeout = service.socket_connect_timeout = self._timeout
            retry_after.set(0)
            started = time.monotonic()
            try:
                taken = service.notify(
                    body=message.body, title=title, notify_type=NotifyType.WARNING, body_format=self._format
                )
            except Exception:  # each plugin has its own errors, and their text can hold the URL
                taken = False
            if not taken and time.monotonic() - started >= self._timeout:
                # A slow service may have delivered the message, and would do so again at every try.
                self._timeout = min(2 * self._timeout, _LONGEST_TIMEOUT_SECONDS)
        return Outcome(bool(taken), retry_after.get())


def destinations(urls: Sequence[str]) -> Iterator[Destination]:
    """One for each recipient, so that one who is refused brings the others no second copy."""
    urls = list(dict.fromkeys(urls))
    places = list(map(without_password, urls))
    for index, url in enumerate(urls):
        settings = url_to_dict(url)
        if not settings or (whole := _service(settings)) is None:
            raise SkipstreamError(
                f"URL {index + 1} is not one that Apprise knows, or lacks a part. A plain webhook is "
                "json://HOST/PATH or jsons://HOST/PATH; docs/watch-topics.md has the other services"
            )
        timeout = whole.socket_read_timeout if "rto" in settings else _FIRST_TIMEOUT_SECONDS
        services, turn = _by_recipient(whole, settings), threading.Lock()
        for number, (recipient, service) in enumerate(services.items(), 1):
            name = f"URL {index + 1} ({whole.service_name})"
            name += f", recipient {number}" if len(services) > 1 else ""
            id = recipient_id(url, places[:index].count(places[index]), recipient)
            yield Destination(service, name, id, url, timeout, turn)


def _by_recipient(whole: NotifyBase, settings: dict[str, Any]) -> dict[str, NotifyBase]:
    if isinstance(whole, NotifyEmail):
        recipients = [*(address for _, address in whole.targets), *sorted(whole.cc), *sorted(whole.bcc)]
        settings = settings | {"cc": None, "bcc": None}
    else:
        targets = settings.get("targets") or []
        recipients = ",".join([targets] if isinstance(targets, str) else map(str, targets)).split(",")
        if len(recipients) != len(whole):  # the service takes them all in one request
            return {"": whole}
    if len(recipients) < 2:
        return {"": whole}
    services = {each: _service(settings | {"targets": [each]}) for each in recipients}
    usable = {each: service for each, service in services.items() if service is not None}
    return usable if len(usable) == len(services) else {"": whole}


def _service(settings: dict[str, Any]) -> NotifyBase | None:
    """Without Apprise's own retries, which it would count as recipients."""
    return Apprise.instantiate(deepcopy(settings) | {"retry": 0})
