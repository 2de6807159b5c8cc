"""Reads files for a command, and accounts for every row that gives no tweet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..errors import SkipstreamError
from ..tweet import Tweet
from .formats import read_rows
from .label_names import label_names, spelling
from .options import FileOptions
from .rows import FileFault, Rows

_DEFAULTS = FileOptions()
_REJECTIONS_SHOWN = 10


class Examples(NamedTuple):
    ids: list[str]
    texts: list[str]
    labels: list[str]
    tweets: list[Tweet]


def read_tweets(paths: Iterable[Path | str], options: FileOptions = _DEFAULTS) -> Iterator[list[Tweet]]:
    """The tweets of the files, in order, in batches, in constant memory. The path `-` is standard input."""
    for _, rows in _read(paths, options, labelled=False):
        if rows.tweets:
            yield rows.tweets


def read_examples(paths: Iterable[Path | str], options: FileOptions = _DEFAULTS) -> Examples:
    """The tweets of the files with their labels. A label that is not understood stops the reading."""
    names = label_names(options.labels)
    tweets, labels = [], []
    for name, rows in _read(paths, options, labelled=True):
        for tweet, (line, value) in zip(rows.tweets, rows.labels, strict=True):
            if not (label := names.get(value) or names.get(spelling(value))):
                raise SkipstreamError(f"{name}: line {line}: {_why_no_label(value, rows)}")
            tweets.append(tweet)
            labels.append(label)
    if not tweets:
        raise SkipstreamError("found no labelled tweets")
    return Examples([tweet.id for tweet in tweets], [tweet.text for tweet in tweets], labels, tweets)


def _why_no_label(value: str, rows: Rows) -> str:
    if not value.strip():
        return "its label is empty: give it one or remove the row"
    seen = ", ".join(sorted({spelling(value)[:20] for _, value in rows.labels} - {""})[:8])
    return (
        f"the label {value[:40]!r} is not negative, neutral or positive: say what the labels ({seen}) mean "
        f"with --labels, as in --labels '{spelling(value)[:40]}=negative,...'"
    )


def _read(paths: Iterable[Path | str], options: FileOptions, labelled: bool) -> Iterator[tuple[str, Rows]]:
    numbers = count(1)
    for path in paths:
        name = "standard input" if str(path) == "-" else str(path)
        try:
            for rows in _accounted(
                name, read_rows(Path(path), options, numbers, labelled), options, labelled
            ):
                yield name, rows
        except FileFault as fault:
            raise SkipstreamError(f"{name}: {fault}") from None


def _accounted(name: str, stretches: Iterator[Rows], options: FileOptions, labelled: bool) -> Iterator[Rows]:
    tweets = rejected = 0
    notices: Counter[str] = Counter()
    unreported: list[str] = []
    remarked: set[str] = set()
    for rows in stretches:
        for remark in rows.remarks - remarked:
            options.report(f"{name}: {remark}")
        remarked |= rows.remarks
        causes = [
            f"line {line}: {cause}" for line, cause in rows.rejected[: max(_REJECTIONS_SHOWN - rejected, 0)]
        ]
        if causes and options.strict:
            raise FileFault(causes[0])
        unreported += causes
        tweets, rejected = tweets + len(rows.tweets), rejected + len(rows.rejected)
        notices += rows.notices
        # Until there is a tweet the whole file may be at fault, and that is said in one line.
        while unreported and (tweets or notices):
            options.report(f"{name}: rejected {unreported.pop(0)}")
        yield rows
    if unreported:
        raise FileFault(f"no tweet in {rejected:,} row{'s' * (rejected > 1)}; {unreported[0]}")
    if not (tweets or notices):
        if labelled:
            raise FileFault("it is empty, or has only a header")
        options.report(f"{name}: it has no tweets")
    elif rejected or notices:
        kinds = ", ".join(f"{kind} {number:,}" for kind, number in notices.most_common())
        counts = f"tweets {tweets:,}, rejected {rejected:,}, notices {notices.total():,}"
        options.report(f"{name}: {counts}" + (f" ({kinds})" if kinds else ""))
