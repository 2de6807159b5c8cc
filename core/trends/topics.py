"""Which tweets are in which topics."""

import numpy as np

from ...lexicons.native.compiled import compiled
from ..text.phrases import PhraseMatcher
from ..text.tokens import Tokens
from .watchlist import WatchList


class TopicMatcher:
    def __init__(self, watch_list: WatchList) -> None:
        phrases, effects = [], []  # an effect is a topic's number, negated for an exclusion
        for number, topic in enumerate(watch_list.topics.values(), 1):
            for terms, effect in ((topic.terms, number), (topic.exclude, -number)):
                handles = ["@" + term for term in terms if term.isalnum()]  # `ford` is in "@Ford"
                phrases += terms + handles
                effects += [effect] * (len(terms) + len(handles))
        self._matcher = PhraseMatcher(phrases)
        reported = np.array(self._matcher.same_as, np.int64)
        order = reported.argsort()
        self._effects = np.array(effects, np.int64)[order]
        self._first = reported[order].searchsorted(np.arange(len(phrases) + 1))
        self._topics = len(watch_list.names)

    def find(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Each text and topic that go together, once, in the order of the texts."""
        matches = self._matcher.find(tokens)
        texts, phrases = np.ascontiguousarray(matches.texts), np.ascontiguousarray(matches.phrases)
        return _mentions(texts, phrases, self._first, self._effects, self._topics)


@compiled
def _mentions(
    texts: np.ndarray, phrases: np.ndarray, offsets: np.ndarray, effects: np.ndarray, topics: int
) -> tuple[np.ndarray, np.ndarray]:
    """Phrase p has the effects `effects[offsets[p]:offsets[p + 1]]`."""
    rows, numbers = [0][:0], [0][:0]
    settled = np.full(topics, -1)  # the last text that was put in each topic, or kept out of it
    applied = np.full((2, len(offsets)), -1)  # so that repeating a phrase costs nothing
    start = end = 0
    while start < len(texts):
        text = texts[start]
        while end < len(texts) and texts[end] == text:
            end += 1
        for including in range(2):
            for match in range(start, end):
                phrase = phrases[match]
                if applied[including, phrase] == text:
                    continue
                applied[including, phrase] = text
                for index in range(offsets[phrase], offsets[phrase + 1]):
                    topic = abs(effects[index])
                    if (effects[index] > 0) == including and settled[topic] != text:
                        settled[topic] = text
                        if including:
                            rows.append(text)
                            numbers.append(topic)
        start = end
    return np.array(rows), np.array(numbers)
