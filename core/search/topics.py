"""Which tweets are in which topics. One pass finds every phrase, and only their topics are tried."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import compiled, kernel
from ..errors import SkipstreamError
from ..text.batch import TextBatch, pack
from ..text.mentions import Mentions
from ..text.phrases import Matches, Phrase, PhraseMatcher, scan_phrases
from ..text.scanner import scan
from ..text.tokens import Tokens
from .filters import Filter, Posts, passing
from .query import AllOf, AnyOf, Not, Query, parse, phrases_in
from .watchlist import Topic, WatchList

_YES, _NO = -1, -2
_JOINER = re.compile(
    r"(?<=\w)(?:[-\u2010\u2013](?!(?<=\d.)\d)|['’´](?!(?:d|ll|m|re|ve)\b))(?=\w)|(?<=\w)['’]$"
)
NO_AUTHORS = "The watch list uses from:, but these posts name no author, so it matches none of them."
_LONGEST_NAME = 60  # letters


class _Program(NamedTuple):
    """A test asks whether a text has any of some phrases. Each answer leads to another test, _YES or _NO."""

    entries: np.ndarray  # each query's first test
    branches: np.ndarray  # for each test: where no leads, and where yes does
    owners: np.ndarray  # each test's query
    naming: np.ndarray  # whether each test's phrases name its query's topic
    offsets: np.ndarray  # phrase p passes the tests `passes[offsets[p]:offsets[p + 1]]`
    passes: np.ndarray
    lenient: np.ndarray  # the queries that match a text with none of their phrases, as `NOT spam` does


class QueryMatcher:
    def __init__(self, queries: Sequence[Query]) -> None:
        self._tests: list[tuple[int, int, int, bool]] = []
        self._phrases: list[tuple[Phrase, int]] = []
        self._filters: list[tuple[Filter, int]] = []
        entries = [self._compile(query, number, _NO, _YES, True) for number, query in enumerate(queries)]
        self._matcher = PhraseMatcher([phrase for phrase, _ in self._phrases])
        # A filter that a post passes is reported as a phrase that it has, numbered after the real ones.
        self._distinct = list(dict.fromkeys(each for each, _ in self._filters))
        numbers = {each: number for number, each in enumerate(self._distinct, len(self._phrases))}
        reported = np.array(self._matcher.same_as + [numbers[each] for each, _ in self._filters], np.int64)
        order, tests = reported.argsort(), np.array(self._tests, np.int64).reshape(-1, 4)
        self._program = _Program(
            np.array(entries, np.int64),
            tests[:, :2].copy(),
            tests[:, 2].copy(),
            tests[:, 3] > 0,
            reported[order].searchsorted(np.arange(len(reported) + 1)),
            np.array([test for _, test in (*self._phrases, *self._filters)], np.int64)[order],
            np.flatnonzero([self._is_lenient(entry) for entry in entries]),
        )

    def find(self, tokens: Tokens, posts: "Posts | None" = None) -> tuple[np.ndarray, np.ndarray]:
        """Each text and query that go together, once, in the order of the texts. Scan them `for_matching`.

        Queries that may have filters need the `posts` too.
        """
        return self._pairs(tokens, self._matcher.find(tokens), posts)

    def mentions(
        self, tokens: Tokens, queries: np.ndarray | None = None, posts: "Posts | None" = None
    ) -> Mentions:
        """The pairs of `find`, or each text with its own of `queries`, and where each names its topic.

        The first part of an AND that is not negated names the topic, and the others only narrow it. So
        `ford (recall* OR brakes)` is named by "Ford", and "recalled" is something said about it.
        """
        matches, rows = self._matcher.find(tokens), np.arange(tokens.text_count)
        if queries is None:
            rows, queries = self._pairs(tokens, matches, posts)
        return Mentions(rows, queries, *_spans(rows, queries, matches, self._program))

    def _pairs(
        self, tokens: Tokens, matches: Matches, posts: "Posts | None"
    ) -> tuple[np.ndarray, np.ndarray]:
        texts, phrases = matches.texts, matches.phrases
        if self._distinct:
            if posts is None:
                raise SkipstreamError("lang:, from: and is:retweet need whole posts, and not only their text")
            rows, filters = passing(self._distinct, tokens, posts)
            texts, phrases = np.append(texts, rows), np.append(phrases, filters + len(self._phrases))
            order = texts.argsort(kind="stable")
            texts, phrases = texts[order], phrases[order]
        return _pairs(tokens.text_count, texts, phrases, self._program)

    def _compile(self, query: Query, owner: int, if_not: int, if_so: int, names: bool) -> int:
        """Add the query's tests, and return the first."""
        if isinstance(query, Not):
            return self._compile(query.part, owner, if_so, if_not, False)
        if isinstance(query, AllOf):
            subject = next(
                (part for part in query.parts if not isinstance(part, Not) and phrases_in(part)), None
            )
            for part in query.parts:
                if_so = self._compile(part, owner, if_not, if_so, names and part is subject)
            return if_so
        for part in (parts := query.parts if isinstance(query, AnyOf) else (query,)):
            if not isinstance(part, Phrase | Filter):
                if_not = self._compile(part, owner, if_not, if_so, names)
        test = len(self._tests)
        self._phrases += [(form, test) for part in parts if isinstance(part, Phrase) for form in _forms(part)]
        self._filters += [(part, test) for part in parts if isinstance(part, Filter)]
        self._tests.append((if_not, if_so, owner, names))
        return len(self._tests) - 1

    def _is_lenient(self, test: int) -> bool:
        while test >= 0:
            test = self._tests[test][0]
        return test == _YES


def _forms(phrase: Phrase) -> list[Phrase]:
    """The ways in which a name is typed.

    >>> [form.text for form in _forms(Phrase("Coca-Cola"))]
    ['Coca-Cola', 'cocacola', '@cocacola']
    >>> [form.text for form in _forms(Phrase("Trader Joe's"))]
    ["Trader Joe's", 'trader joes', '#traderjoes', '@traderjoes']
    """
    plain = re.sub(
        "[\u0300-\u036f]", "", unicodedata.normalize("NFKD", phrase.text.replace("´", "'")).casefold()
    )
    joined, forms = _JOINER.sub("", plain), [phrase.text]
    words = re.findall(r"\w+", joined)
    if len(name := "".join(words)) <= _LONGEST_NAME:
        forms += [joined] * (joined != plain)
        if re.fullmatch(r"\w([\w &.']*\w)?", joined):
            forms += ["#" + name] * (len(words) > 1) + ["@" + name]
    return [Phrase(form, phrase.open_ended) for form in forms]


class TopicMatcher(QueryMatcher):
    """Topics are numbered as in `WatchList.names`."""

    def __init__(self, watch_list: WatchList) -> None:
        super().__init__([topic.parsed() for topic in watch_list.topics.values()])
        self._expects_authors = any(each.field == "from" for each in self._distinct)

    def find(self, tokens: Tokens, posts: "Posts | None" = None) -> tuple[np.ndarray, np.ndarray]:
        rows, queries = super().find(tokens, posts)
        return rows, queries + 1

    def mentions(
        self, tokens: Tokens, queries: np.ndarray | None = None, posts: "Posts | None" = None
    ) -> Mentions:
        found = super().mentions(tokens, queries, posts)
        if self._expects_authors and posts is not None and len(posts) > 1:
            self._expects_authors = False
            if posts["author"].null_count == posts["author_id"].null_count == len(posts):
                logging.getLogger("skipstream").warning(NO_AUTHORS)
        return found._replace(topics=found.topics + 1)


def mentions_of(topics: Sequence[Query], texts: TextBatch) -> Mentions:
    """A pair for each text and its own topic, whether or not it names it."""
    numbers = {topic: number for number, topic in enumerate(dict.fromkeys(topics))}
    queries = np.array([numbers[topic] for topic in topics], np.int64)
    return QueryMatcher(list(numbers)).mentions(scan(texts, for_matching=True), queries)


def term_queries(terms: Sequence[str]) -> list[Query]:
    """Each as a watch term. One that could not be, such as a blank or a link, matches nothing."""
    queries: dict[str, Query] = {term: Phrase(term) for term in terms}
    for term in queries:
        try:
            scan_phrases([Phrase(term)])
        except SkipstreamError:
            queries[term] = AnyOf(())
    return [queries[term] for term in terms]


def matching(topic: Topic, posts: "Posts | list[str]") -> np.ndarray:
    """Whether each post, or text, is in the topic."""
    return _mask(topic.parsed(), posts)


def search(query: str, posts: "Posts | list[str]") -> np.ndarray:
    """Whether each post, or text, matches a query.

    >>> search("delay* NOT train", ["Delayed again", "train delays", "on time"]).tolist()
    [True, False, False]
    """
    return _mask(parse(query), posts)


def _mask(query: Query, posts: "Posts | list[str]") -> np.ndarray:
    texts, whole = (posts, None) if isinstance(posts, list) else (posts["text"].to_pylist(), posts)
    mask = np.zeros(len(texts), bool)
    mask[QueryMatcher([query]).find(scan(pack(texts), for_matching=True), whole)[0]] = True
    return mask


@kernel
def _holds(program: _Program, query: int, passed: np.ndarray, text: int) -> bool:
    test = program.entries[query]
    while test >= 0:
        test = program.branches[test, np.int64(passed[test] == text)]
    return test == _YES


@compiled
def _pairs(
    count: int, texts: np.ndarray, phrases: np.ndarray, program: _Program
) -> tuple[np.ndarray, np.ndarray]:
    rows, queries = [0][:0], [0][:0]
    # The last text that had each phrase, passed each test and touched each query, so nothing is cleared.
    had, passed = np.full(len(program.offsets), -1), np.full(len(program.owners), -1)
    touched, waiting = np.full(len(program.entries), -1), np.empty(len(program.entries), np.int64)
    match = 0
    for text in range(count):
        candidates = 0
        for query in program.lenient:
            touched[query], waiting[candidates], candidates = text, query, candidates + 1
        while match < len(texts) and texts[match] == text:
            phrase, match = phrases[match], match + 1
            if had[phrase] == text:
                continue
            had[phrase] = text
            for index in range(program.offsets[phrase], program.offsets[phrase + 1]):
                test = program.passes[index]
                passed[test], query = text, program.owners[test]
                if touched[query] != text:
                    touched[query], waiting[candidates], candidates = text, query, candidates + 1
        for index in range(candidates):
            if _holds(program, waiting[index], passed, text):
                rows.append(text)
                queries.append(waiting[index])
    return np.array(rows), np.array(queries)


@compiled
def _spans(
    rows: np.ndarray, queries: np.ndarray, matches: Matches, program: _Program
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three fields of `Mentions`."""
    latest, owners, found = np.full(len(program.entries), -1), [0][:0], [0][:0]  # each query's latest pair
    counts, pair = np.zeros(len(rows) + 1, np.int64), 0
    for match in range(len(matches.texts)):
        text, phrase = matches.texts[match], matches.phrases[match]
        while pair < len(rows) and rows[pair] <= text:
            latest[queries[pair]], pair = pair, pair + 1
        for index in range(program.offsets[phrase], program.offsets[phrase + 1]):
            test = program.passes[index]
            owner = latest[program.owners[test]]
            if program.naming[test] and owner >= 0 and rows[owner] == text:
                owners.append(owner)
                found.append(match)
                counts[owner + 1] += 1
    firsts = np.cumsum(counts)[:-1]
    stops, spans = firsts.copy(), np.empty((len(found), 2), np.int64)
    for index in range(len(found)):
        place = stops[owners[index]]
        spans[place, 0], spans[place, 1] = matches.starts[found[index]], matches.ends[found[index]]
        stops[owners[index]] += 1
    return firsts, stops, spans
