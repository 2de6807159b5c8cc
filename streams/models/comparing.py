"""What the workers found when they tried a shadow model."""

from collections import defaultdict
from itertools import chain, islice, zip_longest

import msgspec
import numpy as np

from ...core.errors import SkipstreamError
from ...core.labels import LABELS
from ..kafka.connection import Connection, patiently
from ..kafka.deletions import OVERTAKING_SECONDS, Deletions, follow_deletions
from ..kafka.reader import read_topic
from ..kafka.topics import ensure_topics
from ..schemas import Difference, Trial, decode
from ..transport.reader import bulk_consumer
from .registry import Registry, active_version

_RECORDS = 20_000  # a busy worker writes one a second


class Shares(msgspec.Struct):
    active: float
    candidate: float


class Comparison(msgspec.Struct):
    language: str
    active: str
    candidate: str
    sampled: int
    tweets: int  # that the sample stands for
    agreement: float
    shares: dict[str, Shares]  # by label
    moves: dict[str, dict[str, float]]  # the share of tweets, by the active model's label and the candidate's
    differences: list[Difference]


def compare(connection: Connection, language: str | None, examples: int) -> list[Comparison]:
    """For each language, its shadow against its active model; once the shadow has ended, the last trial."""
    return patiently(lambda: _compare(connection, language, examples))


def _compare(connection: Connection, language: str | None, examples: int) -> list[Comparison]:
    catalogue = Registry(connection).catalogue()
    ensure_topics(connection, "shadow")
    records = list(read_topic(connection, "shadow", last=_RECORDS))
    trials, pairs = defaultdict(list), {}
    for record in records:
        trial = decode("shadow", record.value)
        if trial and _is_sound(trial):
            trials[trial.active, trial.candidate].append(trial)
            pairs[trial.language] = trial.active, trial.candidate
    running = {each: (active_version(catalogue, each), version) for each, version in catalogue.shadow.items()}
    if language not in running and language is not None:
        running = {}
    wanted = [pair for each, pair in sorted((running or pairs).items()) if language in (None, each)]
    if not wanted:
        raise SkipstreamError("no model is being tried: start with `skipstream models shadow VERSION`")
    if not (tried := [trials[pair] for pair in wanted if trials[pair]]):
        raise SkipstreamError(
            f"no worker has tried {wanted[0][1]} yet: it needs a running worker, and tweets"
        )
    since = records[0].timestamp / 1000 - OVERTAKING_SECONDS
    with follow_deletions(connection, since, bulk_consumer) as deleted:
        return [_sum_up(each, deleted, examples) for each in tried]


def _is_sound(trial: Trial) -> bool:
    return [len(row) for row in trial.tweets] == [len(LABELS)] * len(LABELS) and np.sum(trial.tweets) > 0


def _sum_up(trials: list[Trial], deleted: Deletions, examples: int) -> Comparison:
    tweets = np.sum([trial.tweets for trial in trials], axis=0)
    moves = tweets / tweets.sum()
    before, after = moves.sum(axis=1).round(4).tolist(), moves.sum(axis=0).round(4).tolist()
    return Comparison(
        trials[0].language,
        trials[0].active,
        trials[0].candidate,
        sum(trial.sampled for trial in trials),
        round(tweets.sum()),
        round(float(moves.trace()), 4),
        dict(zip(LABELS, map(Shares, before, after), strict=True)),
        {
            old: dict(zip(LABELS, row, strict=True))
            for old, row in zip(LABELS, moves.round(4).tolist(), strict=True)
        },
        _examples(trials, deleted, examples),
    )


def _examples(trials: list[Trial], deleted: Deletions, count: int) -> list[Difference]:
    """The newest, each text once, taking turns among the ways in which the two can differ."""
    kinds: defaultdict[tuple[str, str], dict[str, Difference]] = defaultdict(dict)
    for difference in deleted.remaining(each for trial in reversed(trials) for each in trial.differences):
        kinds[difference.active, difference.candidate].setdefault(difference.text, difference)
    in_turn = chain(*zip_longest(*(kind.values() for kind in kinds.values())))
    return sorted(islice(filter(None, in_turn), count), key=lambda each: (each.active, each.candidate))
