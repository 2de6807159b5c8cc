"""What the worker is compared with. Each reads the raw topic and writes the same JSON, keyed by tweet id.

Like the worker, all use acks=all and no compression, and commit after their output.
"""

import gc
import sys
import time

import msgspec

from tests.benchmarks.peers import train_fasttext

PRODUCER = {
    "acks": "all",
    "enable.idempotence": True,
    "linger.ms": 20,
    "queue.buffering.max.messages": 1_000_000,
}
CONSUMER = {"fetch.queue.backoff.ms": 10}


class Raw(msgspec.Struct, gc=False):
    id: str | int
    text: str
    lang: str | None = None
    created_at: str | None = None


class Output(Raw, gc=False):
    label: str = ""
    confidence: float = 0
    model: str = "fasttext"


class Status(msgspec.Struct, gc=False):
    """Of a v1.1 payload, the least that will do. A long tweet or a retweet is then read cut short."""

    id: str = msgspec.field(name="id_str")
    text: str
    lang = created_at = None


class Post(msgspec.Struct, gc=False):
    text: str | None = None


class Commit(msgspec.Struct, gc=False):
    rkey: str
    record: Post | None = None


class Event(msgspec.Struct, gc=False):
    did: str
    commit: Commit | None = None


decode, decode_status, decode_event = (msgspec.json.Decoder(kind).decode for kind in (Raw, Status, Event))
encode = msgspec.json.Encoder().encode


def jetstream_posts(messages):
    events = [decode_event(message.value()) for message in messages]
    return [
        Raw(f"at://{event.did}/app.bsky.feed.post/{commit.rkey}", commit.record.text)
        for event in events
        if (commit := event.commit) and commit.record and commit.record.text is not None
    ]


READERS = {
    "plain": lambda messages: [decode(message.value()) for message in messages],
    "v1": lambda messages: [decode_status(message.value()) for message in messages],
    "jetstream": jetstream_posts,
}


def confluent_loop(broker, prefix, payloads="plain"):
    """The fastest peer. It has no tokeniser, which costs fastText some accuracy: "good!" is not "good"."""
    from confluent_kafka import Consumer, Producer

    model, output, read = train_fasttext(), f"{prefix}.labelled", READERS[payloads]
    group = {"group.id": prefix, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    consumer = Consumer({"bootstrap.servers": broker, **group, **CONSUMER})
    producer = Producer({"bootstrap.servers": broker, "delivery.report.only.error": True, **PRODUCER})
    consumer.subscribe([f"{prefix}.raw"])
    produce, committed = producer.produce, time.monotonic()
    while True:
        if not (tweets := read(consumer.consume(5000, 0.05))):
            continue
        labels, confidences = model.predict([tweet.text.lower().replace("\n", " ") for tweet in tweets])
        for tweet, (label,), confidence in zip(tweets, labels, confidences, strict=True):
            value = Output(tweet.id, tweet.text, tweet.lang, tweet.created_at, label[9:], confidence.item())
            produce(output, encode(value), str(tweet.id))
        producer.poll(0)
        if time.monotonic() - committed > 1:
            producer.flush()
            consumer.commit()
            committed = time.monotonic()


def quix_streams(broker, prefix):
    from quixstreams import Application

    model = train_fasttext()

    def label(value):
        tweet = decode(value)
        ((label,),), (confidence,) = model.predict([tweet.text.lower().replace("\n", " ")])
        return encode(
            Output(tweet.id, tweet.text, tweet.lang, tweet.created_at, label[9:], confidence.item())
        )

    app = Application(
        broker,
        consumer_group=prefix,
        auto_offset_reset="earliest",
        commit_interval=1,
        consumer_extra_config=CONSUMER,
        producer_extra_config=PRODUCER,
        loglevel="WARNING",
    )
    stream = app.dataframe(app.topic(f"{prefix}.raw", value_deserializer="bytes"))
    stream.apply(label).to_topic(app.topic(f"{prefix}.labelled", value_serializer="bytes"))
    app.run()


def faust_per_message(broker, prefix):
    """skipstream's own model, in the agent that Faust's tutorial teaches, but with raw bytes and uvloop."""
    import faust
    import uvloop

    from skipstream.core import load_model

    async def serve():
        model = load_model()
        settings = {"web_enabled": False, "topic_allow_declare": False, "topic_disable_leader": True}
        app = faust.App(prefix, broker=f"kafka://{broker}", value_serializer="raw", **settings)
        output = app.topic(f"{prefix}.labelled")

        @app.agent(app.topic(f"{prefix}.raw"))
        async def classify(stream):
            async for value in stream:
                tweet = decode(value)
                (row,) = model.predict_proba([tweet.text])
                best = row.argmax()
                label, confidence = str(model.classes_[best]), row[best].item()
                labelled = Output(tweet.id, tweet.text, tweet.lang, tweet.created_at, label, confidence)
                await output.send(key=str(tweet.id).encode(), value=encode(labelled))

        await app.start()
        await app.wait_until_stopped()

    uvloop.run(serve())


if __name__ == "__main__":
    gc.set_threshold(100_000, 50, 100)
    globals()[sys.argv[1]](*sys.argv[2:])
