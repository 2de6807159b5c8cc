"""Users' text, made safe to show in a terminal or a spreadsheet."""

import re

# The first and last of each run of characters that a terminal would act on: controls, line separators, the
# marks that reorder text, and halves of surrogate pairs.
UNSAFE_RANGES = ((0, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xD800, 0xDFFF))

_UNSAFE = re.compile("[" + "".join(f"\\u{low:04x}-\\u{high:04x}" for low, high in UNSAFE_RANGES) + "]")
_LINE_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled as an escape.

    >>> print(printable("one\\ntwo \\x1b[2J"))
    one two \\x1b[2J
    """
    return _escaped(_LINE_BREAKS.sub(" ", text))


def cell(text: str) -> str:
    """`text` as a cell that neither a spreadsheet nor a terminal acts on. It keeps its tabs and lines.

    >>> cell("=1+1")
    "'=1+1"
    """
    if not text.isprintable():
        text = _escaped(text.replace("\r\n", "\n"), keep="\t\n\u2028\u2029")
    return "'" + text if _FORMULA.match(text) else text


def _escaped(text: str, keep: str = "") -> str:
    return _UNSAFE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)
