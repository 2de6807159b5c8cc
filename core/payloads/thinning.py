"""Cuts long messages down to the members that their format reads, so that msgspec has a tenth to parse.

Strings are told from the rest 64 bytes at a time, as in simdjson (Langdale and Lemire, 2019). Of what is cut,
only the count of quotes and brackets is checked.
"""

from functools import cache

import numpy as np
from msgspec import inspect

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import load, lowest_bit
from ..text.batch import STRIDE, copy_bytes
from .base import Format
from .messages import Messages

_BLOCK = 64
_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE, _OPEN, _CLOSE = b'"\\,: {}'
_WHOLE, _TOP, _CUT = 0, 1, 127  # in place of a struct's number: a value to keep, a message, a value to cut
_IN_ARRAY = 128
_ODD_BITS = ~0x5555_5555_5555_5555


def thinned(messages: Messages, format: type[Format]) -> Messages:
    """Each message with less in it, or whole if it cannot be cut."""
    data, ends = np.frombuffer(messages.data, np.uint8), np.empty(len(messages), np.int64)
    out = np.empty(len(data) + STRIDE, np.uint8)
    size = _thin_all(data, messages.starts, messages.sizes, _key_filter(format), out, ends)
    sizes = np.diff(ends, prepend=0)
    return Messages(out[:size].tobytes(), ends - sizes, sizes)


@cache
def _key_filter(format: type[Format]) -> np.ndarray:
    """By struct, and by a key's length and its first and last bytes: its value's struct, or `_CUT`."""
    structs = list(_structs_in(inspect.type_info(format), {}).values())
    numbers = {struct.cls: number for number, struct in enumerate(structs, _TOP)}
    table = np.full((_TOP + len(structs), _BLOCK + 1, 256), _CUT, np.uint8)
    table[_WHOLE] = _WHOLE
    for struct in structs:
        for field in struct.fields:
            key, inner = field.encode_name.encode(), next(iter(_structs_in(field.type, {})), None)
            place = numbers[struct.cls], len(key), key[0] ^ key[-1]
            number = numbers[inner] if inner else _WHOLE
            table[place] = number if table[place] in (_CUT, number) else _WHOLE  # two keys may share a place
    return table


def _structs_in(
    kind: inspect.Type, structs: dict[type, inspect.StructType]
) -> dict[type, inspect.StructType]:
    """The outermost comes first."""
    if isinstance(kind, inspect.StructType) and kind.cls not in structs:
        structs[kind.cls] = kind
        for field in kind.fields:
            _structs_in(field.type, structs)
    elif isinstance(kind, inspect.UnionType):
        for member in kind.types:
            _structs_in(member, structs)
    elif isinstance(kind, inspect.ListType):
        _structs_in(kind.item_type, structs)
    return structs


@kernel
def _strings(quotes: int, backslashes: int, first_escaped: int, before: int) -> tuple[int, int]:
    """A bit for each byte of a block that is in a string, and whether the next block's first is escaped.

    `before` is those bits of the block before.
    """
    backslashes &= ~first_escaped
    # The subtraction carries through each run of backslashes, and flips every second one.
    alternate = signed(at(backslashes << 1 | _ODD_BITS) - at(backslashes)) ^ _ODD_BITS
    inside = quotes & ~(alternate ^ (backslashes | first_escaped))
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    return inside ^ before >> 63, (alternate & backslashes) >> 63 & 1


@kernel
def _struct_of_member(data: np.ndarray, position: int, wanted: np.ndarray, struct: int) -> int:
    """How to read the member that starts here. Only one whose key is plainly not wanted is cut."""
    position += data[at(position)] == _SPACE
    key = load(data, position + 1, _BLOCK)
    length = lowest_bit((key == _QUOTE) | (key == _BACKSLASH))
    last = position + length
    is_key = data[at(position)] == data[at(last + 1)] == _QUOTE and data[at(last + 2)] == _COLON
    return (
        signed(wanted[at(struct), at(length), data[at(position + 1)] ^ data[at(last)]]) if is_key else _WHOLE
    )


@kernel
def _thin(data: np.ndarray, start: int, end: int, wanted: np.ndarray, out: np.ndarray, written: int) -> int:
    """Returns where the thinned message ends in `out`, or 0 if it stops inside what is being cut."""
    inside = first_escaped = 0
    kept_from, depth = start, -1  # the depth counts from 0 inside a member that is being cut
    # A byte for the struct of each value that is open. Those that are shifted out come back as `_WHOLE`.
    opened, struct = at(0), _TOP
    for base in range(start, end, _BLOCK):
        block = load(data, base, _BLOCK)
        inside, first_escaped = _strings(block == _QUOTE, block == _BACKSLASH, first_escaped, inside)
        outside = ~inside if end - base >= _BLOCK else ~inside & ~(-1 << end - base)
        opens, closes = (block | 32 == _OPEN) & outside, (block | 32 == _CLOSE) & outside
        commas, ahead = (block == _COMMA) & outside, signed(-1)
        while True:
            marks = (opens | closes | (commas if depth <= 0 else 0)) & ahead
            if not marks:
                break
            bit, position, ahead = marks & -marks, base + lowest_bit(marks), marks ^ -marks
            if depth > 0 or (depth == 0 and bit & opens):
                depth += 1 if bit & opens else -1
                continue
            if bit & closes:
                opened, struct = opened >> at(8), _WHOLE
                if depth == 0:
                    written -= out[at(written - 1)] == _COMMA
                    kept_from, depth = position, -1
                continue
            if bit & opens:
                opened = opened << at(8) | at(struct | _IN_ARRAY * (data[at(position)] != _OPEN))
            struct = signed(opened) & _CUT
            if not signed(opened) & _IN_ARRAY:
                struct = _struct_of_member(data, position + 1, wanted, struct)
            if struct != _CUT:
                if depth == 0:
                    kept_from, depth = position + 1, -1
            elif depth < 0:
                written, depth = copy_bytes(data, kept_from, position + 1, out, written), 0
    return copy_bytes(data, kept_from, end, out, written) if depth < 0 else 0


@kernel
def _thin_all(
    data: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> int:
    written = 0
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + sizes[row]
        has_room = end + STRIDE <= len(data)  # keys and copies are read past its end
        stop = _thin(data, start, end, wanted, out, written) if has_room else 0
        if stop:
            written = stop
        else:
            for position in range(start, min(end, len(data))):
                out[written], written = data[position], written + 1
        ends[row] = written
    return written
