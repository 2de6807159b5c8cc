"""When a topic's window is unusual: a z-score for its volume, CUSUM for its negative share, and silence."""

from math import asin, log, sin, sqrt
from statistics import median
from typing import NamedTuple

import msgspec

from ..search.watchlist import WatchList
from .events import Alert, Kind, Trend

WARM_UP = 5  # windows that a baseline learns from before it judges any
MEMORY = 30  # windows that it roughly spans
CLIP = 3.0  # standard deviations: no single window pulls a baseline further

BURST_Z = 5.0
VOLUME_FLOOR = 0.1  # of the usual volume, so that a small step in a very large topic is no burst

SLACK, LIMIT = 1.25, 5.0  # CUSUM's k and h, in standard deviations
SHARE_FLOOR = 0.03  # radians, a little over one point of share

SURPRISE = 20.0  # a silence is reported when its chance is below e to the minus this


class Readers(NamedTuple):
    """The models that labelled a topic in a window."""

    lineages: dict[str, str]  # by language
    main: str  # the language of most of its tweets
    mixed: bool = False  # some language had more than one version


class Step(NamedTuple):
    """How far a new model moves the angle of a topic's negative share, and the variance of that estimate."""

    size: float
    variance: float


def angle_of(negative: int, labelled: int) -> float:
    """2·asin(√share), whose sampling variance is 1/n whatever the share. It has Anscombe's correction."""
    return 2 * asin(sqrt((negative + 3 / 8) / (labelled + 3 / 4)))


class Baseline(msgspec.Struct):
    """An exponentially weighted mean and variance."""

    windows: int = 0
    weight: float = 0.0
    mean: float = 0.0
    variance: float = 0.0

    def learn(self, value: float, weight: float = 1.0) -> None:
        self.windows += 1
        self.weight = self.weight * (1 - 1 / MEMORY) + weight
        step, error = weight / self.weight, value - self.mean
        self.mean += step * error
        self.variance = (1 - step) * (self.variance + step * error**2)


class Detector(msgspec.Struct):
    """After an alert the baseline rests. If the topic is still unusual then, that is its new normal."""

    baseline: Baseline = msgspec.field(default_factory=Baseline)
    resting: int = 0

    def rests(self, unusual: bool) -> bool:
        if not self.resting:
            return False
        self.resting -= 1
        if not self.resting and unusual:
            self.baseline = Baseline()
        return True


class Volume(Detector):
    def judge(self, trend: Trend, watch_list: WatchList) -> Alert | None:
        usual = self.baseline.mean
        # Arrivals are at least as noisy as a Poisson process.
        noise = sqrt(max(self.baseline.variance, usual, 1.0) + (VOLUME_FLOOR * usual) ** 2)
        z = (trend.tweets - usual) / noise
        if self.rests(z > CLIP):
            return None
        if self.baseline.windows < WARM_UP:
            # The stream began part of the way through its first window.
            self.baseline.learn(trend.tweets, 1.0 if self.baseline.windows else 0.001)
        elif z > BURST_Z and trend.tweets >= watch_list.min_tweets:
            self.resting = watch_list.cooldown_windows
            return _alert(trend, "burst", trend.tweets, round(usual, 1))
        else:
            self.baseline.learn(usual + noise * min(max(z, -CLIP), CLIP))
        return None


class Silence(msgspec.Struct):
    """Weighs a run of empty windows by the negative binomial that has the volume's mean and variance."""

    windows: int = 0
    expected: float = 0.0
    surprise: float = 0.0
    reported: bool = False
    resting: int = 0

    def judge(self, trend: Trend, volume: Baseline, watch_list: WatchList, traffic: float) -> Alert | None:
        """`traffic` is the share of its usual volume that the whole input had."""
        if trend.tweets:
            self.windows, self.expected, self.surprise, self.reported = 0, 0.0, 0.0, False
        if self.reported:
            return None
        self.resting = max(0, self.resting - 1)
        if trend.tweets or self.resting or volume.windows < WARM_UP or volume.mean <= 0:
            return None
        due, excess = volume.mean * traffic, volume.variance / volume.mean - 1
        self.windows += 1
        self.expected += due
        self.surprise += due * (log(1 + excess) / excess if excess > 0.01 else 1)
        if self.surprise < SURPRISE or self.expected < watch_list.min_tweets:
            return None
        self.reported, self.resting = True, watch_list.cooldown_windows
        alert = _alert(trend, "silent", 0, round(self.expected, 1))
        alert.start = trend.end - self.windows * (trend.end - trend.start)
        return alert


class Mood(Detector):
    """CUSUM on the angle of the negative share.

    A new model draws the line elsewhere, so the baseline moves by the step that was measured between the two.
    If there was nothing to measure it with, a newly trained model's first sample sets the level afresh. That
    waits until no shift or cool-down is under way, which would otherwise be taken for the new model's normal.
    """

    lineages: dict[str, str] = {}
    retrained: bool = False  # since the level was set
    negative: int = 0  # with `labelled`: a quiet topic's windows, pooled until there is enough to judge
    labelled: int = 0
    rise: float = 0.0
    fall: float = 0.0
    former_level: float | None = None  # under the model before, while samples may have some of its labels
    level_variance: float = 0.0  # of the steps that samples have not yet borne out

    def take_step(self, step: Step, before: dict[str, str], after: dict[str, str]) -> None:
        """From the models with one set of lineages to those with another."""
        if self.lineages == before and not self.retrained:
            self.lineages, self.former_level = after, self.baseline.mean
            self.baseline.mean += step.size
            self.level_variance += step.variance

    def judge(self, trend: Trend, watch_list: WatchList, readers: Readers | None) -> Alert | None:
        swapping = bool(readers and readers.mixed and self.former_level is not None)
        if readers and trend.labelled and readers.lineages != self.lineages and not swapping:
            lineage = readers.lineages[readers.main]
            if self.lineages.get(readers.main, lineage) != lineage:
                self.retrained, self.negative, self.labelled = True, 0, 0
            self.lineages = readers.lineages
        self.negative += trend.negative
        self.labelled += trend.labelled
        if self.labelled < watch_list.min_tweets:
            return None
        negative, labelled = self.negative, self.labelled
        self.negative = self.labelled = 0
        alert = self._judge(trend, negative, labelled, watch_list.cooldown_windows)
        if not swapping:
            self.former_level = None
        return alert

    def _judge(self, trend: Trend, negative: int, labelled: int, cooldown: int) -> Alert | None:
        baseline, angle = self.baseline, angle_of(negative, labelled)
        if self.retrained and not self.resting and max(self.rise, self.fall) < LIMIT / 2:
            self.retrained, self.rise, self.fall = False, 0.0, 0.0
            baseline.mean, baseline.weight = angle, labelled
            return None
        if baseline.windows < WARM_UP:
            baseline.learn(angle, labelled)
            return None
        own_variance = max(baseline.variance, 1 / labelled) + 1 / baseline.weight + SHARE_FLOOR**2
        noise, expected = sqrt(own_variance + self.level_variance), baseline.mean
        if self.former_level is not None:  # any level between the two models' is usual
            expected = median((self.former_level, angle, baseline.mean))
        z = (angle - expected) / noise
        if self.rests(abs(z) > CLIP):
            return None
        self.rise, self.fall = max(0.0, self.rise + z - SLACK), max(0.0, self.fall - z - SLACK)
        if max(self.rise, self.fall) > LIMIT:
            self.rise = self.fall = 0.0
            self.resting = cooldown
            kind: Kind = "more_negative" if z > 0 else "less_negative"
            return _alert(trend, kind, round(negative / labelled, 3), round(sin(expected / 2) ** 2, 3))
        # Neither a shift under way nor the old model's labels must become the baseline.
        if max(self.rise, self.fall) < LIMIT / 2 and self.former_level is None:
            self._learn(noise * min(max(z, -CLIP), CLIP), labelled, self.level_variance / noise**2)
        return None

    def _learn(self, error: float, labelled: int, from_step: float) -> None:
        """As in a Kalman filter, the share of the error that is `from_step` is put right at once."""
        self.baseline.mean += from_step * error
        self.level_variance *= 1 - from_step
        self.baseline.learn(self.baseline.mean + (1 - from_step) * error, labelled)


class Detectors(msgspec.Struct):
    """Everything that is remembered about one topic from window to window."""

    volume: Volume = msgspec.field(default_factory=Volume)
    mood: Mood = msgspec.field(default_factory=Mood)
    silence: Silence = msgspec.field(default_factory=Silence)

    def judge(
        self, trend: Trend, watch_list: WatchList, readers: Readers | None = None, traffic: float = 1.0
    ) -> list[Alert]:
        silent = self.silence.judge(trend, self.volume.baseline, watch_list, traffic)
        if self.silence.reported:  # the baselines wait, so that the topic's return is no burst
            return [silent] if silent else []
        alerts = self.volume.judge(trend, watch_list), self.mood.judge(trend, watch_list, readers)
        return [alert for alert in alerts if alert]

    def judge_empty(self, trend: Trend, watch_list: WatchList) -> list[Alert]:
        """A window in which the input had no tweets. Those before the stream got going teach nothing."""
        return self.judge(trend, watch_list) if self.volume.baseline.windows >= WARM_UP else []


def _alert(trend: Trend, kind: Kind, observed: float, expected: float) -> Alert:
    return Alert(
        topic=trend.topic, start=trend.start, end=trend.end, kind=kind, observed=observed, expected=expected
    )
