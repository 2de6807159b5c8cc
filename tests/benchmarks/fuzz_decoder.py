"""Fuzzes the payload decoder, the output and the file readers, with compiled code's bounds checked.

python -m tests.benchmarks.fuzz_decoder [SECONDS] [SEED]
"""

import tests.conftest  # noqa: F401 (turns the bounds check on, before numba loads)

# isort: split

import gzip
import json
import random
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from skipstream.core import load_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output.json_lines import json_lines
from skipstream.core.payloads import Fields, decode_batch
from tests.support import DATA
from tests.tweets.generators import damaged, random_payload, serialise, with_odd_value
from tests.tweets.properties import check_decoding, check_labelling, check_reading
from tests.tweets.test_exports import EXPORTS
from tests.tweets.test_files import FORMS

BATCH = 200
FIELDS = [
    Fields(keep_all=True),
    Fields(keep=("user.id", "data.id", "id")),
    Fields("data.text", "data.id", "created_at", "lang", "dmy", keep=("includes.tweets[].id",)),
    Fields("data[].text", lang_column="commit.record.langs", keep_all=True),
    Fields("commit.record.text", "did", "time_us", "commit.record.langs", keep=("commit.rkey",)),
]


def captured_lines():
    for path in DATA.glob("payloads/*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield from [line for line in content.splitlines() if line.endswith(b"}") and len(line) < 30_000][:100]


def random_message(rng, captured):
    payload = json.loads(rng.choice(captured)) if captured and rng.random() < 0.1 else random_payload(rng)[0]
    if rng.random() < 0.5:
        payload = with_odd_value(payload, rng)
    message = serialise(payload, rng)
    return damaged(message, rng) if rng.random() < 0.5 else message


def main(seconds=600, seed=0):
    model, captured = load_model(), list(captured_lines())
    forms = [(name, form.encode() if isinstance(form, str) else form) for name, form in FORMS.items()]
    forms += [(path.name, path.read_bytes()) for path in EXPORTS.iterdir()]
    rounds, deadline = 0, time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            rng = random.Random(seed + rounds)
            try:
                messages = [random_message(rng, captured) for _ in range(BATCH)]
                check_labelling(model, check_decoding(messages))
                decoded = decode_batch(messages, str, rng.choice(FIELDS))
                lines = json_lines(label_tweets(model, decoded.tweets), decoded.kept)[0].tobytes()
                assert len(
                    [msgspec.json.decode(line, type=msgspec.Raw) for line in lines.splitlines()]
                ) == len(decoded.tweets)
                files = [(name, damaged(form, rng)) for name, form in rng.sample(forms, 8)]
                files += [
                    ("a.jsonl", b"\n".join(messages[:9])),
                    ("a.json", b"[%b]" % b",".join(messages[:9])),
                ]
                for name, content in files:
                    Path(folder, name).write_bytes(content)
                    check_reading(Path(folder, name))
            except Exception as error:
                error.add_note(f"The seed was {seed + rounds}.")
                raise
            rounds += 1
    print("| Seconds | CPU seconds | Messages | Files | Crashes |\n| ---: | ---: | ---: | ---: | ---: |")
    print(f"| {seconds} | {time.process_time():.0f} | {rounds * BATCH:,} | {rounds * 10:,} | 0 |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
