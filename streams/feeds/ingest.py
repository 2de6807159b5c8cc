"""Keeps a feed connected, and copies what it sends into the raw topic."""

import asyncio
import signal
import threading
from collections import Counter
from contextlib import aclosing, suppress
from http import HTTPStatus

import aiohttp
import uvloop

from ...core.errors import SkipstreamError
from ..endpoint import serve_status
from ..kafka.connection import Connection
from ..logs import configure_logging, log
from . import metrics
from .feed import Disconnect, Feed, proxy_for
from .sink import Backlog, open_sink


def run_ingest(
    connection: Connection, feed: Feed, from_now: bool, metrics_host: str, metrics_port: int
) -> None:
    """Serve metrics, and ingest until SIGTERM or Ctrl-C."""
    configure_logging()
    port = serve_status(metrics_host, metrics_port, {})
    log.info("metrics at http://%s:%d/metrics", metrics_host, port)
    stop = threading.Event()

    def finish(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second signal ends the process without waiting for Kafka

    signal.signal(signal.SIGINT, finish)
    signal.signal(signal.SIGTERM, finish)
    ingest(connection, feed, stop, resume=not from_now)


def ingest(connection: Connection, feed: Feed, stop: threading.Event, resume: bool = True) -> None:
    """Run until `stop` is set, and then write out what was received. Any thread can call it."""
    metrics.start_series(feed.name)
    with open_sink(connection, feed, resume) as sink:
        uvloop.run(_run(feed, Backlog(sink), stop))


async def _run(feed: Feed, backlog: Backlog, stop: threading.Event) -> None:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), proxy=proxy_for(feed.url)) as session:
        following = asyncio.create_task(_stay_connected(feed, session, backlog))
        while not stop.is_set() and not following.done():
            await asyncio.wait([following], timeout=0.1)
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following
    await backlog.drain()


async def _stay_connected(feed: Feed, session: aiohttp.ClientSession, backlog: Backlog) -> None:
    now, position = asyncio.get_running_loop().time, backlog.sink.position
    failures: Counter[str] = Counter()
    while True:
        cursor, started = position.cursor, now()
        disconnect, opened = await _copy(feed, session, cursor or None, backlog)
        metrics.RECONNECTS.labels(feed.name, disconnect.cause).inc()
        await backlog.drain()
        # Reconnect at once if the connection brought messages or lasted. Otherwise it counts as a failure.
        if position.cursor > cursor or (opened and now() - started > feed.silence):
            failures.clear()
            delay = 0.0
        else:
            failures[disconnect.cause] += 1
            delay = feed.delay(disconnect.cause, failures[disconnect.cause])
        log.warning("%s: %s; connecting again in %g s", feed.name, disconnect, delay)
        await asyncio.sleep(delay)


async def _copy(
    feed: Feed, session: aiohttp.ClientSession, cursor: int | None, backlog: Backlog
) -> tuple[Disconnect, bool]:
    """Read one connection to its end. Returns why it ended, and whether it had opened."""
    now = asyncio.get_running_loop().time
    connected, last_message = metrics.CONNECTED.labels(feed.name), metrics.LAST_MESSAGE.labels(feed.name)
    opened, renew_at = False, 0.0
    try:
        async with aclosing(feed.read(session, cursor)) as stream, asyncio.timeout(feed.silence) as deadline:
            await anext(stream)
            opened = True
            connected.set(1)
            log.info("%s: connected", feed.name)
            async for messages in stream:
                if backlog.add(messages):
                    deadline.reschedule(None)  # waiting for Kafka is not the feed's silence
                    await backlog.drain()
                    renew_at = 0.0
                if now() >= renew_at:  # a new timer for every message would cost more than the message
                    renew_at = now() + feed.silence / 100
                    deadline.reschedule(renew_at + feed.silence)
                    last_message.set_to_current_time()
        return Disconnect("closed", "the server closed the connection"), opened
    except Disconnect as disconnect:
        return disconnect, opened
    except TimeoutError:
        return Disconnect("silent", f"nothing came for {feed.silence:g} s"), opened
    except aiohttp.ClientConnectorCertificateError as error:
        raise SkipstreamError(
            f"{error.host} has a certificate that cannot be trusted: {error.certificate_error}"
        ) from None
    except aiohttp.ClientHttpProxyError as error:  # its text may hold the proxy's password
        answer = f"the proxy in HTTPS_PROXY answered HTTP {error.status}"
        if error.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise SkipstreamError(f"{answer}: check its user and password") from None
        return Disconnect("network", answer), opened
    except (aiohttp.ClientError, OSError) as error:
        return Disconnect("network", ascii(str(error))[1:-1][:200]), opened
    finally:
        connected.set(0)
