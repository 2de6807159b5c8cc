"""Every later release must open the stored records. Add a sample for a new format, and never change one."""

import base64
import json
from pathlib import Path

from skipstream.streams.models.examples import gather
from skipstream.streams.models.feedback import open_questions
from skipstream.streams.models.registry import Registry

SAMPLE = Path(__file__).parents[1] / "samples" / "format-1-topics.jsonl"
VERSIONS = ["1d302d84fbc7", "4759d27fedf5"]


def test_topics_of_format_1_open(connection):
    with connection.producer() as producer:
        for record in map(json.loads, SAMPLE.read_text().splitlines()):
            value = record["value"] and base64.b64decode(record["value"])
            producer.send(connection.topic(record["topic"]), value, record["key"].encode())
    registry, texts = Registry(connection), ["so sick", "so awful", "the agenda"]
    assert registry.catalogue().history == {"en": VERSIONS}
    assert list(registry.active_model("en").predict(texts)) == ["positive", "negative", "neutral"]
    assert list(registry.rollback()[1].predict(texts)) == ["negative", "negative", "neutral"]
    assert [question.text for question in open_questions(connection)] == ["sure, why not"]
    assert [example.label for example in gather(connection, "en", None, print)] == ["negative"]
