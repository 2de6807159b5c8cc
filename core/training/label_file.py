"""Labelling a file's tweets, into a file that `train` reads."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from ..batch import batch_of
from ..errors import SkipstreamError
from ..files import FileOptions, read_tweets
from ..labels import Label
from ..language import choose_models
from ..output.destination import check_destination
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import fingerprints
from ..tweet import Tweet
from .asking import Questions, Subject
from .examples import text_keys

MOST_AT_A_SITTING = 10_000


class _Saved(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """No other field is allowed, so that rewriting a file can lose nothing."""

    id: str
    text: str
    label: Label
    topic: str | None = None


def usual_output(path: Path) -> Path:
    return path.with_name(f"{path.stem}.labels.jsonl")


@contextmanager
def labelling_files(
    paths: Sequence[Path],
    out: Path,
    options: FileOptions,
    language: str | None = None,
    watch_list: WatchList | None = None,
) -> Iterator[Questions]:
    """The tweets that `out` lacks, each text once, in a random order that is the same at every sitting.

    With a watch list, only the tweets in a topic, and each is asked about once for each of its topics.
    Skipped tweets are noted in a hidden file beside it, which also keeps a second sitting out.
    """
    if out.suffix != ".jsonl":
        raise SkipstreamError(f"the labels are saved as JSON Lines: name {out} with .jsonl")
    check_destination(out, paths)
    for path in paths:
        path.stat()  # a mistyped name is to leave nothing behind
    with out.with_name(f".{out.name}.skipped").open("a+", encoding="utf-8") as skips:
        try:
            fcntl.flock(skips, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SkipstreamError(f"another `label` is writing {out}") from None
        saved = _read(out)
        skips.seek(0)
        lines = (line.removesuffix("\n").partition(" ") for line in skips)
        skipped = {(int(key), topic or None) for key, _, topic in lines if key.isdecimal()}
        asked = _sample(paths, options, language, watch_list, skipped | saved.keys())

        def answer(place: int, label: Label | None) -> None:
            (key, topic), tweet = asked[place]
            if label:
                saved[key, topic] = [_Saved(tweet.id, tweet.text, label, topic)]
            else:
                saved.pop((key, topic), None)
                print(key, topic or "", file=skips, flush=True)
            # Whole or not at all, so that a sitting which is killed loses no earlier answer.
            draft = out.with_name(f".{out.name}.part")
            draft.write_bytes(msgspec.json.Encoder().encode_lines(chain.from_iterable(saved.values())))
            draft.replace(out)

        yield Questions(
            len(asked), lambda place: asked[place][1].text, lambda place: asked[place][0][1], answer, str(out)
        )


def _read(out: Path) -> dict[Subject, list[_Saved]]:
    try:
        rows = msgspec.json.Decoder(_Saved).decode_lines(out.read_bytes()) if out.exists() else []
    except (ValueError, RecursionError) as error:
        raise SkipstreamError(
            f"{out} is not a file that `label` wrote ({error}): give another --out"
        ) from None
    saved: dict[Subject, list[_Saved]] = {}
    for key, row in zip(text_keys([row.text for row in rows]), rows, strict=True):
        saved.setdefault((key, row.topic), []).append(row)
    return saved


def _sample(
    paths: Sequence[Path],
    options: FileOptions,
    language: str | None,
    watch_list: WatchList | None,
    done: set[Subject],
) -> list[tuple[Subject, Tweet]]:
    """The tweets whose texts have the lowest hashes, as a file is often sorted by time or by topic."""
    chosen: dict[Subject, Tweet] = {}
    highest = np.inf  # that can still be among them
    matcher = TopicMatcher(watch_list) if watch_list else None
    names = [None, *watch_list.topics] if watch_list else [None]
    for tweets in read_tweets(paths, options):
        tokens = scan(pack([tweet.text for tweet in tweets]))
        keys = fingerprints(tokens)
        wanted = (keys <= highest) & ~tokens.are_empty
        if language:
            wanted &= choose_models([tweet.lang for tweet in tweets], tokens, (language,)) == 0
        rows, topics = np.arange(len(tweets)), np.zeros(len(tweets), int)
        if matcher:
            rows, topics = matcher.find(scan(tokens.batch, for_matching=True), batch_of(tweets))
        for row, topic in zip(rows[wanted[rows]], topics[wanted[rows]], strict=True):
            if (subject := (int(keys[row]), names[topic])) not in done:
                chosen.setdefault(subject, tweets[row])
        if len(chosen) > 2 * MOST_AT_A_SITTING:
            chosen = dict(_lowest(chosen))
            highest = max(key for key, _ in chosen)
    return _lowest(chosen)


def _lowest(tweets: dict[Subject, Tweet]) -> list[tuple[Subject, Tweet]]:
    return sorted(tweets.items(), key=lambda item: item[0][0])[:MOST_AT_A_SITTING]
