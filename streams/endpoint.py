"""/metrics and health checks, served from a thread of their own."""

import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from ..core.errors import SkipstreamError


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def serve_status(host: str, port: int, checks: Mapping[str, Callable[[], str | None]]) -> int:
    """Start to listen, and return the port. Port 0 is any free one.

    `checks` gives further paths. Each returns what is wrong, or None.
    """
    scrape = make_wsgi_app()

    def respond(request: dict[str, Any], start: Callable[..., Any]) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return scrape(request, start)
        if path not in checks:
            status, text = "404 Not Found", "try " + ", ".join(["/metrics", *checks])
        elif fault := checks[path]():
            status, text = "503 Service Unavailable", fault
        else:
            status, text = "200 OK", "ok"
        start(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A client that hangs up or stays silent is not worth a traceback."""

    try:
        server = make_server(host, port, respond, Server, _Handler)
    except OSError as error:
        cause = f"cannot serve metrics on {host}:{port}: {error.strerror}"
        raise SkipstreamError(f"{cause}; choose another --metrics-port, or 0 for any") from error
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
