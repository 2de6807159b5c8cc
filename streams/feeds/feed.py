"""What a feed implements. `ingest` reconnects it, drops its repeats and writes the rest to Kafka."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

from aiohttp import ClientSession
from yarl import URL

from ...core.errors import SkipstreamError


class Message(NamedTuple):
    value: bytes
    id: str | None = None  # of the post or account that it is about, as a worker will read it
    identity: str | None = None  # equal for repeats; None if it cannot be a repeat, as for an error
    cursor: int = 0  # microseconds since 1970
    replaces: Sequence[str] = ()  # the identities of an edited post's earlier versions


class Disconnect(Exception):
    """A connection failed or ended, and should be made again."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause  # one of metrics.CAUSES


class Feed(ABC):
    name: str
    url: URL
    silence: float  # seconds of silence after which a connection counts as dead
    rewind: float  # seconds before the cursor from which messages can come again

    @abstractmethod
    def read(self, session: ClientSession, cursor: int | None) -> AsyncGenerator[list[Message]]:
        """Connect, and yield what arrives after `cursor`. An empty list says that the connection is alive."""

    @abstractmethod
    def delay(self, cause: str, failures: int) -> float:
        """Seconds to wait after this many failures in a row, of that cause."""


def parse_url(url: str, schemes: tuple[str, ...], parameters: dict[str, str]) -> URL:
    """`url`, with those `parameters` that it does not set itself."""
    try:
        parsed = URL(url)
        usable = parsed.scheme in schemes and parsed.host and parsed.port and not parsed.user
    except ValueError:
        usable = False
    if not usable:
        raise SkipstreamError(f"--url must be {schemes[0]}://HOST/PATH")
    return parsed.extend_query({name: parameters[name] for name in parameters if name not in parsed.query})


def proxy_for(url: URL) -> URL | None:
    """The proxy in HTTPS_PROXY, unless NO_PROXY exempts the host. aiohttp would not use it for wss://."""
    proxy = getproxies().get("https")
    if not proxy or url.scheme not in ("https", "wss") or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    with suppress(ValueError):
        parsed = URL(proxy if "://" in proxy else f"http://{proxy}")
        if parsed.scheme in ("http", "https") and parsed.host and parsed.port:
            return parsed
    raise SkipstreamError("HTTPS_PROXY must be http://HOST:PORT, or http://USER:PASSWORD@HOST:PORT")
