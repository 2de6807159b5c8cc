"""What a URL was sent under its former id is not sent again, and what it was owed is not lost."""

import re

from skipstream.streams.notify.ids import former_id
from tests.notify.servers import MailServer, notifying, publish, stop
from tests.stored.test_second_release import MAIL, restored  # noqa: F401
from tests.streams.cluster import send


def test_the_stored_topic_is_migrated(restored, tmp_path):  # noqa: F811
    log, newcomer = tmp_path / "log", MAIL.replace("ann@", "bob@")
    with MailServer(int(re.search(r":(\d+)", MAIL)[1])) as mail:
        publish(restored, "Owed")
        with notifying(restored, log, MAIL) as process:
            assert mail.titles("ann", 1) == ["Owed"]
            stop(process)

        # Another process, whose URL had the same id, is upgraded later.
        publish(restored, "Later")
        with notifying(restored, log, MAIL, newcomer):
            assert mail.titles("ann", 2) == ["Owed", "Later"]
            assert mail.titles("bob", 1) == ["2 alerts"]


def test_an_alert_that_one_sharer_missed_is_sent_and_a_password_may_change(connection, mail, hooks, tmp_path):
    urls, hook = [mail.url(f"to={name}@example.com") for name in ("ann", "bob")], hooks[0]
    shared, own = former_id(urls[0]), former_id(hook.url)
    assert shared == former_id(urls[1])
    publish(connection, "Both", "One")
    keys = [shared + key for key in (b"/", b"/", b"/Both", b"/Both", b"/One")] + [own + b"/", own + b"/One"]
    send(connection, "notified", [b"1"] * len(keys), keys)
    with notifying(connection, tmp_path / "log", *urls, hook.url.replace("hunter2", "renewed")):
        assert mail.titles("ann", 1) == mail.titles("bob", 1) == ["One"]
        assert hook.titles(1) == ["Both"]
