"""What is usual for each topic, and what it has had lately over several lengths of time."""

from typing import NamedTuple

import numpy as np

from ..labels import NEGATIVE
from .history import DAY, DAYS, HOUR, OUTAGE, History, blank_day, carry_over

WARM_UP = 5  # windows that a topic is watched for before any is judged
LEARNING_SECONDS = 7 * DAY
BUCKETS = 4  # in a length of time, which moves on by one of them
_BUCKET_SECONDS = (240, 900, 5_400, 21_600)  # for a quarter of an hour, an hour, six hours and a day
_MOOD_MEMORY_SECONDS = 7 * DAY
_RECENT_WINDOWS = 30  # or an hour, if that is less
_UNSEEN_RISE = 4  # what the time of day is taken to do to volume, where no other traffic shows it


class Totals(NamedTuple):
    """Each array has a row for each topic, and a column for each length of time or each bucket."""

    tweets: np.ndarray
    labelled: np.ndarray
    negative: np.ndarray
    usual_tweets: np.ndarray
    usual_negative: np.ndarray


def angle_of(negative: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """2·asin(√share), whose sampling variance is 1/n whatever the share. It has Anscombe's correction."""
    return 2 * np.arcsin(np.sqrt((np.minimum(negative, labelled) + 3 / 8) / (labelled + 3 / 4)))


def _blank_topics(subjects: np.ndarray, lengths: int) -> np.ndarray:
    fields: list[tuple] = [
        ("subject", "<i8"),
        ("windows", "<i8"),  # watched so far
        ("counts", "<u4", (3, lengths, BUCKETS)),  # with `usual`, the `Totals` of each bucket, newest last
        ("usual", "<f4", (2, lengths, BUCKETS)),
        # These stand in where history has no like hour. The means are of tweets a window.
        ("mean", "<f8"),
        ("mean_of_rest", "<f8"),  # of the traffic outside the topic
        ("mean_weight", "<f8"),
        ("recent_mean", "<f8"),
        ("unfamiliar_until", "<i8"),
        ("hour_tweets", "<f8"),
        ("hour_windows", "<f8"),
        ("share", "<f8"),  # the usual negative share
        ("share_weight", "<f8"),  # how many tweets it rests on
        ("former_share", "<f8"),  # under the model before, while `swapping`
        ("swapping", "?"),
        ("retrained", "?"),  # since `share` was set, and by a step that was not measured
        ("silent_since", "<i8"),
        ("missed", "<f8"),  # tweets that were due since then
        ("silence_reported", "?"),
        ("incident", "u1"),  # the rank of its gravest alert
        ("raised_at", "<i8"),
        ("open_until", "<i8"),
        ("worst_volume", "<f4"),
        ("worst_rise", "<f4"),
    ]
    rows = np.zeros(len(subjects), fields)
    rows["subject"] = subjects
    return rows


class Baselines:
    """`topics` and each of `days` have a row for each topic, with all traffic first."""

    def __init__(self, window_seconds: int, subjects: np.ndarray) -> None:
        self.window_seconds = window_seconds
        longer = (round(own / window_seconds) for own in _BUCKET_SECONDS if own >= 2 * window_seconds)
        self.widths = np.array([1, *longer])  # of each length's buckets, in windows
        self.lengths = np.array([1, *BUCKETS * self.widths])  # in windows; the first is the window alone
        self.topics = _blank_topics(subjects, len(self.widths))
        self.days: dict[int, np.ndarray] = {}  # by their number since 1970
        self.latest = 0  # the start of the last window
        self._history: History | None = None

    @property
    def seconds_watched(self) -> np.ndarray:
        return self.topics["windows"] * self.window_seconds

    @property
    def history(self) -> History:
        """As of the last window."""
        number = self.latest // DAY
        if not self._history or self._history.number != number:
            self.days = {own: day for own, day in self.days.items() if abs(number - own) <= DAYS}
            self.days.setdefault(number, self._blank_day())
            self._history = History(self.days, number)
        return self._history

    def redefine(self, subjects: np.ndarray) -> None:
        """A topic with new terms starts again, so that a wider net is no burst."""
        self.topics = carry_over(self.topics, _blank_topics(subjects, len(self.widths)))
        self.days = {number: carry_over(day, self._blank_day()) for number, day in self.days.items()}
        self._history = None

    def move_to(self, start: int) -> None:
        """Make the window that starts then the last one."""
        topics, seconds = self.topics, self.widths * self.window_seconds
        for length, steps in enumerate((start // seconds - self.latest // seconds).tolist()):
            for buckets in (topics["counts"][:, :, length], topics["usual"][:, :, length]) if steps else ():
                kept = BUCKETS - steps if 0 < steps < BUCKETS else 0
                buckets[..., :kept] = buckets[..., BUCKETS - kept :]
                buckets[..., kept:] = 0
        if start // HOUR != self.latest // HOUR:
            is_known = topics["hour_windows"] * self.window_seconds >= HOUR / 4
            hourly = self.history.today["hourly"][:, self.latest % DAY // HOUR]
            np.divide(topics["hour_tweets"], topics["hour_windows"], out=hourly, where=is_known)
            hourly[topics["silence_reported"]] = OUTAGE
            topics["hour_tweets"] = topics["hour_windows"] = 0
        self.latest = start

    def starts(self) -> np.ndarray:
        """When each length of time began."""
        seconds = self.widths * self.window_seconds
        return np.append(self.latest, (self.latest // seconds - BUCKETS + 1) * seconds)

    def tweets_due(self) -> np.ndarray:
        """In the last window, at the least. A first night or weekend may be quieter than any hour yet."""
        topics, hourly = self.topics, self.history.least_hourly[:, self.latest % DAY // HOUR]
        return np.where(np.isnan(hourly), np.minimum(topics["mean"], topics["recent_mean"]), hourly)

    def add(self, counts: np.ndarray, windows: np.ndarray, mixed: bool) -> Totals:
        """Add the last window, or a run of empty ones, and return the totals of each length of time.

        `windows` is how many each topic is to be given. They are `mixed` if two models labelled them.
        """
        topics, hourly = self.topics, self.history.hourly[:, self.latest % DAY // HOUR]
        is_unfamiliar = np.isnan(hourly)
        topics["unfamiliar_until"][is_unfamiliar] = self.latest + self.window_seconds
        usual = np.where(is_unfamiliar, topics["mean"], hourly)
        labelled, negative = counts[:, :-1].sum(axis=1), counts[:, NEGATIVE]
        observed = negative / np.maximum(labelled, 1)
        share = np.where(topics["share_weight"] > 0, topics["share"], observed)
        if mixed:  # any share between the two models' is usual
            between = np.median([topics["former_share"], share, observed], axis=0)
            share = np.where(topics["swapping"], between, share)
        window = np.array([counts.sum(axis=1), labelled, negative, usual, share * labelled]).T
        is_warm = (topics["windows"] >= WARM_UP) & (windows > 0)
        added = (window * is_warm[:, None])[:, :, None].repeat(len(self.widths), axis=2)
        added[:, 3] *= np.minimum(windows[:, None], self.widths)
        topics["counts"][..., -1] += added[:, :3].astype(np.uint32)
        topics["usual"][..., -1] += added[:, 3:]
        sums = np.concatenate((topics["counts"].sum(axis=3), topics["usual"].sum(axis=3)), axis=1)
        return Totals(*np.concatenate((window[:, :, None], sums), axis=2).transpose(1, 0, 2))

    def take_back(self, start: int, counts: np.ndarray) -> None:
        """These tweets of the window that began then have turned out to be a flood."""
        taken = np.column_stack((counts.sum(axis=1), counts[:, :-1].sum(axis=1), counts[:, NEGATIVE]))
        seconds = self.widths * self.window_seconds
        for length, age in enumerate((self.latest // seconds - start // seconds).tolist()):
            if 0 <= age < BUCKETS:
                bucket = self.topics["counts"][:, :, length, -1 - age]
                bucket -= np.minimum(bucket, taken).astype(np.uint32)

    def time_of_day(self, tweets: np.ndarray) -> np.ndarray:
        """How many times its mean a topic may have, over lengths that hold an hour that history lacks.

        It is how far the rest of the traffic has risen, so that a topic is judged by its share.
        """
        rest = np.maximum(tweets[0] - tweets, 0)
        rise = (rest + np.sqrt(rest) + _UNSEEN_RISE) / (
            self.topics["mean_of_rest"][:, None] * self.lengths + 1
        )
        return np.where(self.topics["unfamiliar_until"][:, None] > self.starts(), np.maximum(rise, 1), 1)

    def learn_volume(self, tweets: np.ndarray, windows: np.ndarray, is_high: np.ndarray) -> None:
        """The mean learns little from a window that `is_high`, or it would keep pace with a slow rise."""
        topics = self.topics
        topics["hour_tweets"] += tweets * (windows > 0)
        topics["hour_windows"] += windows
        # The stream began part of the way through a topic's first window.
        weight = windows * np.where(topics["windows"] == 0, 0.001, np.where(is_high, 0.05, 1))
        topics["mean_weight"] = np.minimum(topics["mean_weight"], DAY / self.window_seconds) + weight
        step = weight / np.maximum(topics["mean_weight"], 1e-9)
        topics["mean"] += step * (tweets - topics["mean"])
        topics["mean_of_rest"] += step * (np.maximum(tweets[0] - tweets, 0) - topics["mean_of_rest"])
        memory = min(_RECENT_WINDOWS, HOUR / self.window_seconds)
        recent_step = np.maximum(step, 1 - np.exp(-windows / memory))
        topics["recent_mean"] += recent_step * (tweets - topics["recent_mean"])
        topics["windows"] += windows

    def learn_mood(self, totals: Totals, wanted: np.ndarray) -> None:
        """A burst counts as a few usual windows, so that its mood does not become the topic's."""
        topics, labelled = self.topics, totals.labelled[:, 0]
        most = np.where(topics["windows"] > WARM_UP, 2 * totals.usual_tweets[:, 0] + 5, np.inf)
        weight = np.minimum(labelled, most) * wanted
        topics["share_weight"] *= 1 - self.window_seconds / _MOOD_MEMORY_SECONDS
        topics["share_weight"] += weight
        error = totals.negative[:, 0] / np.maximum(labelled, 1) - topics["share"]
        topics["share"] += error * weight / np.maximum(topics["share_weight"], 1e-9)

    def take_step(self, topic: int, size: float, variance: float) -> None:
        """A new model moves the angle of the topic's negative share by this much, as far as was measured."""
        row = self.topics[topic]
        if row["share_weight"] and not row["retrained"]:
            angle = np.clip(2 * np.arcsin(np.sqrt(np.clip(row["share"], 0, 1))) + size, 0, np.pi)
            row["former_share"], row["share"], row["swapping"] = row["share"], np.sin(angle / 2) ** 2, True
            row["share_weight"] = 1 / (1 / row["share_weight"] + variance)

    def _blank_day(self) -> np.ndarray:
        return blank_day(self.topics["subject"], len(self.lengths))
