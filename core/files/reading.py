"""Reads files for a command, and accounts for every row that gives no tweet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import SkipstreamError
from ..tweet import Tweet
from .archives import LongPosts, files_in, has_long_posts
from .cells import rows_equal
from .dates import with_dates_settled
from .formats import read_rows
from .label_names import FIVE_POINTS, OFF_TOPIC, SKIP, label_names, spelling
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows
from .source import Source

_DEFAULTS = FileOptions()
_REJECTIONS_SHOWN = 10
_PLACEHOLDERS = ("[deleted]", "[removed]")  # what Reddit leaves where a text was


class Examples(NamedTuple):
    ids: list[str]
    texts: list[str]
    labels: list[str]
    tweets: list[Tweet]
    topics: list[str] | None = None  # what each label is toward, if a file says; blank for the whole text
    points: list[int] | None = None  # the labels from -2 to 2, if they all are numbers in that range


def read_tweets(paths: Iterable[Path | str], options: FileOptions = _DEFAULTS) -> Iterator[list[Tweet]]:
    """The tweets of the files, in order, in batches, in constant memory. The path `-` is standard input."""
    return (rows.tweets for rows in read_batches(paths, options) if rows.size)


def read_batches(paths: Iterable[Path | str], options: FileOptions = _DEFAULTS) -> Iterator[Rows]:
    """`read_tweets`, with each batch's kept fields and deletions."""
    leaves_labels_out = SKIP in label_names(options.labels).values()
    return (rows for _, rows in _read(paths, options, leaves_labels_out) if rows.size or rows.deletions)


def read_examples(
    paths: Iterable[Path | str], options: FileOptions = _DEFAULTS, *, partly_labelled: bool = False
) -> Examples:
    """The tweets of the files with their labels. A label that is not understood stops the reading.

    So does an empty one, unless the files are `partly_labelled`.
    """
    usual, stretches = label_names(options.labels), []
    for name, rows in _read(paths, options, labelled=True):
        if partly_labelled:
            rows.keep_only([bool(value.strip()) for value in rows.labelling.get("label", ())], None)
        stretches.append((name, rows))
    values = {
        value: spelling(value) for _, rows in stretches for value in set(rows.labelling.get("label", ()))
    }
    # Only a negative number tells SemEval's five points from a scale such as 0, 1 and 2.
    has_points = not {"-1", "-2"}.isdisjoint(values.values())
    tweets, labels, topics, grades = [], [], [], []
    for name, rows in stretches:
        names = FIVE_POINTS | usual if "topic" in rows.labelling and has_points else usual
        topics += [topic.strip() for topic in rows.labelling.get("topic", [""] * rows.size)]
        for tweet, line, value in zip(rows.tweets, rows.lines, rows.labelling.get("label", ()), strict=True):
            if not (label := names.get(value) or names.get(values[value])):
                raise SkipstreamError(f"{name}: line {line}: {_why_no_label(value, rows, names)}")
            tweets.append(tweet)
            labels.append(label)
            grades.append(values[value])
    if not tweets:
        raise SkipstreamError("found no labelled tweets")
    ids, texts = [tweet.id for tweet in tweets], [tweet.text for tweet in tweets]
    points = list(map(int, grades)) if FIVE_POINTS.keys() >= set(grades) else None
    return Examples(ids, texts, labels, tweets, topics if any(topics) else None, points)


def _why_no_label(value: str, rows: Rows, names: dict[str, str]) -> str:
    if not value.strip():
        return "its label is empty: give it one or remove the row"
    seen = {spelling(value)[:40] for value in rows.labelling["label"]} - {""}
    unknown = sorted(seen - names.keys())
    listed, example = ", ".join(label[:20] for label in unknown[:8]), spelling(value)[:40]
    if not any(map(str.isalpha, example)):
        return (
            f"the label {value[:40]!r} is not negative, neutral or positive: say what the labels ({listed}) "
            f"mean with --labels, as in --labels '{example}=negative,...'"
        )
    if 2 * len(unknown) < len(seen):
        return (
            f"the label {value[:40]!r} is not a sentiment: leave its rows out with "
            f"--labels '{example}={SKIP}', or say which it means, as in --labels '{example}=neutral'"
        )
    return (
        f"its labels ({listed}) are not sentiments, and skipstream learns only negative, neutral and "
        f"positive. If they stand for those, say so, as in --labels '{example}=negative,...'"
    )


def _read(paths: Iterable[Path | str], options: FileOptions, labelled: bool) -> Iterator[tuple[str, Rows]]:
    counter = RowCounter()
    files = [file for path in paths for file in files_in(Path(path))]
    long_posts = LongPosts(files, lambda file: read_rows(file, _DEFAULTS, RowCounter(), False))
    for file in sorted(files, key=has_long_posts):  # last, once it is known which were joined
        name = "standard input" if str(file) == "-" else str(file)
        try:
            stretches = map(long_posts.joiner(file), _stretches(file, options, counter, labelled))
            for rows in _accounted(name, stretches, options, labelled):
                yield name, rows
        except FileFault as fault:
            raise SkipstreamError(f"{name}: {fault}") from None


def _stretches(file: Source, options: FileOptions, counter: RowCounter, labelled: bool) -> Iterator[Rows]:
    skipped = {value for value, label in label_names(options.labels).items() if label == SKIP}
    off_topic = set(OFF_TOPIC) - label_names(options.labels).keys()

    def again() -> Iterator[Rows]:
        if str(file) != "-" and file.is_file():
            yield from read_rows(file, options, RowCounter(), labelled)

    for rows in with_dates_settled(read_rows(file, options, counter, labelled), again(), options):
        if rows_equal(rows.posts["text"], *_PLACEHOLDERS):
            texts = rows.posts["text"].to_pylist()
            rows.replace("text", ["" if text in _PLACEHOLDERS else text for text in texts])
        labels = rows.labelling.get("label", ())
        if skipped:
            rows.keep_only([spelling(value) not in skipped for value in labels], "left out by --labels")
        if "topic" in rows.labelling:
            rows.keep_only([value not in off_topic for value in rows.labelling["label"]], "off topic")
        yield rows


def _accounted(name: str, stretches: Iterator[Rows], options: FileOptions, labelled: bool) -> Iterator[Rows]:
    tweets = rejected = 0
    notices: Counter[str] = Counter()
    unreported: list[str] = []
    remarked: set[str] = set()
    for rows in stretches:
        for subject in sorted(rows.remarks.keys() - remarked):
            options.report(f"{name}: {rows.remarks[subject]}")
        remarked.update(rows.remarks)
        causes = [
            f"line {line}: {cause}" for line, cause in rows.rejected[: max(_REJECTIONS_SHOWN - rejected, 0)]
        ]
        if causes and options.strict:
            raise FileFault(causes[0])
        unreported += causes
        tweets, rejected = tweets + rows.size, rejected + len(rows.rejected)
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
