"""A correction teaches the model that read the post, whatever tag the post came with."""

import pytest

from skipstream.streams.dashboard.models import Models
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.models.registry import Registry


@pytest.mark.parametrize(
    ("text", "tag", "language"),
    [
        ("I love it", "und", "en"),
        ("I love it", "en-GB", "en"),
        ("Me encanta este coche", None, "es"),
        ("ok", "es", "es"),
        ("今日はとてもいい天気ですね", "ja", None),
    ],
)
def test_the_language_is_the_one_read(text, tag, language):
    assert Models(Registry(Connection())).language_of(text, tag) == language
