"""Where Kafka is and how to sign in. Every client, the worker's too, takes its settings from here."""

import logging
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ..addresses import is_loopback

if TYPE_CHECKING:
    from .oauth import Tokens

BOOTSTRAP_SECONDS = 10
PATIENCE_SECONDS = 60  # for a cluster to notice a dead broker, and to choose new leaders
_CONNECT_SECONDS = 10
_REQUEST_SECONDS = 15
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w-]{1,63}(?:\.[\w-]{1,63})*\.?):([0-9]{1,5})", re.ASCII)
_PREFIX = re.compile(r"[\w.-]{1,200}", re.ASCII)
_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)
_TOKEN_URL = re.compile(r"(https?)://(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:[0-9]{1,5})?(/[!-~]*)?", re.ASCII)
_EXTENSION = r"([A-Za-z]+)=([!-+\--~]+)"

Result = TypeVar("Result")
Client = TypeVar("Client", KafkaAdminClient, KafkaConsumer, KafkaProducer)

# kafka-python logs every retry; a job reports the outcome itself, in one line.
logging.getLogger("kafka").propagate = False


class Secret(str):
    """A password that stays hidden when a library logs its settings."""

    def __repr__(self) -> str:
        return "'***'"


class PassingError(SkipstreamError):
    """A request failed in a way that Kafka expects its clients to retry."""


def patiently(job: Callable[[], Result]) -> Result:
    """Do a job again after a passing fault. It should open its own clients, and be safe to repeat.

    kafka-python gives up when the broker that it picked has just died, and may go on picking that one.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return job()
        except PassingError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.2)


def send_all(producer: KafkaProducer, topic: str, records: Iterable[tuple[bytes, bytes | None]]) -> None:
    """Send keys and values in order, and return once Kafka has them all. None deletes a key."""
    for delivery in [producer.send(topic, value, key) for key, value in records]:
        delivery.get()


@dataclass(frozen=True)
class Connection:
    broker: str = "127.0.0.1:9092"
    prefix: str = "tweets"
    partitions: int = 6  # of the raw topic, when it has to be created
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str = "SCRAM-SHA-512"
    sasl_username: str | None = None
    sasl_password: str | None = None
    oauth_token_url: str | None = None  # the username and password are then the client's id and secret
    oauth_scope: str | None = None
    oauth_extensions: str | None = None  # KEY=VALUE, with commas between
    msk_region: str | None = None
    embedded: bool = False  # the demo's broker, which speaks an older protocol and cannot create topics
    replication: int | None = None  # of the topics that have to be created; None suits it to the cluster
    input_topic: str | None = None  # in place of the raw topic
    output_topic: str | None = None  # in place of the labelled topic
    rejected_topic: str | None = None  # has no option: a worker that reprocesses sets it
    group: str | None = None  # the workers' consumer group

    def __post_init__(self) -> None:
        self.addresses()
        for flag, name, pattern in (
            ("--prefix", self.prefix, _PREFIX),
            ("--input-topic", self.topic("raw"), _TOPIC),
            ("--output-topic", self.topic("labelled"), _TOPIC),
            ("--group", self.topic("workers"), _TOPIC),
        ):
            if not pattern.fullmatch(name):
                raise SkipstreamError(f"{flag} {name!r} may hold only letters, digits, '.', '_' and '-'")
        if self.topic("raw") == self.topic("labelled"):
            raise SkipstreamError(f"{self.topic('raw')} cannot be both the input and the output topic")
        if bool(self.sasl_username) != bool(self.sasl_password):
            raise SkipstreamError("SASL needs both --sasl-username and SKIPSTREAM_SASL_PASSWORD")
        if self.tls_key and not self.tls_cert:
            raise SkipstreamError("--tls-key needs --tls-cert")
        if self.security_protocol == "SASL_PLAINTEXT" and self.sasl_mechanism == "PLAIN":
            raise SkipstreamError("SASL PLAIN would send the password unencrypted: add --tls")
        if self.sasl_password:
            object.__setattr__(self, "sasl_password", Secret(self.sasl_password))
        if self.uses_tokens:
            self._check_token_options()
        elif self.oauth_token_url or self.msk_region:
            raise SkipstreamError("--oauth-token-url and --msk-region need --sasl-mechanism OAUTHBEARER")

    def _check_token_options(self) -> None:
        if bool(self.oauth_token_url) == bool(self.msk_region):
            raise SkipstreamError("OAUTHBEARER needs either --oauth-token-url or --msk-region")
        if not (self.uses_tls or all(is_loopback(host) for host, _ in self.addresses())):
            raise SkipstreamError("OAUTHBEARER would send the token unencrypted: add --tls")
        if self.oauth_extensions and not re.fullmatch(f"{_EXTENSION}(,{_EXTENSION})*", self.oauth_extensions):
            raise SkipstreamError("--oauth-extensions must be KEY=VALUE, or several with commas between")
        if self.oauth_token_url:
            url = _TOKEN_URL.fullmatch(self.oauth_token_url)
            if not url or not (url[1] == "https" or is_loopback(url[2].strip("[]"))):
                raise SkipstreamError("--oauth-token-url must be https://HOST/PATH, with no user or password")
            if not self.sasl_username:
                raise SkipstreamError(
                    "give the client's id as --sasl-username, and its secret in SKIPSTREAM_SASL_PASSWORD"
                )

    def topic(self, name: str) -> str:
        """The full name of a topic, or for "workers" that of their group."""
        chosen = {
            "raw": self.input_topic,
            "labelled": self.output_topic,
            "rejected": self.rejected_topic,
            "workers": self.group,
        }.get(name)
        return chosen or f"{self.prefix}.{name}"

    def for_reprocessing(self) -> "Connection":
        """The same, with a rejected topic of its own. Raises if it has the live group or output topic."""
        live = replace(self, group=None, output_topic=None)
        if any(self.topic(name) == live.topic(name) for name in ("workers", "labelled")):
            raise SkipstreamError("--from needs a --group and an --output-topic of its own")
        return replace(self, rejected_topic=f"{self.output_topic}.rejected")

    def addresses(self) -> list[tuple[str, int]]:
        matches = [_ADDRESS.fullmatch(address.strip()) for address in self.broker.split(",")]
        if not all(match and 0 < int(match[2]) < 65536 for match in matches):
            raise SkipstreamError("--broker must be HOST:PORT, or several of them with commas between")
        return [(match[1].strip("[]"), int(match[2])) for match in matches if match]

    @property
    def servers(self) -> list[str]:
        return [address.strip() for address in self.broker.split(",")]

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_cert)

    @property
    def uses_tokens(self) -> bool:
        return self.sasl_mechanism == "OAUTHBEARER"

    @property
    def security_protocol(self) -> str:
        if self.sasl_username or self.uses_tokens:
            return "SASL_SSL" if self.uses_tls else "SASL_PLAINTEXT"
        return "SSL" if self.uses_tls else "PLAINTEXT"

    def ssl_context(self) -> ssl.SSLContext | None:
        """A context that checks the broker's certificate and name, or None without TLS."""
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                context.load_cert_chain(self.tls_cert, self.tls_key)
        except OSError as error:
            files = ", ".join(str(path) for path in (self.tls_ca, self.tls_cert, self.tls_key) if path)
            raise SkipstreamError(f"cannot load {files} as PEM for TLS: {error}") from error
        return context

    def client_settings(self) -> dict[str, Any]:
        """The keywords for aiokafka's clients. kafka-python's differ only in the token provider."""
        settings: dict[str, Any] = {
            "bootstrap_servers": self.servers,
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context(),
        }
        if self.uses_tokens:
            from .oauth import AsyncTokens

            settings["sasl_mechanism"] = self.sasl_mechanism
            settings["sasl_oauth_token_provider"] = AsyncTokens(self._tokens())
        elif self.sasl_username:
            settings["sasl_mechanism"] = self.sasl_mechanism
            settings["sasl_plain_username"] = self.sasl_username
            settings["sasl_plain_password"] = self.sasl_password
        return settings

    @cache  # noqa: B019 - a process has few connections, and each should keep its token
    def _tokens(self) -> "Tokens":
        from .oauth import Tokens, from_issuer, from_msk_signer  # aiokafka is slow to import

        extensions = dict(re.findall(_EXTENSION, self.oauth_extensions or ""))
        if self.msk_region:
            return Tokens(partial(from_msk_signer, self.msk_region), extensions)
        grant = str(self.oauth_token_url), str(self.sasl_username), str(self.sasl_password)
        return Tokens(lambda: from_issuer(*grant, self.oauth_scope, self.tls_ca), extensions)

    def environment(self) -> dict[str, str]:
        """The variables that give a child `skipstream` process this connection."""
        return {f"SKIPSTREAM_{name.upper()}": str(value or "") for name, value in vars(self).items()}

    def admin(self, **settings: Any) -> AbstractContextManager[KafkaAdminClient]:
        """A client for a `with` block, as the next two are. In it, Kafka's errors become SkipstreamError."""
        return self._open(KafkaAdminClient, settings)

    def producer(self, **settings: Any) -> AbstractContextManager[KafkaProducer]:
        return self._open(KafkaProducer, {"acks": "all", "allow_auto_create_topics": False, **settings})

    def consumer(self, **settings: Any) -> AbstractContextManager[KafkaConsumer]:
        """A consumer in no group: it commits nothing, and sees no aborted record."""
        defaults = {
            "enable_auto_commit": False,
            "allow_auto_create_topics": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "fetch_max_wait_ms": 100,
        }
        return self._open(KafkaConsumer, defaults | settings)

    def with_admin(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Return `job(admin, self, *arguments)`. After a passing fault it is run again, with a new client."""

        def attempt() -> Result:
            with self.admin() as admin:
                return job(admin, self, *arguments)

        return patiently(attempt)

    @contextmanager
    def _open(self, kind: Callable[..., Client], settings: dict[str, Any]) -> Iterator[Client]:
        common = self.client_settings() | {
            "bootstrap_timeout_ms": BOOTSTRAP_SECONDS * 1000,
            "request_timeout_ms": _REQUEST_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "api_version": (2, 3) if self.embedded else None,
        }
        if self.uses_tokens:
            common["sasl_oauth_token_provider"] = self._tokens()
            self._tokens().token()  # raises with the reason, where kafka-python would only time out
        client = self._bootstrap(kind, common | settings)
        try:
            with closing(client):
                yield client
        except KafkaError as error:
            fault = PassingError if error.retriable else SkipstreamError
            raise fault(f"Kafka at {self.broker}: {str(error)[:300]}") from error

    def _turned_away(self) -> str:
        """A broker just hangs up, whether the password or the protocol is wrong. So say what was tried."""
        if self.uses_tokens:
            return (
                f"Kafka at {self.broker} did not accept the token over {self.security_protocol}: "
                "check the port, --tls, and whose tokens the broker takes"
            )
        if self.sasl_username:
            return (
                f"Kafka at {self.broker} did not let {self.sasl_username} sign in with {self.sasl_mechanism} "
                f"over {self.security_protocol}: check the password, --sasl-mechanism and --tls"
            )
        return (
            f"{self.broker} does not answer as a {self.security_protocol} Kafka broker: "
            "check the address, --tls and --sasl-username"
        )

    def _bootstrap(self, kind: Callable[..., Client], settings: dict[str, Any]) -> Client:
        """Try each address in turn. kafka-python would spend all its time on a frozen broker's."""
        context, turned_away = settings["ssl_context"], False
        for server, (host, port) in zip(self.servers, self.addresses(), strict=True):
            try:
                # This names a refused connection or a bad certificate, where kafka-python only times out.
                with socket.create_connection((host, port), _CONNECT_SECONDS) as plain:
                    if context:
                        context.wrap_socket(plain, server_hostname=host).close()
                return kind(**settings | {"bootstrap_servers": [server]})
            except OSError as error:
                cause = error.strerror or str(error)
            except KafkaError:
                turned_away = True
        if turned_away:
            raise SkipstreamError(self._turned_away())
        raise SkipstreamError(f"cannot reach Kafka at {self.broker}: {cause}")
