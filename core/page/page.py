"""The one page, put together from its files for the server or for a report."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any

import msgspec

_FOLDER = Path(__file__).parent
_LIVE_IMPORTS = '{"imports": {"page/": "./page/"}}'
# An open frame holds back the page's `load` until the report is drawn, so that a program can print it then.
_START = """const frame = document.head.appendChild(document.createElement("iframe"));
frame.contentDocument.open();
import("page/offline.js").finally(() => frame.remove());"""
_STYLE_ID = re.compile(r'getElementById\("([0-9a-f]{64})"\)')


@cache
def charting() -> str:
    """Plotly, out of its Python package, which takes too long to import."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(path)).read_text(encoding="utf-8")


def styles() -> str:
    return "".join(_read(name) for name in ("base.css", "views.css", "media.css"))


def modules() -> dict[str, str]:
    """The source of each, under the name by which the others import it."""
    return {f"page/{path.name}": _read(path.name) for path in sorted(_FOLDER.glob("*.js"))}


def live_policy() -> str:
    own = _policy(f"'self' {_digest(_LIVE_IMPORTS)}", "'self'")
    return f"{own}; connect-src 'self'; frame-ancestors 'none'"


def live_page() -> str:
    head = '<title>skipstream</title>\n<link rel="stylesheet" href="page.css">'
    scripts = f'<script type="importmap">{_LIVE_IMPORTS}</script>\n<script src="plotly.js"></script>\n'
    return _page(head, f'{scripts}<script type="module" src="page/live.js"></script>')


def report_page(title: str, data: dict[str, Any]) -> str:
    """A page opened from a disk may not load other files, so its import map holds the modules themselves."""
    css, content = styles(), embedded(data)
    imports = {
        name: f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"
        for name, source in modules().items()
    }
    # Imports inherit their script's nonce. No post can hold this one, because it is a hash of them all.
    nonce = sha256((title + content).encode()).hexdigest()
    rules = _policy(f"'nonce-{nonce}'", _digest(css))
    head = f'<meta http-equiv="Content-Security-Policy" content="{rules}">\n'
    head += f"<title>{escape(title)} · skipstream</title>\n<style>{css}</style>"
    scripts = f"""<script type="application/json" id="data">{content}</script>
<script nonce="{nonce}" type="importmap">{embedded({"imports": imports})}</script>
<script nonce="{nonce}">{charting()}</script>
<script nonce="{nonce}" type="module">{_START}</script>"""
    return _page(head, scripts)


def embedded(data: Any) -> str:
    """JSON that cannot end the element that it is in."""
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def _policy(scripts: str, stylesheets: str) -> str:
    """A Content-Security-Policy. Plotly adds its rules to an empty <style> of its own."""
    sources = f"script-src {scripts}; style-src {stylesheets} {_digest('')}; img-src data:"
    return f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"


def _page(head: str, scripts: str) -> str:
    # Plotly adds the styles of its maps, which the policy forbids, unless it finds their id in the page.
    head += "".join(f'\n<template id="{id}"></template>' for id in _STYLE_ID.findall(charting()))
    return Template(_read("page.html")).substitute(head=head, scripts=scripts)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
