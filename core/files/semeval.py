"""Undoes what happened to the SemEval files on their way through scripts and spreadsheets."""

import re

from ..payloads.markup import unescape

DELETED = "Not Available"  # what the official download script writes for a tweet that is gone

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_STRAY_QUOTE = re.compile(r'^"|(?<!\d)"$')
_QUOTES = re.compile(r'(?:\\?"){2,}')


def restore_all(texts: list[str]) -> list[str | None]:
    return [_restore(text) if '"' in text or "&" in text or "\\" in text else text for text in texts]


def _restore(text: str) -> str:
    if "\\u" in text:
        text = _ESCAPES.sub(_characters, text)
    if '"' in text:
        # A quote that wraps two rows opens in one and closes in the other. After a digit it means inches.
        if text.replace('""', "").count('"') == 1:
            text = _STRAY_QUOTE.sub("", text)
        text = _QUOTES.sub('"', text)
    return unescape(text)


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace")
