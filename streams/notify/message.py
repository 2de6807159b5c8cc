"""Some alerts as one message. It is plain text, in which nothing from a tweet or a topic's name can act."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from ...core.escaping import printable
from ...core.search.watchlist import ALL
from ...core.trends.events import Alert

_IN_FULL, _LISTED = 3, 20
_QUOTED_LENGTH = 280
# Chat services find mentions, links and styles even in plain text, and no one escape suits them all.
_ACTIVE = "@<>[]*_~`|\\"
_LOOKALIKES = str.maketrans(_ACTIVE, "".join(chr(ord(mark) + 0xFEE0) for mark in _ACTIVE))
_LINK_OR_ENTITY = re.compile(r":(?=//)|&(?=#?\w+;)")


class Message(NamedTuple):
    title: str
    body: str


def compose(alerts: Sequence[Alert], dashboard: str) -> Message:
    """The first few alerts in full, and the rest as a list. `dashboard` is the address for links."""
    topics = list(dict.fromkeys(map(_topic, alerts)))
    if len(alerts) == 1:
        title = f"{topics[0]}: {alerts[0].change}"
    else:
        title = f"{len(alerts):,} alerts: " + ", ".join(topics[:3]) + (" and others" if topics[3:] else "")
    parts = [_in_full(alert, dashboard) for alert in alerts[:_IN_FULL]]
    if listed := [_headline(alert) for alert in alerts[_IN_FULL:_LISTED]]:
        more = f"And {len(alerts) - _LISTED:,} more. " if alerts[_LISTED:] else ""
        parts.append("\n".join([*listed, f"{more}All of them: {dashboard}/"]))
    return Message(title, "\n\n".join(parts))


def harmless(text: str) -> str:
    """With a full-width look-alike for each mark that a service would act on.

    >>> harmless("<!channel> @here [click](https://a.b)")
    '＜!channel＞ ＠here ［click］(https：//a.b)'
    """
    return _LINK_OR_ENTITY.sub(
        lambda mark: chr(ord(mark[0]) + 0xFEE0), printable(text).translate(_LOOKALIKES)
    )


def _topic(alert: Alert) -> str:
    return "All traffic" if alert.topic == ALL else harmless(alert.topic)


def _headline(alert: Alert) -> str:
    return f"{alert.end:%d %b %H:%M} UTC, {_topic(alert)}: {alert.change}"


def _in_full(alert: Alert, dashboard: str) -> str:
    times = {"start": int(alert.start.timestamp()), "end": int(alert.end.timestamp())}
    link = urlencode({"name": alert.topic, **times, "alert": alert.kind}, quote_via=quote)
    lines = [_headline(alert), f"{dashboard}/#/topic?{link}"]
    if alert.terms:
        lines.append("Themes: " + harmless(", ".join(alert.terms)))
    return "\n".join(lines + [f"“{harmless(example.text[:_QUOTED_LENGTH])}”" for example in alert.examples])
