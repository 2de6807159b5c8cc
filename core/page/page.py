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
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_STYLE_ID = re.compile(r'getElementById\("([0-9a-f]{64})"\)')
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def charting() -> str:
    """Plotly, out of its Python package, which takes too long to import."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(path)).read_text(encoding="utf-8")


def styles() -> str:
    return "".join(_read(name) for name in ("base.css", "views.css", "media.css"))


def script(entry: str) -> str:
    """A module after all that it imports, as one: a page opened from a disk may not load modules."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = _read(name)
            for imported in _IMPORT.findall(source):
                add(imported)
            sources[name] = _EXPORT.sub("", _IMPORT.sub("", source))

    add(entry)
    return "".join(sources.values())


def policy(scripts: str, stylesheets: str) -> str:
    """A Content-Security-Policy. Plotly adds its rules to an empty <style> of its own."""
    sources = f"script-src {scripts}; style-src {stylesheets} {_digest('')}; img-src data:"
    return f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"


def live_page() -> str:
    head = '<title>skipstream</title>\n<link rel="stylesheet" href="page.css">'
    return _page(head, '<script src="plotly.js"></script>\n<script type="module" src="page.js"></script>')


def report_page(title: str, data: dict[str, Any]) -> str:
    library, own, css = charting(), script("offline.js"), styles()
    rules = policy(f"{_digest(library)} {_digest(own)}", _digest(css))
    head = f'<meta http-equiv="Content-Security-Policy" content="{rules}">\n'
    head += f"<title>{escape(title)} · skipstream</title>\n<style>{css}</style>"
    scripts = f'<script type="application/json" id="data">{embedded(data)}</script>\n'
    return _page(head, f'{scripts}<script>{library}</script>\n<script type="module">{own}</script>')


def embedded(data: Any) -> str:
    """JSON that cannot end the element that it is in."""
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def _page(head: str, scripts: str) -> str:
    # Plotly adds the styles of its maps, which the policy forbids, unless it finds their id in the page.
    head += "".join(f'\n<template id="{id}"></template>' for id in _STYLE_ID.findall(charting()))
    return Template(_read("page.html")).substitute(head=head, scripts=scripts)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
