"""The one rule that chooses columns, in a table or among the paths of JSON records.

An option wins, and then a usual name. Failing that, the one column of sentences is the text, the one column
of times is the time, and the one column of labels is the label.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from ..payloads.fields import ROLES, plain_name, rank
from ..payloads.times import date_order_of, iso_time, seconds_of
from .label_names import is_label
from .options import FileOptions
from .rows import FileFault
from .zones import without_zone, zone_in

SAMPLE_ROWS = 200
TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?")
OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_ID = re.compile(r"(?=.*\d)[A-Za-z\d_:/.,+\xa0-]+|[\da-f]{10,}")
_UNIX_TIME = re.compile(r"\d{10}(\d{3}|\.\d+)?")
_LINK = re.compile(r"\w+://\S+")
_DIGIT = re.compile(r"[+-]?\d(\.0+)?")
_LIKE_A_DATE = re.compile(r"\d[-/.]\w+[-/.]\d|\b(19|20)\d\d\b|^\d{8}T")
_WORDS_IN_A_NAME = 3
_WRAPPER = re.compile(r"\.(label|value|rendered|\$\w+)$")  # keys under which some APIs put every value
_DAY = 86_400
# What an unusual name says of its column. These are matched against names without case or punctuation.
_TEXT_ENDINGS = ("sentence", "comment", "review", "message", "body", "caption", "content", "feedback", "text")
_TIME_NAME = re.compile(
    "time|date|created|posted|published|taken|epoch|utc|when|datum|fecha|^(ts|at)$|ed(at|on)$"
)
_NOT_THE_POSTS = re.compile(
    f"(user|author|account|profile|owner|channel|page)(?!{'|'.join(_TEXT_ENDINGS)})"
    "|bio$|version|birth|joined|parent|quoted|retweeted|collected|scraped|crawl|fetched|retrieved|exported"
)
_SECOND_HAND = re.compile(
    "repl[yi]|response|translat|transcri|voiceto|title$|subject$|headline$"
    "|update|edited|modif|last|^end|index|added|import|expir"
)
_CLOCK_NAMES = ("time", "hour", "hrs", "hora", "heure", "ora", "zeit", "uhrzeit")


class Column(NamedTuple):
    position: int  # from 0
    name: str  # or path. It is empty in a table with no header.
    key: str  # the part of the name that it does not share with the rest of its post
    cells: list[str]  # a sample of those that are not blank

    def mostly(self, test: Callable[[str], object]) -> bool:
        return mostly(test, self.cells[:40])

    def __str__(self) -> str:
        return repr(self.name[-200:]) if self.name else f"column {self.position + 1}"


class Choice(NamedTuple):
    columns: dict[str, Column]  # by role. A `clock` and a `zone` complete the time.
    remarks: dict[str, str]  # on what was guessed

    @property
    def zone(self) -> tzinfo | None:
        """The one that the time's heading names."""
        return zone_in(
            " ".join(self.columns[role].name for role in ("time", "clock") if role in self.columns)
        )


class NoText(FileFault):
    """No column could be the text."""


def sample_columns(names: Sequence[str], columns: Iterable[Iterable[str]], prefix: str = "") -> list[Column]:
    samples = (list(filter(None, (cell[:999].strip() for cell in cells))) for cells in columns)
    return [Column(at, name, name.removeprefix(prefix), next(samples)) for at, name in enumerate(names)]


def choose_columns(columns: list[Column], options: FileOptions, labelled: bool) -> Choice:
    given, remarks = _given(columns, options), dict[str, str]()
    if "text" not in given:
        given["text"] = choose_text([column for column in columns if column not in given.values()], remarks)
    return Choice(choose_others(columns, given, options, labelled, remarks), remarks)


def choose_text(columns: list[Column], remarks: dict[str, str]) -> Column:
    text = _only("text", _texts(columns), columns)
    if rank(text.name, "text") is None if text.name else sum(map(_has_words, columns)) > 1:
        remarks[f"text {text}"] = f"its text is taken from {text}; --text-column chooses another"
    return text


def choose_others(
    columns: list[Column],
    given: dict[str, Column],
    options: FileOptions,
    labelled: bool,
    remarks: dict[str, str],
) -> dict[str, Column]:
    """The `given` columns, which include the text, and one for each other role that has one."""
    chosen = dict(given)

    def free() -> list[Column]:
        taken = {column.position for column in chosen.values()}
        return [column for column in columns if column.position not in taken]

    columns = [_seen_from(chosen["text"], column) for column in columns]
    if labelled and "label" not in chosen:
        label = chosen["label"] = _only("label", _best_named(free(), "label") or _labels(free()), columns)
        if label.name and rank(label.name, "label") is None:
            remarks["label"] = f"its labels are taken from {label}; --label-column chooses another"
    if labelled and (topics := _best_named(free(), "topic")):
        chosen["topic"] = topics[0]
    if "time" in chosen:
        chosen |= _with_clock_and_zone(chosen["time"], free())
    else:
        chosen |= _time(free(), options, remarks)
    if "id" not in chosen and (ids := _ids(free(), chosen["text"])):
        chosen["id"] = ids[0]
    for role in ("lang", "author", "author_id", "retweet", "retweet_of", "visibility"):
        if role not in chosen and (found := _best_named(_narrowed(free(), lambda each: each.cells), role)):
            chosen[role] = found[0]
    return chosen


def find_given(names: Sequence[str], flag: str, given: str) -> list[int]:
    """The positions of the columns that an option means."""
    if given.isdecimal() and given not in names:
        if not 1 <= int(given) <= len(names):
            raise FileFault(f"{flag} {given} is not one of its columns, which are 1 to {len(names)}")
        return [int(given) - 1]
    spelled = str if given in names else plain_name
    if found := [at for at, name in enumerate(names) if name and spelled(name) == spelled(given)]:
        return found
    if not any(names):
        raise FileFault(f"{flag} {given} is in no header of it: give a position, such as 1")
    raise FileFault(f"{flag} {given} is not among its columns: {_listed(names)}")


def named_roles(names: Sequence[str], options: FileOptions) -> set[str]:
    """The roles that a row names, if it is a header."""
    given = {plain_name(name): role for role, name in options.columns.items() if not name.isdecimal()}
    names = [name for name in map(plain_name, names) if name]
    usual = {role for role in ROLES for name in names if rank(name, role) is not None}
    return usual | {given[name] for name in names if name in given}


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    return sum(map(bool, map(test, cells))) > 0.7 * len(cells)


def is_data(cell: str) -> bool:
    """Whether it is a number, an id, a label or a date, and so neither a text nor a column's name."""
    return _is_id(cell) or is_label(cell) or _is_date(cell)


def is_wordless(cell: str) -> bool:
    return is_data(cell) or bool(_LINK.fullmatch(cell))


def is_sentence(cell: str) -> bool:
    return _count_words(cell[:200]) > _WORDS_IN_A_NAME


def _count_words(cell: str) -> int:
    """Thai, Japanese and Chinese have no spaces, and a word there is about two characters."""
    letters = "" if cell.isascii() else cell
    return (
        len(cell.split())
        + sum("\u0e00" <= each <= "\u0e7f" or "\u3040" <= each <= "\u9fff" for each in letters) // 2
    )


def _given(columns: list[Column], options: FileOptions) -> dict[str, Column]:
    names, chosen = [column.name for column in columns], {}
    for role, name in options.columns.items():
        found = [columns[at] for at in find_given(names, f"--{role}-column", name)]
        chosen[role] = _only(role, found, columns) if role in ("text", "label") else found[0]
    return chosen


def _only(role: str, candidates: list[Column], columns: list[Column]) -> Column:
    if len(candidates) > 1:
        raise FileFault(_rivalry(role, candidates))
    if not candidates:
        listed = _listed([column.name or "".join(column.cells[:1]) for column in columns])
        fault = NoText if role == "text" else FileFault
        raise fault(f"none of its columns ({listed}) looks like the {role}: choose with --{role}-column")
    return candidates[0]


def _rivalry(role: str, candidates: list[Column]) -> str:
    return f"{' and '.join(map(str, candidates[:5]))} could each be the {role}: choose with --{role}-column"


def _texts(columns: list[Column]) -> list[Column]:
    wordy = [column for column in columns if _has_words(column) and _is_the_posts(column)]
    sentences = list(filter(_has_sentences, wordy))
    # A usual name such as "Tweets" or "Post" may stand over counts or links, or over nothing.
    usual = _narrowed([column for column in columns if rank(column.key, "text") is not None], _has_words)
    if usual and (any(map(_has_words, usual)) or not (sentences and usual[0].cells)):
        return _narrowed(_best_named(usual, "text"), _has_sentences)
    if len(wordy or columns) == 1 and not columns[0].name:
        return wordy or columns
    first_hand = _narrowed(wordy, _is_first_hand)
    if nested := _best_named([column._replace(key=_steps(column)[-1]) for column in first_hand], "text"):
        depth = min(column.name.count(".") for column in nested)
        return _narrowed(nested, _has_sentences, lambda column: column.name.count(".") == depth)
    endings = [lambda column, end=end: plain_name(_steps(column)[-1]).endswith(end) for end in _TEXT_ENDINGS]
    found = sentences or [column for column in wordy if any(ends(column) for ends in endings)]
    return _narrowed(found, _is_first_hand, _is_varied, *endings)


def _labels(columns: list[Column]) -> list[Column]:
    """Digits are labels only where there is no header, and then not if they number the rows."""
    digits = [column for column in columns if not column.name and column.mostly(_DIGIT.fullmatch)]
    words = [column for column in columns if column.mostly(is_label)]
    return words or _narrowed(digits, lambda column: column != digits[0] or not _is_unique(column))


def _time(columns: list[Column], options: FileOptions, remarks: dict[str, str]) -> dict[str, Column]:
    times = [column for column in columns if _has_times(column) and _is_the_posts(column)]
    usual, first_hand = _best_named(times, "time"), _narrowed(times, _is_first_hand, _is_named_as_time)
    # A zone's name may be one of several, as CST is, so an offset in a column of its own is believed first.
    zoned = [column for column in times if len(_with_clock_and_zone(column, columns)) == 3]
    if not (usual or zoned or all(_agree(first_hand[0], other) for other in first_hand[1:])):
        if options.needs_time:
            raise FileFault(_rivalry("time", first_hand))
        remarks["time"] = f"{_rivalry('time', first_hand)}; its times are left out"
        return {}
    found = zoned or usual or _narrowed(first_hand, _has_time_of_day) or _best_named(columns, "time")
    if not found:
        return {}
    found = [other for other in first_hand if _is_unix_time_of(found[0], other)] or found
    chosen = _with_clock_and_zone(found[0], columns)
    if found[0].name and times and (len(times) > 1 or rank(found[0].name, "time") is None):
        source = " and ".join(map(str, chosen.values()))
        remarks["time"] = f"its times are taken from {source}; --time-column chooses another"
    return chosen


def _with_clock_and_zone(time: Column, columns: list[Column]) -> dict[str, Column]:
    """`Post Time` completes `Post Date`, and a `timezone` that holds offsets completes either."""
    chosen, clock = {"time": time}, plain_name(without_zone(time.key)).replace("date", "time")
    for column in columns:
        name = plain_name(without_zone(column.key))
        is_clock = name == clock or (name in _CLOCK_NAMES and "clock" not in chosen and column.cells)
        if name and is_clock and (not column.cells or column.mostly(TIME_OF_DAY.fullmatch)):
            chosen["clock"] = column
        elif name in ("timezone", "tz") and column.mostly(OFFSET.fullmatch):
            chosen["zone"] = column
    return chosen


def _ids(columns: list[Column], text: Column) -> list[Column]:
    if text.name:
        # Beside a comment, `post_id` names what it answers. That shows in fewer ids than texts.
        usual = [column for column in columns if rank(column.key, "id") is not None]
        least = 0.9 * len(set(text.cells))
        return _best_named(_narrowed(usual, lambda column: len(set(column.cells)) >= least), "id")
    codes = [column for column in columns if column.mostly(_is_id)]
    return [column for column in codes if not column.mostly(_DIGIT.fullmatch) or _is_unique(column)]


def _best_named(columns: list[Column], role: str) -> list[Column]:
    """Those with the most usual name, in the order in which the decoder breaks a tie."""
    ranked = [(place, column) for column in columns if (place := rank(column.key, role)) is not None]
    best = min((place for place, _ in ranked), default=None)
    return sorted((column for place, column in ranked if place == best), key=lambda column: column.name)


def _narrowed(columns: list[Column], *tests: Callable[..., object]) -> list[Column]:
    """Those that pass each test in turn. A test that none passes is left out."""
    for test in tests:
        columns = list(filter(test, columns)) or columns
    return columns


def _steps(column: Column) -> list[str]:
    return re.split("[./]", _WRAPPER.sub("", column.key))


def _seen_from(text: Column, column: Column) -> Column:
    """Beside `data.text`, the column `data.id` is called `id`."""
    steps = _steps(column)
    shared = sum(takewhile(bool, map(eq, _steps(text)[:-1], steps[:-1])))
    return column._replace(key=".".join(steps[shared:]))


def _has_words(column: Column) -> bool:
    return bool(column.cells) and not column.mostly(is_wordless)


def _has_sentences(column: Column) -> bool:
    words = sum(_count_words(cell[:200]) for cell in column.cells)
    return words > _WORDS_IN_A_NAME * len(column.cells)


def _has_times(column: Column) -> bool:
    """A bare number is likelier an id, unless its column's name says otherwise."""
    if _is_named_as_time(column) and column.mostly(_is_count_of_time):
        return True
    return column.mostly(_LIKE_A_DATE.search) and column.mostly(_is_date)


def _has_time_of_day(column: Column) -> bool:
    return column.mostly(lambda cell: _seconds(cell) % _DAY)


def _gaps(one: Column, other: Column) -> list[float]:
    return [abs(_seconds(a) - _seconds(b)) for a, b in zip(one.cells[:20], other.cells, strict=False)]


def _agree(one: Column, other: Column) -> bool:
    """Whether either would do, as a form's times of starting and of sending would."""
    return sum(gap <= _DAY for gap in _gaps(one, other)) > 0.7 * len(_gaps(one, other))


def _is_unix_time_of(local: Column, other: Column) -> bool:
    """Whether it counts the same moments, and so shows that they are in another zone than UTC."""
    gaps = _gaps(local, other) if other.mostly(_UNIX_TIME.fullmatch) and _has_time_of_day(local) else []
    return bool(gaps) and all(0 < gap <= 14 * 3600 and gap % 900 == 0 for gap in gaps)


def _is_the_posts(column: Column) -> bool:
    return not _NOT_THE_POSTS.search(plain_name(column.key))


def _is_named_as_time(column: Column) -> bool:
    return bool(_TIME_NAME.search(plain_name(column.key))) or column.key.endswith("_ts")


def _is_first_hand(column: Column) -> bool:
    return not _SECOND_HAND.search(plain_name(column.key))


def _is_varied(column: Column) -> bool:
    """A product's name or a video's title is repeated beside each of its posts."""
    return 2 * len(set(column.cells)) > len(column.cells)


def _is_unique(column: Column) -> bool:
    return len(set(column.cells)) == len(column.cells)


def _is_id(cell: str) -> bool:
    return len(cell) < 200 and _ID.fullmatch(cell.strip()) is not None


def _is_date(cell: str) -> bool:
    return len(cell) < 70 and bool(_LIKE_A_DATE.search(cell)) and not math.isnan(_seconds(cell))


def _is_count_of_time(cell: str) -> bool:
    return _is_id(cell) and not math.isnan(seconds_of(cell))


def _seconds(cell: str) -> float:
    return seconds_of(iso_time(cell, "mdy" if date_order_of(cell) == "mdy" else "dmy"))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if len(names) > 12 else "")
