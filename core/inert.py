"""Users' text, made safe to show in a terminal."""

import re

_LINE_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")
# C0 and C1 controls, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _LINE_BREAKS.sub(" ", text))
