"""What must hold for any input at all. The tests try it briefly, and the fuzzer at length."""

import json
import re

import msgspec

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, read_examples, read_tweets
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output.json_lines import json_lines
from skipstream.core.payloads import NOTICES, REASONS, decode_batch
from skipstream.core.tweet import Labelled, Tweet

UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def check_decoding(values):
    """Every message is accounted for, whatever its neighbours, and each tweet is a valid plain payload."""
    decoded = decode_batch(values)
    sources = range(len(values)) if decoded.sources is None else decoded.sources
    assert len(sources) == len(decoded.tweets)
    others = set(range(len(values))) - {*sources, *(index for index, _, _ in decoded.rejected)}
    assert all(decode_batch([values[index]]).notices for index in others)
    assert {reason for _, reason, _ in decoded.rejected} <= set(REASONS)
    assert set(decoded.notices) <= set(NOTICES)
    assert [tweet for value in values for tweet in decode_batch([value]).tweets] == decoded.tweets
    assert msgspec.json.decode(msgspec.json.encode(decoded.tweets), type=list[Tweet]) == decoded.tweets
    return decoded.tweets


def check_labelling(model, tweets):
    """Each tweet comes out unchanged, on a line of valid JSON that is safe to show."""
    output = json_lines(label_tweets(model, tweets))[0].tobytes().decode()
    assert not UNSAFE.search(output)
    rows = [Labelled(**json.loads(line)) for line in output.splitlines()]
    assert [Tweet(*msgspec.structs.astuple(row)[:8]) for row in rows] == tweets
    return rows


def check_reading(path):
    """A file gives tweets or a one-line error, and nothing else."""
    options = FileOptions(report=len)
    for read in (lambda: list(read_tweets([path], options)), lambda: read_examples([path], options)):
        try:
            read()
        except SkipstreamError as error:
            assert len(str(error)) < 2000
