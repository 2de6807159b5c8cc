"""The dashboard's HTTP server."""

import asyncio
import signal
import threading
import zlib
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints
from urllib.parse import urlencode

import duckdb
import msgspec
import pyarrow as pa
from aiohttp import web

from ...core.errors import SkipstreamError
from ...core.page import page
from ...core.report.store import Store
from ..kafka.connection import Connection
from ..models.registry import Registry
from .answers import Answers, Export, View
from .filling import Filler, Limits
from .guard import Guard, kept_token
from .models import Models
from .teaching import Teaching
from .watchlist import Editor

MAX_REQUEST_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": page.live_policy(),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
_SAVED = {"Content-Disposition": "attachment"}  # the page names the file

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Settings(NamedTuple):
    host: str
    port: int
    token: str | None
    folder: Path
    limits: Limits
    language: str


class SignIn(msgspec.Struct):
    token: str


def serve(connection: Connection, settings: Settings, announce: Callable[[str], object]) -> None:
    """Until SIGINT or SIGTERM. `announce` gets the lines that say where the page is, once it is there."""
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own holds on to what each thread once used
    settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    guard = Guard(settings.host, settings.token or kept_token(settings.folder), settings.folder)
    source = connection.topic("labelled")
    with closing(Store(settings.folder / f"{source}.duckdb", source)) as store:
        models = Models(Registry(connection))
        filler = Filler(connection, store, models, settings.limits)
        answers = Answers(connection, store, filler, models)
        teaching = Teaching(connection, store, filler, models, settings.language)
        editor = Editor(connection, store, filler)
        filler.start()
        answers.backlog.start()
        threading.Thread(target=answers.warm_up, daemon=True).start()
        try:
            app = _application(guard, filler, answers, teaching, editor)
            asyncio.run(_run(app, filler, settings, announce))
        finally:
            filler.stopping.set()
            filler.join(10)


async def _run(
    app: web.Application, filler: Filler, settings: Settings, announce: Callable[[str], object]
) -> None:
    for ending in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(ending, filler.stopping.set)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        while filler.is_alive() and not filler.stopping.is_set():
            if (filler.tried.is_set() or filler.problem) and not runner.addresses:
                await _listen(runner, settings)
                announce(_whereabouts(settings, runner.addresses[0][1]))
            await asyncio.sleep(0.5 if runner.addresses else 0.05)
    finally:
        await runner.cleanup()
    if not filler.stopping.is_set():
        raise SkipstreamError("the dashboard stopped, because it could not store new tweets")


def _whereabouts(settings: Settings, port: int) -> str:
    """A token that the user chose is never printed, since logs are often shared."""
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    said = f"The dashboard is at http://{host}:{port}/"
    if settings.token:
        return said
    reachable = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    query = urlencode({"token": kept_token(settings.folder)})
    return f"{said}\nSign in at http://{reachable}:{port}/?{query}"


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        cause = f"cannot listen on {settings.host}:{settings.port}: {error.strerror}"
        raise SkipstreamError(f"{cause}; choose another --port, or 0 for any") from error


def _application(
    guard: Guard, filler: Filler, answers: Answers, teaching: Teaching, editor: Editor
) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check(request)
            return await handler(request)
        except web.HTTPError as error:
            return _json({"error": error.reason}, error.status)
        except SkipstreamError as error:
            return _json({"error": error.plain}, 400)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            is_programs = request.path == "/api/classify"  # the other paths are the page's
            said = (
                str(error)
                if is_programs
                else "Something in this address, or in what you typed, is not valid."
            )
            return _json({"error": said, "detail": str(error)}, 400)
        except (OSError, duckdb.Error) as error:
            said = "The dashboard cannot read its store just now."
            return _json({"error": said, "detail": str(error).partition("\n")[0]}, 503)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")

    async def health(request: web.Request) -> web.Response:
        """As for a worker, waiting is healthy but not ready, because a restart would not help."""
        problem = filler.problem
        fails = filler.is_stalled if request.path == "/healthz" else bool(problem)
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if fails else 200)

    async def sign_in(request: web.Request) -> web.Response:
        response = _json({})
        guard.sign_in(request, msgspec.json.decode(await request.read(), type=SignIn).token, response)
        return response

    async def sign_out(request: web.Request) -> web.Response:
        guard.sign_out(request, response := _json({}))
        return response

    async def front_page(request: web.Request) -> web.StreamResponse:
        """A link with the token signs in, and the redirect takes the token out of the address."""
        if "token" not in request.query:
            return await live_page(request)
        response = web.Response(status=303, headers={"Location": "./"})
        with suppress(web.HTTPUnauthorized):  # the page then asks for the token
            guard.sign_in(request, request.query["token"], response)
        return response

    async def export(request: web.Request) -> web.StreamResponse:
        pieces = answers.export(msgspec.convert(dict(request.query), Export, strict=False))
        piece = await asyncio.to_thread(next, pieces, None)  # so that a bad query is still an error
        response = web.StreamResponse(headers={"Content-Type": "text/csv; charset=utf-8"} | _SAVED)
        await response.prepare(request)
        with suppress(ConnectionError):
            while piece is not None:
                await response.write(piece)
                piece = await asyncio.to_thread(next, pieces, None)
        return response

    async def report(request: web.Request) -> web.Response:
        made = await asyncio.to_thread(
            answers.report, msgspec.convert(dict(request.query), View, strict=False)
        )
        return web.Response(text=made, content_type="text/html", headers=_SAVED)

    live_page = _fixed(page.live_page(), "text/html")
    app = web.Application(middlewares=[guarded], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", front_page),
            web.get("/page.css", _fixed(page.styles(), "text/css")),
            *(web.get(f"/{name}", _fixed(code, "text/javascript")) for name, code in page.modules().items()),
            web.get("/plotly.js", _fixed(page.charting(), "text/javascript")),
            web.get("/healthz", health),
            web.get("/readyz", health),
            web.post("/api/sign-in", sign_in),
            web.post("/api/sign-out", sign_out),
            web.get("/api/state", _answered_by(answers.state)),
            web.get("/api/overview", _answered_by(answers.overview)),
            web.get("/api/themes", _answered_by(answers.themes)),
            web.get("/api/rising", _answered_by(answers.rising)),
            web.get("/api/authors", _answered_by(answers.authors)),
            web.get("/api/tweets", _answered_by(answers.tweets)),
            web.get("/api/extent", _answered_by(answers.extent)),
            web.get("/api/count", _answered_by(answers.count)),
            web.get("/api/languages", _answered_by(answers.languages)),
            web.get("/api/tweets.csv", export),
            web.get("/api/report.html", report),
            web.post("/api/deleted", _answered_by(answers.deleted)),
            web.get("/api/watchlist", _answered_by(editor.topics)),
            web.post("/api/watchlist", _answered_by(editor.edit)),
            web.post("/api/preview", _answered_by(editor.preview)),
            web.post("/api/classify", _answered_by(answers.classify)),
            web.post("/api/questions", _answered_by(teaching.questions)),
            web.post("/api/review", _answered_by(teaching.answer)),
            web.post("/api/feedback", _answered_by(teaching.correct)),
            web.get("/api/model", _answered_by(teaching.model)),
            web.post("/api/retrain", _answered_by(teaching.retrain)),
            web.post("/api/rollback", _answered_by(teaching.change_model)),
        ]
    )
    return app


def _answered_by(method: Callable[[Any], Any]) -> Handler:
    """The query string, or the JSON body, is checked against the type of the method's one parameter."""
    kind = next(iter(get_type_hints(method).values()))

    async def handle(request: web.Request) -> web.Response:
        if request.method == "POST":
            asked = msgspec.json.decode(await request.read() or b"{}", type=kind)
        else:
            asked = msgspec.convert(dict(request.query), kind, strict=False)
        return _json(await asyncio.to_thread(method, asked))

    return handle


def _fixed(content: str, kind: str) -> Handler:
    body = content.encode()
    headers = {"ETag": f'"{zlib.crc32(body)}"', "Cache-Control": "no-cache"}

    async def handle(request: web.Request) -> web.Response:
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)

    return handle


def _json(answer: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(answer), status=status, content_type="application/json")
