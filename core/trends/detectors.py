"""When a topic is unusual: in its volume, in its negative share, or by its silence.

Volume and mood are judged over several lengths of time, each against the topic's own daily peaks. So a topic
that often has spikes needs a larger one. Every topic is judged at once, as a row of arrays.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from ..search.watchlist import WatchList
from .baselines import LEARNING_SECONDS, WARM_UP, Baselines, Totals, angle_of
from .digest import COLUMNS
from .events import Alert, Kind
from .floods import most_alike
from .history import DAY, HOUR
from .matching import Watched

MARGIN = 1.5  # over a topic's usual daily peak
LEAST_VOLUME = 2.0  # times the usual
SUSTAINED_VOLUME = 4.0  # times the usual in every part of an hour is a burst, whatever the topic's peaks
LEAST_SHIFT = 0.1  # radians beyond sampling error, which is four or five points of share
LEAST_MISSED = 50  # tweets. Real arrivals come in clumps, and leave longer gaps than chance would.
MUCH_WORSE_VOLUME, MUCH_WORSE_SHIFT = 4.0, 0.4  # times, and radians
REST_SECONDS = 6 * HOUR  # with nothing unusual, after which an incident is over
LONGEST_GAP_SECONDS = 2 * DAY  # of a longer time with no tweets at all, the rest is taken as unwatched
_SCALES = {"low": 1.5, "normal": 1.0, "high": 0.7}  # of every threshold, by sensitivity
_SETTLING_SECONDS = 900  # an incident's size is the largest that it has in this time after an alert
_VOLUME_WORTH_TELLING = 1.25  # in a mood's alert
_Z_IN_A_BURST = 3.0  # a burst's mood is looked at once, so it takes less evidence
_FEW_ALIKE, _SMALL_CHANGE = 5, 40  # tweets; half of a larger change would be a flood
_BY_RANK: tuple[Kind, ...] = ("silent", "less_negative", "burst", "more_negative")
_LESS_NEGATIVE, _BURST, _MORE_NEGATIVE = 1, 2, 3

KeysOf = Callable[
    [int, int, int], np.ndarray
]  # the `flood_keys` of a topic's tweets, from a time until another


class Labellers(NamedTuple):
    """The models that labelled a window."""

    lineages: dict[str, str]  # by language
    main_languages: np.ndarray  # of each topic's tweets, or "" if it had none
    mixed: bool  # some language had more than one version


class _Findings(NamedTuple):
    """A row for each topic, and a column for each length of time."""

    totals: Totals
    volume: np.ndarray  # times the usual
    rise: np.ndarray  # of the negative share's angle, beyond sampling error
    fall: np.ndarray
    ranks: np.ndarray  # of the gravest kind of alert that is called for, or 0


class Detectors:
    """Give it windows in order of time. The same windows always lead to the same alerts."""

    def __init__(self, watched: Watched) -> None:
        self.watched, self.baselines = (
            watched,
            Baselines(watched.watch_list.window_seconds, watched.subjects),
        )
        self.keys_of: KeysOf | None = None
        self.judged = 0  # the end of the last window that had tweets
        self.quiet = 0  # the end of the last window that had none
        self.lineages: dict[str, str] = {}  # of the models of the last window, by language

    @property
    def is_learning(self) -> np.ndarray:
        return self.baselines.seconds_watched < LEARNING_SECONDS

    @property
    def is_calm(self) -> np.ndarray:
        return self.baselines.topics["open_until"] < self.judged

    def follow(self, watched: Watched) -> None:
        self.watched = watched
        self.baselines.redefine(watched.subjects)

    def open_incident(self, topic: int, kind: Kind, seconds: int) -> None:
        """Take it that an alert was just raised, and that its incident lasts this long at least."""
        row = self.baselines.topics[topic]
        row["incident"], row["raised_at"], row["open_until"] = (
            _BY_RANK.index(kind),
            self.judged,
            self.judged + seconds,
        )
        row["worst_volume"] = 1

    def judge(
        self,
        span: tuple[int, int],
        counts: np.ndarray,
        whole: np.ndarray | bool = True,
        labellers: Labellers | None = None,
    ) -> list[Alert]:
        """`counts` has a row of `COLUMNS` for each topic. Those that are not `whole` are passed over."""
        start, end = span
        self.judged, windows = end, np.ones(len(counts), np.int64) * whole
        if not windows[0]:
            return []
        if self.baselines.window_seconds != end - start:
            self.baselines = Baselines(end - start, self.watched.subjects)
        baselines, mixed, tweets = self.baselines, bool(labellers and labellers.mixed), counts.sum(axis=1)
        topics = baselines.topics
        baselines.move_to(start)
        if labellers:
            self._follow_models(labellers)
        alerts = self._judge_silence(tweets, windows, end)
        windows[topics["silence_reported"]] = 0  # the baselines wait, so that the topic's return is no burst
        found = self._findings(baselines.add(counts, windows, mixed), windows > 0)
        if found.ranks.any():
            alerts += self._raise(found)
        is_high = (found.volume[:, 0] > MARGIN) & (topics["windows"] >= WARM_UP)
        baselines.learn_volume(tweets, windows, is_high)
        baselines.learn_mood(
            found.totals, (windows > 0) & ~self._mood_is_held() & ~(mixed & topics["swapping"])
        )
        topics["swapping"] &= mixed
        return alerts

    def judge_gap(self, until: int) -> list[Alert]:
        """No tweet came between the last window and `until`. That is one alert, not one for each topic."""
        baselines, alerts = self.baselines, []
        seconds, topics, start = baselines.window_seconds, baselines.topics, max(self.judged, self.quiet)
        if not topics["windows"][0]:
            return []
        nothing = np.zeros((len(topics), len(COLUMNS)), np.int64)
        last = min(until, start + LONGEST_GAP_SECONDS)
        while start + seconds <= last:
            # A long gap is taken in ever longer strides, each within one hour.
            stride = min((start - self.judged) // 8, HOUR - start % HOUR, last - start)
            windows = np.full(len(topics), count := max(1, stride // seconds))
            baselines.move_to(start)
            self.quiet = start = start + count * seconds
            alerts += self._judge_silence(nothing[:, 0], windows, start)
            windows[topics["silence_reported"] | topics["silence_reported"][0]] = 0
            baselines.add(nothing, windows, False)
            baselines.learn_volume(nothing[:, 0], windows, nothing[:, 0])
        return alerts

    def _scale(self) -> np.ndarray:
        """Of each topic's thresholds. They are twice as high on its first day, and fall as it learns."""
        caution = 1 + 1 / (1 + self.baselines.seconds_watched // DAY)
        return caution * _SCALES[self.watched.watch_list.sensitivity or "normal"]

    def _rest(self) -> np.ndarray:
        """A young topic's incidents end sooner, since its baselines know nothing of longer ones."""
        seconds = self.baselines.window_seconds
        return (
            np.minimum(np.maximum(self.baselines.seconds_watched // 4, 10 * seconds), REST_SECONDS) + seconds
        )

    def _mood_is_held(self) -> np.ndarray:
        """Whether an alert is so recent that the topic's mood must not be taken for its usual one."""
        return self.judged < self.baselines.topics["raised_at"] + self._rest()

    def _follow_models(self, labellers: Labellers) -> None:
        """Where a new model's step could not be measured, its first calm window sets the usual share."""
        topics, lineages = self.baselines.topics, labellers.lineages
        if changed := [own for own in lineages if self.lineages.get(own, lineages[own]) != lineages[own]]:
            topics["retrained"] |= np.isin(labellers.main_languages, [*changed, ""]) & ~topics["swapping"]
        self.lineages |= lineages
        if topics["retrained"].any():
            is_reset = topics["retrained"] & ~self._mood_is_held()
            topics["share_weight"][is_reset], topics["retrained"][is_reset] = 0, False

    def _judge_silence(self, tweets: np.ndarray, windows: np.ndarray, end: int) -> list[Alert]:
        """A silence is as long as it lasts, and is weighed by the tweets that were due in it."""
        baselines, topics, history = self.baselines, self.baselines.topics, self.baselines.history
        due = baselines.tweets_due() * windows * (topics["windows"] >= WARM_UP)
        due[1:] *= min(1.0, tweets[0] / max(due[0], 1e-9))  # when all traffic falls, no topic is to blame
        is_silent = (tweets == 0) & (windows > 0)
        topics["silent_since"][is_silent & (topics["missed"] == 0)] = baselines.latest
        topics["missed"] = (topics["missed"] + due) * is_silent
        topics["silence_reported"] &= tweets == 0
        least = np.maximum(LEAST_MISSED, MARGIN * history.usual_peaks["missed"]) * self._scale()
        is_new = (topics["missed"] >= np.maximum(least, self.watched.watch_list.min_tweets)) & ~topics[
            "silence_reported"
        ]
        topics["silence_reported"] |= is_new
        seconds, alerts = (end - topics["silent_since"]) * is_silent, []
        for topic in np.flatnonzero(is_new).tolist():
            days = history.days_without("silence", (topic,), seconds[topic])
            span, missed = (end - seconds[topic], end), round(float(topics["missed"][topic]), 1)
            alerts.append(self._alert(topic, span, "silent", (0, missed), days))
        history.note_peaks(missed=topics["missed"], silence=seconds)
        return alerts

    def _findings(self, totals: Totals, is_judged: np.ndarray) -> _Findings:
        baselines, topics, peaks = self.baselines, self.baselines.topics, self.baselines.history.usual_peaks
        scale, least = self._scale()[:, None], self.watched.watch_list.min_tweets
        is_ready = is_judged[:, None] & (topics["windows"][:, None] + 1 >= WARM_UP + baselines.lengths)

        time_of_day = baselines.time_of_day(totals.tweets)
        volume = _times_usual(totals.tweets, totals.usual_tweets * time_of_day)
        is_burst = volume > scale * np.maximum(LEAST_VOLUME, MARGIN * peaks["volume"])
        by_bucket = _times_usual(topics["counts"][:, 0], topics["usual"][:, 0] * time_of_day[:, 1:, None])
        is_long = baselines.lengths[1:] * baselines.window_seconds >= 0.9 * HOUR
        is_burst[:, 1:] |= is_long & (by_bucket.min(axis=2) > scale * SUSTAINED_VOLUME)
        is_burst &= is_ready & (totals.tweets >= least)
        # A long length still holds what is over, so the shorter ones must bear it out.
        is_burst[:, 2:] &= np.logical_and.accumulate(volume[:, 1:-1] > 1, axis=1)

        shift = angle_of(totals.negative, totals.labelled) - angle_of(totals.usual_negative, totals.labelled)
        error = np.sqrt(
            1 / np.maximum(totals.labelled, 1) + 1 / np.maximum(topics["share_weight"], 1)[:, None]
        )
        # The shorter the length, the more often it is looked at, and the further chance alone will take it.
        z = np.sqrt(2 * np.log(200 * DAY / (baselines.lengths * baselines.window_seconds)))
        rise, fall = shift - z * error, -shift - z * error
        has_mood = is_ready & (totals.labelled >= least)
        is_current = has_mood.copy()
        is_half_as_far = shift[:, 1:-1] * shift[:, 2:] > shift[:, 2:] ** 2 / 2
        is_current[:, 2:] &= np.logical_and.accumulate(is_half_as_far, axis=1)
        least_rise = LEAST_SHIFT / np.clip(volume, 1, 2)  # more tweets and a worse mood bear each other out
        is_worse = is_current & (rise > scale * np.maximum(least_rise, MARGIN * peaks["rise"]))
        is_worse |= is_burst & has_mood & (shift - _Z_IN_A_BURST * error > LEAST_SHIFT)
        is_better = is_current & (fall > scale * np.maximum(LEAST_SHIFT, MARGIN * peaks["fall"]))

        ranks = np.where(is_worse, _MORE_NEGATIVE, np.where(is_burst, _BURST, is_better * _LESS_NEGATIVE))
        # An incident that is over is not raised again by a length that still holds it.
        ended = np.where(self.is_calm, topics["open_until"] - self._rest(), 0)
        ranks *= baselines.starts() >= ended[:, None]
        unknown, no_mood = np.where(is_ready, 0, np.nan), np.where(has_mood, 0, np.nan)
        found = _Findings(totals, volume, np.where(has_mood, rise, 0), fall, ranks)
        baselines.history.note_peaks(
            volume=volume + unknown,
            tweets=totals.tweets + unknown,
            rise=np.fmax(rise + no_mood, unknown),
            fall=np.fmax(fall + no_mood, unknown),
        )
        return found

    def _raise(self, found: _Findings) -> list[Alert]:
        """An incident has one alert, and another only if it becomes of a graver kind or much worse."""
        topics, now = self.baselines.topics, self.judged
        topics["incident"][topics["open_until"] < now] = 0
        self._pass_over_one_voice(found)
        rank, volume, rise = found.ranks.max(axis=1), found.volume[:, :2].min(axis=1), found.rise.max(axis=1)
        is_settling = now <= topics["raised_at"] + max(_SETTLING_SECONDS, 3 * self.baselines.window_seconds)
        is_worse = (volume > MUCH_WORSE_VOLUME * topics["worst_volume"]) | (
            rise > topics["worst_rise"] + MUCH_WORSE_SHIFT
        )
        is_raised = (rank > topics["incident"]) | ((rank >= _BURST) & is_worse & ~is_settling)
        for name, size, least in (("worst_volume", volume, 1), ("worst_rise", rise, 0)):
            so_far = np.where(topics["incident"] > 0, topics[name], least)
            topics[name] = np.where(is_raised | is_settling, np.maximum(so_far, size), so_far)
        topics["incident"] = np.maximum(topics["incident"], rank)
        topics["raised_at"][is_raised] = now
        topics["open_until"] = np.where(rank > 0, now + self._rest(), topics["open_until"])
        lengths = found.ranks.argmax(axis=1)  # the shortest that shows it
        is_raised[0] &= not self._topics_explain_all(found, lengths[0])
        return [self._describe(found, topic, lengths[topic]) for topic in np.flatnonzero(is_raised).tolist()]

    def _pass_over_one_voice(self, found: _Findings) -> None:
        """A change that is half one account's, or one wording's, may be the start of a flood."""
        totals, starts = found.totals, self.baselines.starts().tolist()
        change = abs(
            np.where(
                found.ranks == _BURST,
                totals.tweets - totals.usual_tweets,
                totals.negative - totals.usual_negative,
            )
        )
        is_new = found.ranks > self.baselines.topics["incident"][:, None]
        for topic, length in np.argwhere(is_new & (change < _SMALL_CHANGE)).tolist():
            alike = most_alike(self.keys_of(topic, starts[length], self.judged)) if self.keys_of else 0
            found.ranks[topic, length] *= alike < max(_FEW_ALIKE, change[topic, length] / 2)

    def _topics_explain_all(self, found: _Findings, length: int) -> bool:
        """Whether half of the change in all traffic lies in topics that have had an alert of their own."""
        totals = Totals(*(own[:, length] for own in found.totals))
        tweets, negative = (
            abs(totals.tweets - totals.usual_tweets),
            abs(totals.negative - totals.usual_negative),
        )
        in_incidents = (tweets + negative)[1:][~self.is_calm[1:]].sum()
        return bool(2 * in_incidents >= (tweets if found.ranks[0, length] == _BURST else negative)[0])

    def _describe(self, found: _Findings, topic: int, length: int) -> Alert:
        place, history = (topic, length), self.baselines.history
        kind, span = _BY_RANK[found.ranks[place]], (self.baselines.starts()[length], self.judged)
        tweets, labelled, negative, usual_tweets, usual_negative = (float(own[place]) for own in found.totals)
        if kind == "burst":
            days = history.days_without("tweets", place, tweets)
            return self._alert(topic, span, kind, (tweets, round(usual_tweets, 1)), days)
        name, shift = ("rise", found.rise) if kind == "more_negative" else ("fall", found.fall)
        shares = round(negative / labelled, 3), round(usual_negative / labelled, 3)
        volume = (
            round(tweets / max(usual_tweets, 1), 1) if found.volume[place] > _VOLUME_WORTH_TELLING else None
        )
        return self._alert(topic, span, kind, shares, history.days_without(name, place, shift[place]), volume)

    def _alert(
        self,
        topic: int,
        span: tuple[int, int],
        kind: Kind,
        figures: tuple[float, float],
        days: int,
        volume: float | None = None,
    ) -> Alert:
        start, end = (datetime.fromtimestamp(int(time), UTC) for time in span)
        return Alert(
            topic=self.watched.names[topic],
            start=start,
            end=end,
            kind=kind,
            observed=figures[0],
            expected=figures[1],
            volume=volume,
            days=days,
            learning=bool(self.is_learning[topic]),
        )


def _times_usual(tweets: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The usual is raised by its own sampling error, so that a handful of tweets is no large multiple."""
    return tweets / (usual + np.sqrt(usual) + 1)


def judge_all(
    watch_list: WatchList, rows: np.ndarray, keys_of: KeysOf | None = None
) -> tuple[list[Alert], Detectors]:
    """The alerts that workers would raise, without terms and examples, and the detectors after them.

    A row is a window's start in Unix seconds, a topic's number, then its `COLUMNS`. Give them in order.
    """
    detectors, alerts = Detectors(Watched(watch_list)), []
    detectors.keys_of = keys_of
    for window in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        start, counts = int(window[0, 0]), np.zeros((len(detectors.watched.names), len(COLUMNS)), np.int64)
        counts[window[:, 1]] = window[:, 2:]
        alerts += detectors.judge_gap(start)
        alerts += detectors.judge((start, start + watch_list.window_seconds), counts)
    return alerts, detectors
