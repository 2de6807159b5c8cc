"""Some alerts as one message, in which nothing from a tweet or a topic's name can act."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, urlencode

from ...core.escaping import printable
from ...core.search.watchlist import ALL
from ...core.trends.events import Alert

_DETAILED = 3  # how many of a message's alerts may have themes and examples
_MOST_ALERTS = 500
_QUOTED_LENGTH = 280
# Chat services find mentions, links and styles even in plain text, and no one escape suits them all.
_ACTIVE = "@<>[]*_~`|\\"
_LOOKALIKES = str.maketrans(_ACTIVE, "".join(chr(ord(mark) + 0xFEE0) for mark in _ACTIVE))
_LINK_OR_ENTITY = re.compile(r":(?=//)|&(?=#?\w+;)")
# Browsers take the three East Asian full stops for a domain's dot, so the look-alike is another mark.
_DOT_OF_HOST = re.compile(r"(?<=[^\s.])(?:\.(?=[^\W\d]|\d+\.\d)|[。．｡](?=[A-Za-z]{2}))")


class Message(NamedTuple):
    title: str
    body: str


@dataclass(frozen=True)
class Composer:
    """Words the messages of one service."""

    dashboard: str  # the address for links
    fits: Callable[[Message], bool]
    markdown: bool = False

    def compose(self, alerts: Sequence[Alert]) -> tuple[Message, int] | None:
        """A message that fits, and how many alerts from the first it holds, each with its link.

        Themes and examples take the room that is left. None if even the first alert's link is too long.
        """
        counts = range(1, min(len(alerts), _MOST_ALERTS) + 1)
        count = bisect_left(counts, True, key=lambda count: not self.fits(self._message(alerts[:count], 0)))
        drafts = self._drafts(alerts[:count]) if count else self._short_drafts(alerts[0])
        return next(((draft, count or 1) for draft in drafts if self.fits(draft)), None)

    def _drafts(self, alerts: Sequence[Alert]) -> Iterator[Message]:
        most = max(len(_details(alert)) for alert in alerts[:_DETAILED])
        return (self._message(alerts, details) for details in range(most, -1, -1))

    def _short_drafts(self, alert: Alert) -> Iterator[Message]:
        """For a service as small as SMS: the link, after as many words of the title as there is room for."""
        words = _title([alert]).split()
        for count in range(len(words), -1, -1):
            cut = ["…"] if 0 < count < len(words) else []
            yield Message("", " ".join([*words[:count], *cut, self._link(alert)]))

    def _message(self, alerts: Sequence[Alert], details: int) -> Message:
        parts = [[_headline(alert), self._link(alert)] for alert in alerts]
        for lines, alert in zip(parts, alerts[:_DETAILED], strict=False):
            lines += _details(alert)[:details]
        line_end = "\n\n" if self.markdown else "\n"
        return Message(_title(alerts), "\n\n".join(map(line_end.join, parts)))

    def _link(self, alert: Alert) -> str:
        times = {"start": int(alert.start.timestamp()), "end": int(alert.end.timestamp())}
        query = urlencode({"name": alert.topic, **times, "alert": alert.kind}, quote_via=quote)
        address = f"{self.dashboard}/#/topic?{query}"
        return f"[Open]({address})" if self.markdown else address


def harmless(text: str) -> str:
    """With a look-alike for each mark that a service would act on.

    >>> harmless("<!channel> @here [click](https://a.b) for 2.5%")
    '＜!channel＞ ＠here ［click］(https：//a․b) for 2.5%'
    """
    text = _DOT_OF_HOST.sub("\N{ONE DOT LEADER}", printable(text).translate(_LOOKALIKES))
    return _LINK_OR_ENTITY.sub(lambda mark: chr(ord(mark[0]) + 0xFEE0), text)


def _topic(alert: Alert) -> str:
    return "All traffic" if alert.topic == ALL else harmless(alert.topic)


def _title(alerts: Sequence[Alert]) -> str:
    topics = list(dict.fromkeys(map(_topic, alerts)))
    if len(alerts) == 1:
        return f"{topics[0]}: {alerts[0].change}"
    return f"{len(alerts):,} alerts: " + ", ".join(topics[:3]) + (" and others" if topics[3:] else "")


def _headline(alert: Alert) -> str:
    return f"{alert.end:%d %b %H:%M} UTC, {_topic(alert)}: {alert.change}"


def _details(alert: Alert) -> list[str]:
    lines = ["Themes: " + harmless(", ".join(alert.terms))] if alert.terms else []
    for example in alert.examples:
        cut = "…" if example.text[_QUOTED_LENGTH:] else ""
        lines.append(f"“{harmless(example.text[:_QUOTED_LENGTH])}{cut}”")
    return lines
