"""Finds the columns of a table, or the keys of a JSON record: by option, by usual name, or by content."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..payloads.fields import ROLES, plain_name, usual_names
from ..payloads.times import date_order_of, seconds_of
from .label_names import is_label
from .options import FileOptions
from .rows import FileFault

_ID = re.compile(r"(?=.*\d)[\w:/.,+\xa0-]+|[\da-f]{10,}")
_WORDS_IN_A_NAME = 3
_DIGIT = re.compile(r"[+-]?\d(\.0+)?")


class Positions(NamedTuple):
    """Of the column that has each role, from 0."""

    text: int
    label: int | None = None
    id: int | None = None
    lang: int | None = None
    time: int | None = None


def _chosen(options: FileOptions, role: str) -> str | None:
    return getattr(options, f"{role}_column", None)


def _matches(names: Sequence[str], role: str, chosen: str | None) -> list[int]:
    if chosen in names:
        return [index for index, name in enumerate(names) if name == chosen]
    if chosen and not chosen.isdecimal():
        return [index for index, name in enumerate(names) if plain_name(name) == plain_name(chosen)]
    usual = usual_names(names, role)
    return [index for index, name in enumerate(names) if usual and (usual[0][0], name) in usual]


def named_roles(names: Sequence[str], options: FileOptions) -> set[str]:
    """The roles that a row names, if it is a header."""
    return {
        role for role in ROLES if _matches(names, role, _chosen(options, role)) or usual_names(names, role)
    }


def find_by_name(names: Sequence[str], role: str, options: FileOptions) -> int | None:
    chosen = _chosen(options, role)
    found = find_chosen(names, f"--{role}-column", chosen) if chosen else _matches(names, role, None)
    if len(found) > 1 and role in ("text", "label"):
        rivals = " and ".join(f"{index + 1} ({names[index]})" for index in found[:5])
        raise FileFault(f"columns {rivals} could each be the {role}: choose with --{role}-column")
    # The decoder breaks a tie by name too.
    return min(found, key=names.__getitem__) if found else None


def find_chosen(names: Sequence[str], flag: str, chosen: str) -> list[int]:
    """The columns that an option means, by name or by position."""
    if chosen.isdecimal() and chosen not in names:
        return [_position(chosen, flag, len(names))]
    if found := _matches(names, "", chosen):
        return found
    raise FileFault(f"{flag} {chosen} is not among its columns: {_listed(names)}")


def require_by_name(names: Sequence[str], role: str, options: FileOptions) -> int:
    found = find_by_name(names, role, options)
    if found is None:
        raise FileFault(f"none of its columns is named like a {role} ({_listed(names)}): use --{role}-column")
    return found


def positions_by_name(names: Sequence[str], options: FileOptions, labelled: bool) -> Positions:
    text = require_by_name(names, "text", options)
    label = require_by_name(names, "label", options) if labelled else None
    return Positions(text, label, *(find_by_name(names, role, options) for role in ("id", "lang", "time")))


def is_id(cell: str) -> bool:
    return len(cell) < 200 and _ID.fullmatch(cell.strip()) is not None


def mostly(test: Callable[[str], bool], column: Sequence[str]) -> bool:
    return sum(map(test, column)) > 0.7 * len(column)


def positions_by_content(rows: list[list[str]], options: FileOptions, labelled: bool) -> Positions:
    """The columns of a table with no header. The text is the one that is not labels, ids or times."""
    values = [[cell.strip() for cell in column if cell.strip()] for column in zip(*rows, strict=True)]
    given = {
        role: _position(chosen, f"--{role}-column", len(values))
        for role in ROLES
        if (chosen := _chosen(options, role))
    }
    free = [index for index, column in enumerate(values) if column and index not in given.values()]
    times = [index for index in free if len(values) > 1 and mostly(_is_date, values[index][:20])]
    free = [index for index in free if index not in times]
    labels = [index for index in free if mostly(is_label, values[index])]
    codes = [index for index in free if index not in labels and mostly(is_id, values[index])]
    digits = [index for index in codes if all(map(_DIGIT.fullmatch, values[index]))]
    ids = [index for index in codes if index not in digits or len(set(values[index])) == len(rows)]
    texts = [index for index in free if index not in labels + codes] if len(values) > 1 else [0]

    def only(role: str, candidates: list[int]) -> int:
        if role not in given and len(candidates) != 1:
            raise FileFault(
                f"it has no header with a usual name, and its first row ({_listed(rows[0])}) does not show "
                f"which column is the {role}: give its name or position with --{role}-column"
            )
        return given[role] if role in given else candidates[0]

    text = only("text", _wordiest(texts, values) if len(texts) > 1 else texts)
    label: int | None
    if labelled:
        label = only("label", labels or [index for index in digits if index not in ids[:1]] or digits)
    else:
        label = given.get("label", labels[0] if labels else None)
    id = given.get("id", next((index for index in ids if index != label), None))
    return Positions(text, label, id, given.get("lang"), given.get("time", times[0] if times else None))


def _is_date(cell: str) -> bool:
    """A bare number is likelier an id."""
    return not cell.replace(".", "", 1).isdecimal() and bool(
        not math.isnan(seconds_of(cell)) or (len(cell) < 25 and date_order_of(cell))
    )


def _wordiest(candidates: list[int], values: list[list[str]]) -> list[int]:
    """The one column of sentences, if the others hold only names of a word or two; otherwise all of them."""
    words = {
        index: sum(len(cell.split()) for cell in values[index]) / len(values[index]) for index in candidates
    }
    longer = [index for index in candidates if words[index] > _WORDS_IN_A_NAME]
    return longer if len(longer) == 1 and words[longer[0]] > _WORDS_IN_A_NAME + 1 else candidates


def _position(chosen: str, flag: str, width: int) -> int:
    if not chosen.isdecimal():
        raise FileFault(f"{flag} {chosen} is in no header of it: give a position, such as 1")
    if not 1 <= int(chosen) <= width:
        raise FileFault(f"{flag} {chosen} is not one of its columns, which are 1 to {width}")
    return int(chosen) - 1


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if len(names) > 12 else "")
