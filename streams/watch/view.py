"""A board, drawn. Text from tweets and topics is only ever `Text`, so it is never read as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ...core.escaping import printable
from ...core.search.watchlist import ALL
from ...core.trends.events import Alert, Trend
from .board import Board

_COLOURS = {"negative": "red", "neutral": "bright_black", "positive": "green", "skipped": "yellow"}
_MARKS = {"negative": "▼", "neutral": "•", "positive": "▲", "skipped": "?"}
_BLOCKS = "▁▂▃▄▅▆▇█"
# Terminals disagree on the width of emoji with a selector, a joiner or a skin tone.
_UNSURE_WIDTH = dict.fromkeys([0xFE0F, 0x200D, *range(0x1F3FB, 0x1F400)])
_FRAME_LINES = 11  # the header, the borders of the panels and the head of the table


def draw(board: Board, title: str, width: int, height: int) -> RenderableType:
    """One screenful. Topics take the lines they need, then alerts, and the latest tweets fill the rest."""
    lines = max(6, height - _FRAME_LINES)
    topics = _topics(board, width, max(2, lines // 2))
    alerts = _alerts(board, min(8, max(2, (lines - topics.row_count) * 2 // 3)))
    room = max(1, lines - topics.row_count - len(alerts))
    tweets = [_tweet(tweet.label, tweet.text, tweet.score) for tweet in list(board.tweets)[: -room - 1 : -1]]
    return Group(
        _panel(title, Group(status(board), _shares(board, width - 4)), "cyan"),
        _panel("Topics", topics),
        _panel("Alerts" + _learning(board), Group(*alerts), "red" if board.alerts else "bright_black"),
        _panel("Latest tweets", Group(*tweets, *[Text()] * (room - len(tweets)))),
    )


def status(board: Board) -> Text:
    workers = board.workers
    if board.outage:
        return _line((f"Waiting for Kafka: {board.outage}", "yellow"))
    if not workers:
        return _line(("No worker is running", "yellow"))
    if board.feed_said and not any(report.rate for report in workers):
        return _line((f"Waiting for the feed: {board.feed_said}", "yellow"))
    versions = sorted({version for report in workers for version in report.models.values()})
    return _line(
        (f"{sum(report.rate for report in workers):,.0f}", "bold"),
        " tweets/s   ",
        (f"{board.labels.total():,}", "bold"),
        " labelled   lag ",
        (f"{sum(report.lag for report in workers):,}", "bold"),
        f"   {len(workers)} worker{'s' * (len(workers) > 1)}   model ",
        (" ".join(versions), "bold"),
    )


def headline(alert: Alert) -> Text:
    colour = {"more_negative": "red", "less_negative": "green"}.get(alert.kind, "yellow")
    return _line(
        (f"{alert.end.astimezone():%H:%M:%S} ", "dim"),
        (f"{_name(alert.topic)} ", "bold"),
        (alert.change, f"bold {colour}"),
        ("  " + ", ".join(alert.terms), "cyan"),
    )


def _name(topic: str) -> str:
    return "All traffic" if topic == ALL else topic


def _line(*pieces: str | tuple[str, str]) -> Text:
    line = Text(no_wrap=True, overflow="ellipsis")
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        line.append(printable(text[:500]).translate(_UNSURE_WIDTH), style)
    return line


def _panel(title: str, content: RenderableType, colour: str = "bright_black") -> Panel:
    return Panel(
        content, box.ROUNDED, title=_line((title, "bold default")), title_align="left", border_style=colour
    )


def _shares(board: Board, width: int) -> Text:
    counts = board.labels
    shares = {label: counts[label] / counts.total() for label in _COLOURS if counts[label]}
    legend = [(f"  {_MARKS[label]} {share:.0%} {label}", _COLOURS[label]) for label, share in shares.items()]
    room = width - sum(len(text) for text, _ in legend) - 1
    return _line(*[("━" * round(share * room), _COLOURS[label]) for label, share in shares.items()], *legend)


def _topics(board: Board, width: int, rows: int) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
    newest = max((history[-1].end for history in board.trends.values()), default=None)
    current = [history for history in board.trends.values() if history[-1].end == newest]
    if not current:
        table.add_column(_line("Trends appear when the first window closes (it takes a watch list)."))
        return table
    if len(current) > rows:
        alerted = {ALL} | {alert.topic for alert in board.alerts}
        current.sort(key=lambda history: (history[-1].topic not in alerted, -history[-1].tweets))
    last = current[0][-1]
    span = max(6, min(30, (width - 50) // 3))
    table.add_column("topic", no_wrap=True, max_width=16)
    table.add_column(f"in {(last.end - last.start).total_seconds():.0f} s", justify="right", no_wrap=True)
    table.add_column("volume", no_wrap=True, width=span)
    table.add_column("net", justify="right", no_wrap=True, width=5)
    table.add_column("sentiment", no_wrap=True, width=span)
    table.add_column("top hashtags", no_wrap=True, ratio=1)
    for history in current[:rows]:
        last, recent = history[-1], list(history)[-span:]
        net = last.net_sentiment
        table.add_row(
            _line((_name(last.topic), "bold")),
            f"{last.tweets:,}" + " (part)" * last.partial + f" ({last.flood:,} flood)" * bool(last.flood),
            _volume_line(recent),
            _line("" if net is None else (f"{net:+.2f}", _sentiment_colour(net))),
            _line(*[_sentiment_block(trend.net_sentiment) for trend in recent]),
            _line((" ".join(f"#{tag}" for tag, _ in last.hashtags[:3]), "cyan")),
        )
    return table


def _block(fraction: float) -> str:
    return _BLOCKS[max(0, min(int(fraction * len(_BLOCKS)), len(_BLOCKS) - 1))]


def _volume_line(trends: Sequence[Trend]) -> Text:
    """The scale is at least three times the usual volume, so that a burst stands out."""
    volumes = [trend.tweets - trend.flood for trend in trends]
    top = max(1, *volumes, 3 * sorted(volumes)[len(volumes) // 4])
    return _line(("".join(_block(volume / top) for volume in volumes), "blue"))


def _sentiment_colour(net: float) -> str:
    return _COLOURS["negative" if net < -0.15 else "positive" if net > 0.15 else "neutral"]


def _sentiment_block(net: float | None) -> tuple[str, str]:
    return (" ", "") if net is None else (_block((net + 1) / 2), _sentiment_colour(net))


def _learning(board: Board) -> str:
    young = [_name(topic) for topic, history in board.trends.items() if history[-1].learning]
    if not young:
        return ""
    return " · still learning what is usual" + f" for {', '.join(young)}" * (len(young) < len(board.trends))


def _alerts(board: Board, rows: int) -> list[Text]:
    newest = board.alerts[: -rows - 1 : -1]
    lines, quoted = [], set()
    for alert in newest:
        lines.append(headline(alert))
        unquoted = [example for example in alert.examples if example.text not in quoted]
        for example in unquoted[: min(2, rows // len(newest) - 1)]:
            quoted.add(example.text)
            lines.append(_line(" " * 9, (f"“{example.text}”", "italic")))
    return lines or [_line(("None so far.", "dim"))]


def _tweet(label: str | None, text: str, score: float | None) -> Text:
    label = label if label in _MARKS else "skipped"
    return _line((f"{_MARKS[label]} {'     ' if score is None else f'{score:+.2f}'} ", _COLOURS[label]), text)
