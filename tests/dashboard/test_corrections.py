"""A correction teaches the model that read the post, whatever tag the post came with."""

import pytest

from skipstream.core import load_model
from skipstream.streams.dashboard.models import Models
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import Catalogue, Entry


@pytest.mark.parametrize(
    ("version", "text", "tag", "language"),
    [
        ("bundled", "I love it", "und", "en"),
        ("bundled", "I love it", "en-GB", "en"),
        ("spanish", "Me encanta este coche", None, "es"),
        ("long gone", "I love the new car that we have", "und", "en"),
        (None, "今日はとてもいい天気ですね", "ja", None),
    ],
)
def test_the_language_is_the_models(version, text, tag, language):
    models = Models(Registry(Connection()))
    models.catalogue = Catalogue(entries={"spanish": Entry("spanish", "es", "default", [], 0)})
    version = load_model().version if version == "bundled" else version
    assert models.language_of(version, text, tag) == language
