"""`notify` against Apache Kafka, and a webhook and a mail server on loopback."""

import shutil
import signal
from contextlib import suppress

from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka.topics import ensure_topics
from tests.notify.servers import alert, notifying, publish, stop
from tests.streams.cluster import new_broker, new_connection, records, send, wait_until
from tests.support import skipstream


def test_no_alert_is_lost_or_repeated_through_a_dead_url_and_a_kill(connection, hooks, tmp_path):
    (good, flaky), log = hooks, tmp_path / "log"
    publish(connection, "Past")
    send(connection, "deletions", [b'{"id":"8","kind":"post","time":null}'], [b"8"])
    flaky.up = False
    with notifying(connection, log, good.url, flaky.url):
        publish(connection, "First")
        assert good.titles(1) == ["First"]
        wait_until(lambda: flaky.refused > 1)
        wait_until(lambda: any(record.key.endswith(b"/First") for record in records(connection, "notified")))
    assert "URL 2 (JSON) did not take" in log.read_text()
    assert not any(secret in log.read_text() for secret in ("hunter2", "s3cret"))
    assert good.messages[0]["message"].splitlines() == [
        f"02 Jan 09:01 UTC, First: {alert('First').change}",
        "http://127.0.0.1:8050/#/topic?name=First&start=1798880400&end=1798880460&alert=burst",
        "Themes: parcel",
        "“my parcel is lost”",
    ]

    publish(connection, "Past", "First", "Meanwhile")
    flaky.up = True
    with notifying(connection, log, good.url, flaky.url.replace("hunter2", "renewed")) as process:
        assert (good.titles(2), flaky.titles(1)) == (["First", "Meanwhile"], ["2 alerts"])
        publish(connection, *(f"Storm {number}" for number in range(100)))
        assert good.titles(3)[2:] == flaky.titles(2)[1:] == ["100 alerts"]
        stop(process)


def test_each_recipient_gets_one_copy_whoever_else_is_refused_or_slow(connection, mail, hooks, tmp_path):
    log, (slow, limited) = tmp_path / "log", hooks
    slow.delay, limited.up, limited.retry_after = 5, False, "5"
    mail.unknown = {"bob@example.com", "dan@example.com", "fay@example.com"}
    urls = [
        mail.url("to=ann@example.com"),
        mail.url("to=bob@example.com"),
        mail.url("to=cat@example.com,dan@example.com&cc=eve@example.com&bcc=fay@example.com"),
    ]
    with notifying(connection, log, *urls, slow.url, limited.url) as process:
        publish(connection, "First")
        wait_until(lambda: limited.refused > 1 and mail.refused >= 6 and "alert to URL 4" in log.read_text())
        stop(process)
    assert limited.arrivals[1] - limited.arrivals[0] >= 5
    assert slow.titles(1) == ["First"]
    assert "URL 3 (E-Mail), recipient 2 did not take" in log.read_text()

    mail.unknown, slow.delay = set(), 0
    with notifying(connection, log, *urls, slow.url) as process:
        for name in ("bob", "dan", "fay"):
            assert mail.titles(name, 1) == ["First"]
        publish(connection, "Second")
        for name in ("ann", "bob", "cat", "dan", "eve", "fay"):
            assert mail.titles(name, 2) == ["First", "Second"]
        assert slow.titles(2) == ["First", "Second"]


def test_it_goes_on_after_an_outage_new_topics_and_a_wiped_broker(hooks, tmp_path):
    (hook, late), log, folder = hooks, tmp_path / "log", tmp_path / "kafka"
    with new_broker(folder) as broker:
        connection = new_connection(broker.address)

        def is_recorded(topic, times=1):
            with suppress(SkipstreamError):
                keys = {record.key for record in records(connection, "notified")}
                return sum(key.endswith(f"/{topic}".encode()) for key in keys) == times

        late.up, late.retry_after = False, "3600"
        with notifying(connection, log, hook.url, late.url) as process:
            broker.kill()
            broker.start()
            publish(connection, "After")
            assert hook.titles(1) == ["After"]
            wait_until(lambda: is_recorded("After"))

            # The new topic is as long as the old one, so the consumer's offset is still valid.
            process.send_signal(signal.SIGSTOP)
            with connection.admin() as admin:
                admin.delete_topics([connection.topic("alerts")])
                wait_until(lambda: connection.topic("alerts") not in admin.list_topics())
            ensure_topics(connection, "alerts")
            publish(connection, "Remade")
            process.send_signal(signal.SIGCONT)
            assert hook.titles(2) == ["After", "Remade"]

            broker.kill()
            shutil.rmtree(folder)
            with new_broker(folder, port=broker.port):
                ensure_topics(connection, "alerts")
                publish(connection, "Wiped")
                assert hook.titles(3) == ["After", "Remade", "Wiped"]
                wait_until(lambda: is_recorded("Wiped"))
                stop(process)

                late.up = True
                with notifying(connection, log, hook.url, late.url):
                    assert late.titles(1) == ["Wiped"]
                    publish(connection, "Last")
                    assert hook.titles(4)[3:] == ["Last"]


def test_mail_is_delivered_and_a_bad_url_is_named_without_its_secret(hooks, mail):
    skipstream("notify", "--test", mail.url("to=ann@example.com"))
    assert mail.titles("ann", 1) == ["skipstream can reach you"]

    hooks[0].up = False
    for bad, cause in ((hooks[0].url, "could not reach URL 1 (JSON)"), ("nope://s3cret", "URL 1 is not one")):
        failed = skipstream("notify", "--test", bad, check=False)
        assert (failed.returncode, cause in failed.stderr, "s3cret" in failed.stderr) == (1, True, False)
