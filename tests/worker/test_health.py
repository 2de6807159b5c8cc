from types import SimpleNamespace

import pytest

from skipstream.streams.worker import process
from skipstream.streams.worker.health import Health


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def after(seconds, activity=None, behind=lambda second: {}, kafka=True, is_throttled=False):
    clock = Clock()
    health = Health(60, clock)
    for clock.now in range(seconds):
        health.pulse(activity, behind(clock.now), clock.now if kafka else None, is_throttled)
    return health, clock


@pytest.mark.parametrize(
    ("state", "stalled", "unready"),
    [
        ({}, None, None),
        ({"behind": lambda second: {0: second // 50}}, None, None),
        ({"behind": lambda second: {0: 7} if second % 50 else {}}, None, None),
        ({"behind": lambda second: {0: second, 1: 7}}, "no progress for 60 s while tweets are waiting", ...),
        ({"behind": lambda second: {0: 7}, "is_throttled": True}, None, None),
        ({"kafka": False}, None, "Kafka does not answer"),
        ({"activity": "rebalancing"}, "still rebalancing after 60 s", ...),
        ({"activity": "rebalancing", "kafka": False}, None, "rebalancing"),
        ({"behind": lambda second: {0: 7}, "kafka": False}, None, "Kafka does not answer"),
        ({"activity": "starting", "kafka": False}, None, "starting"),
        ({"activity": "starting"}, "still starting after 60 s", ...),
    ],
)
def test_three_minutes_of(state, stalled, unready):
    health, _ = after(180, **state)
    assert (health.why_stalled(), health.why_unready()) == (stalled, stalled or unready)


def test_a_blocked_event_loop_is_unready_and_then_stalled():
    health, clock = after(5)
    clock.now += 10
    assert (health.why_stalled(), health.why_unready()) == (None, "the event loop is blocked")
    clock.now += 60
    assert health.why_stalled() == "the event loop has not run for 60 s"


def test_the_watchdog_waits_while_code_is_being_compiled(monkeypatch):
    now, exits = [0], []
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    monkeypatch.setattr(process, "time", clock)
    monkeypatch.setattr(process, "_exit", lambda cause: exits.append((now[0], cause)))
    monkeypatch.setattr(process.Cache, "last_missed", 100)
    process._watchdog(Health(60, clock.monotonic))
    assert exits == [(130, "the worker is stalled: the event loop has not run for 60 s")]
