"""Finds the columns of a table, or the keys of a JSON record: by option, by usual name, or by content."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .label_names import is_label
from .options import FileOptions
from .rows import FileFault

# Each role's usual names, without case or punctuation. Names in one group are equally likely.
_USUAL_NAMES = {
    "text": (
        "fulltext",
        "text",
        "tweettext sentimenttext posttext rawcontent originaltweet",
        "tweet tweets content message body post comment sentence review texto",
    ),
    "label": ("label labels sentiment polarity sentimentlabel airlinesentiment", "class target category"),
    "id": ("idstr", "tweetid statusid postid", "id", "ids textid itemid uri"),
    "lang": ("lang", "language"),
    "created_at": ("createdat",),
}
_ID = re.compile(r"(?=.*\d)[\w:/.,+\xa0-]+|[\da-f]{10,}")
_PUNCTUATION = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"[+-]?\d(\.0+)?")


class Columns(NamedTuple):
    text: int
    label: int | None = None
    id: int | None = None
    lang: int | None = None
    created_at: int | None = None


def _plain(name: str) -> str:
    return _PUNCTUATION.sub("", name[:100].casefold())


def _chosen(options: FileOptions, role: str) -> str | None:
    return getattr(options, f"{role}_column", None)


def _matches(names: Sequence[str], role: str, options: FileOptions) -> list[int]:
    chosen = _chosen(options, role)
    if chosen in names:
        return [index for index, name in enumerate(names) if name == chosen]
    groups = [_plain(chosen)] if chosen and not chosen.isdecimal() else _USUAL_NAMES[role]
    plain = [_plain(name) for name in names]
    found = ([index for index, name in enumerate(plain) if name in group.split()] for group in groups)
    return next(filter(None, found), [])


def named_roles(names: Sequence[str], options: FileOptions) -> set[str]:
    """The roles that a row names, if it is a header."""
    usual = FileOptions()
    return {role for role in _USUAL_NAMES if _matches(names, role, options) or _matches(names, role, usual)}


def find_by_name(names: Sequence[str], role: str, options: FileOptions) -> int | None:
    chosen = _chosen(options, role)
    if chosen and chosen.isdecimal() and chosen not in names:
        return _position(chosen, role, len(names))
    found = _matches(names, role, options)
    if chosen and not found:
        raise FileFault(f"--{role}-column {chosen} is not among its columns: {_listed(names)}")
    if len(found) > 1 and role in ("text", "label"):
        rivals = " and ".join(f"{index + 1} ({names[index]})" for index in found[:5])
        raise FileFault(f"columns {rivals} could each be the {role}: choose with --{role}-column")
    return found[0] if found else None


def require_by_name(names: Sequence[str], role: str, options: FileOptions) -> int:
    found = find_by_name(names, role, options)
    if found is None:
        raise FileFault(f"none of its columns is named like a {role} ({_listed(names)}): use --{role}-column")
    return found


def columns_by_name(names: Sequence[str], options: FileOptions, labelled: bool) -> Columns:
    text = require_by_name(names, "text", options)
    label = require_by_name(names, "label", options) if labelled else None
    return Columns(
        text, label, *(find_by_name(names, role, options) for role in ("id", "lang", "created_at"))
    )


def is_id(cell: str) -> bool:
    return len(cell) < 200 and _ID.fullmatch(cell.strip()) is not None


def mostly(test: Callable[[str], bool], column: Sequence[str]) -> bool:
    return sum(map(test, column)) > 0.7 * len(column)


def columns_by_content(rows: list[list[str]], options: FileOptions, labelled: bool) -> Columns:
    """The columns of a table with no header. The text is the one that is neither labels nor ids."""
    values = [[cell.strip() for cell in column if cell.strip()] for column in zip(*rows, strict=True)]
    given = {
        role: _position(chosen, role, len(values))
        for role in ("text", "label", "id")
        if (chosen := _chosen(options, role))
    }
    free = [index for index, column in enumerate(values) if column and index not in given.values()]
    labels = [index for index in free if mostly(is_label, values[index])]
    codes = [index for index in free if index not in labels and mostly(is_id, values[index])]
    digits = [index for index in codes if all(map(_NUMBER.fullmatch, values[index]))]
    ids = [index for index in codes if index not in digits or len(set(values[index])) == len(rows)]
    texts = [index for index in free if index not in labels + codes] if len(values) > 1 else [0]

    def only(role: str, candidates: list[int]) -> int:
        if role not in given and len(candidates) != 1:
            raise FileFault(
                f"it has no header with a usual name, and its first row ({_listed(rows[0])}) does not show "
                f"which column is the {role}: give its name or position with --{role}-column"
            )
        return given[role] if role in given else candidates[0]

    text = only("text", texts)
    label: int | None
    if labelled:
        label = only("label", labels or [index for index in digits if index not in ids[:1]] or digits)
    else:
        label = given.get("label", labels[0] if labels else None)
    return Columns(text, label, given.get("id", next((index for index in ids if index != label), None)))


def _position(chosen: str, role: str, width: int) -> int:
    if not chosen.isdecimal():
        raise FileFault(f"--{role}-column {chosen} is in no header of it: give a position, such as 1")
    if not 1 <= int(chosen) <= width:
        raise FileFault(f"--{role}-column {chosen} is not one of its columns, which are 1 to {width}")
    return int(chosen) - 1


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if len(names) > 12 else "")
