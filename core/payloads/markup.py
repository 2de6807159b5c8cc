"""The ways in which services dress a post's text."""

import html
import re

_BREAK = re.compile(r"<br\b[^<>]*>\n?|</li>", re.IGNORECASE)
_PARAGRAPH_END = re.compile(r"</(?:p|blockquote|pre|div|h[1-6])>\s*", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z!][^<>]*>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")


def unescape(text: str) -> str:
    """Undo Twitter's HTML escaping, once. It escapes these three and no others."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def text_of_html(markup: str) -> str:
    """What the author typed, from a server's sanitised HTML. A link's hidden spans complete its address.

    >>> text_of_html('<p>It&#39;s <a href="x">#<span>good</span></a></p><p>Yes</p>')
    "It's #good\\n\\nYes"
    """
    text = _TAG.sub("", _PARAGRAPH_END.sub("\n\n", _BREAK.sub("\n", markup)))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
