"""Finds the parts of a tweet that are not words: links, handles and HTML entities.

Each function reads `data[:end]` of one text, and never looks at a byte more than a few times.
"""

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed

_DOT, _SLASH, _HYPHEN, _UNDERSCORE, _SEMICOLON, _COLON = b"./-_;:"


def _packed(*names: bytes) -> tuple[int, ...]:
    return tuple(int.from_bytes(name) for name in names)


_HTTP, _HTTPS, _WWW = _packed(b"http:", b"https:", b"www.")
# Where links lose their scheme, as on Bluesky. Any ending at all would make one of "good.and/or".
_DOMAINS = _packed(*b".com .co .org .net .gov .edu .io .app .ly .be .me .tv .gl .uk .social".split())
_ENTITIES = _packed(b"amp", b"lt", b"gt", b"quot", b"apos", b"#39", b"nbsp")
_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
_ENTITY_CODES = tuple(b"&<>\"'' ")


@kernel
def is_alphanumeric(byte: int) -> bool:
    return _ALPHANUMERIC[byte]


@kernel
def _lowered(data: np.ndarray, start: int, end: int) -> int:
    """Up to seven ASCII letters, digits and marks as one number, in lower case."""
    value = 0
    for position in range(start, end):
        value = value << 8 | signed(data[at(position)]) | 32
    return value


@kernel
def _host_start(data: np.ndarray, floor: int, position: int) -> int:
    while position > floor:
        byte = data[position - 1]
        inner_dot = byte == _DOT and position - 1 > floor and is_alphanumeric(data[position - 2])
        if not (is_alphanumeric(byte) or byte == _HYPHEN or inner_dot):
            break
        position -= 1
    return position


@kernel
def link_start(data: np.ndarray, floor: int, mark: int, end: int) -> int:
    """Where a link starts whose first slash, or the third w of whose www, is at `mark`. -1 if none does."""
    if data[mark] != _SLASH:
        start = mark - 2
        if start < floor or mark + 2 >= end or _lowered(data, start, mark + 2) != _WWW:
            return -1
        stands_alone = start == floor or not is_alphanumeric(data[start - 1])
        return start if stands_alone and is_alphanumeric(data[mark + 2]) else -1
    if mark - 6 >= floor and _lowered(data, mark - 6, mark) == _HTTPS:
        return mark - 6
    if mark - 5 >= floor and _lowered(data, mark - 5, mark) == _HTTP:
        return mark - 5
    for dot in range(mark - 3, max(floor, mark - 8), -1):
        if data[dot] == _DOT and is_alphanumeric(data[dot - 1]) and _lowered(data, dot, mark) in _DOMAINS:
            return _host_start(data, floor, dot)
    return -1


@kernel
def link_end(data: np.ndarray, position: int, end: int) -> int:
    while position < end and 32 < data[at(position)] < 127:
        position += 1
    return position


@kernel
def handle_end(data: np.ndarray, at: int, end: int) -> int:
    """The end of the handle whose @ is at `at`: `@name`, or `@name.bsky.social`. `at` if there is none."""
    position = at + 1
    while position < end and (is_alphanumeric(data[position]) or data[position] == _UNDERSCORE):
        position += 1
    if position == at + 1:
        return at
    if position + 1 < end and data[position] == _COLON and data[position + 1] == _SLASH:  # @namehttps://
        glued_link = link_start(data, at + 1, position + 1, end)
        return position if glued_link < 0 else at if glued_link == at + 1 else glued_link
    name_end, dots = position, 0
    while position + 1 < end and data[position] in (_DOT, _HYPHEN) and is_alphanumeric(data[position + 1]):
        dots += data[position] == _DOT
        position += 1
        while position < end and is_alphanumeric(data[position]):
            position += 1
    return position if dots >= 2 else name_end


@kernel
def entity(data: np.ndarray, ampersand: int, end: int) -> tuple[int, int]:
    """The character that the text at `ampersand` stands for, and where it ends."""
    for semicolon in range(ampersand + 3, min(ampersand + 6, end)):
        if data[semicolon] == _SEMICOLON:
            name = _lowered(data, ampersand + 1, semicolon)
            for index in range(len(_ENTITIES)):
                if name == _ENTITIES[index]:
                    return _ENTITY_CODES[index], semicolon + 1
    return _ENTITY_CODES[0], ampersand + 1
