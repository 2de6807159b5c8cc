"""A service's Retry-After header. Apprise tells only whether a send worked, so this watches `requests`."""

from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

retry_after = ContextVar("retry_after", default=0.0)  # seconds, from this thread's last response that had it
_send = requests.Session.send


def _send_and_note(session: requests.Session, request: requests.PreparedRequest, **settings: Any) -> Any:
    response = _send(session, request, **settings)
    with suppress(InvalidHeader, ValueError, OverflowError):
        retry_after.set(Retry().parse_retry_after(response.headers.get("Retry-After", "")))
    return response


requests.Session.send = _send_and_note  # type: ignore[method-assign,assignment]
