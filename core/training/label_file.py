"""Labelling a file's tweets, into a file that `train` reads."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from pathlib import Path

import msgspec
import numpy as np

from ..errors import SkipstreamError
from ..files import FileOptions, read_tweets
from ..labels import Label
from ..language import choose_models
from ..output.destination import check_destination
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import fingerprints
from ..tweet import Tweet
from .asking import Questions
from .examples import text_keys

MOST_AT_A_SITTING = 10_000


class _Saved(msgspec.Struct, forbid_unknown_fields=True):
    """No other field is allowed, so that rewriting a file can lose nothing."""

    id: str
    text: str
    label: Label


def usual_output(path: Path) -> Path:
    return path.with_name(f"{path.stem}.labels.jsonl")


@contextmanager
def labelling_files(
    paths: Sequence[Path], out: Path, options: FileOptions, language: str | None = None
) -> Iterator[Questions]:
    """The tweets that `out` lacks, each text once, in a random order that is the same at every sitting.

    Skipped tweets are noted in a hidden file beside it, which also keeps a second sitting out.
    """
    if out.suffix != ".jsonl":
        raise SkipstreamError(f"the labels are saved as JSON Lines: name {out} with .jsonl")
    check_destination(out, paths)
    for path in paths:
        path.stat()  # a mistyped name is to leave nothing behind
    with out.with_name(f".{out.name}.skipped").open("a+") as skips:
        try:
            fcntl.flock(skips, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SkipstreamError(f"another `label` is writing {out}") from None
        saved = _read(out)
        skips.seek(0)
        skipped = {int(word) for word in skips.read().split() if word.isdecimal()}
        tweets = _sample(paths, options, language, skipped | saved.keys())

        def answer(place: int, label: Label | None) -> None:
            key, tweet = tweets[place]
            if label:
                saved[key] = [_Saved(tweet.id, tweet.text, label)]
            else:
                saved.pop(key, None)
                print(key, file=skips, flush=True)
            # Whole or not at all, so that a sitting which is killed loses no earlier answer.
            draft = out.with_name(f".{out.name}.part")
            draft.write_bytes(msgspec.json.Encoder().encode_lines(chain.from_iterable(saved.values())))
            draft.replace(out)

        yield Questions(len(tweets), lambda place: tweets[place][1].text, lambda _: None, answer, str(out))


def _read(out: Path) -> dict[int, list[_Saved]]:
    try:
        rows = msgspec.json.Decoder(_Saved).decode_lines(out.read_bytes()) if out.exists() else []
    except (ValueError, RecursionError) as error:
        raise SkipstreamError(
            f"{out} is not a file that `label` wrote ({error}): give another --out"
        ) from None
    saved: dict[int, list[_Saved]] = {}
    for key, row in zip(text_keys([row.text for row in rows]), rows, strict=True):
        saved.setdefault(key, []).append(row)
    return saved


def _sample(
    paths: Sequence[Path], options: FileOptions, language: str | None, done: set[int]
) -> list[tuple[int, Tweet]]:
    """The tweets whose texts have the lowest hashes, as a file is often sorted by time or by topic."""
    chosen: dict[int, Tweet] = {}
    highest = np.inf  # that can still be among them
    for tweets in read_tweets(paths, options):
        tokens = scan(pack([tweet.text for tweet in tweets]))
        keys = fingerprints(tokens)
        wanted = (keys <= highest) & ~tokens.are_empty
        if language:
            wanted &= choose_models([tweet.lang for tweet in tweets], tokens, (language,)) == 0
        for key, tweet in zip(keys[wanted].tolist(), compress(tweets, wanted.tolist()), strict=True):
            if key not in done:
                chosen.setdefault(key, tweet)
        if len(chosen) > 2 * MOST_AT_A_SITTING:
            chosen = dict(_lowest(chosen))
            highest = max(chosen)
    return _lowest(chosen)


def _lowest(tweets: dict[int, Tweet]) -> list[tuple[int, Tweet]]:
    return [(key, tweets[key]) for key in sorted(tweets)[:MOST_AT_A_SITTING]]
