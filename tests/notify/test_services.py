"""What each service is sent. Apprise makes the real request, which is turned to a webhook on loopback."""

import html
import random
import re
import time
from email.utils import formatdate
from urllib.parse import quote

import pytest
from requests.adapters import HTTPAdapter

from skipstream.streams.notify.destination import destinations
from skipstream.streams.notify.message import Composer, Message, harmless
from skipstream.streams.notify.outbox import Outbox
from tests.notify.servers import alert
from tests.streams.cluster import wait_until

DASHBOARD = "https://listening.example.com"
HOSTILE = "<!channel> <@U1> @everyone [x](https://a.b) <b>*hi*</b> &lt;!here&gt;\r\nBcc: a@b.c"
SLACK = "slack://TOKENA/TOKENB/TokenC"
SMS = f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551230001"
# Each service's URL, the text in its request, and the most of it that the service takes.
SERVICES = {
    "Teams": (
        "workflows://127.0.0.1:443/workflow/signature",
        lambda sent: sent["attachments"][0]["content"]["body"][-1]["text"],
        1000,
    ),
    "Discord": (f"discord://{'1' * 24}/{'t' * 64}", lambda sent: sent["content"], 2000),
    "Slack": (SLACK, lambda sent: html.unescape(sent["attachments"][0]["text"]), 8000),
}


@pytest.fixture(autouse=True)
def hook(hooks, monkeypatch):
    send = HTTPAdapter.send

    def to_loopback(adapter, request, **settings):
        request.url = f"http://127.0.0.1:{hooks[0].server_port}/"
        return send(adapter, request, **settings | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", to_loopback)
    monkeypatch.setattr("apprise.NotifyBase.throttle", lambda *_, **__: None)
    return hooks[0]


def link(topic):
    return f"{DASHBOARD}/#/topic?name={quote(topic, safe='')}&start=1798880400&end=1798880460&alert=burst"


def outbox(url, alerts):
    box = Outbox(next(destinations([url])), DASHBOARD, 0)
    box.offer({each.topic.encode(): each for each in alerts}, 0)
    return box


def send_once(box):
    box.send()
    wait_until(lambda: box.collect(0) or not box.is_sending)


@pytest.mark.parametrize("service", SERVICES)
def test_an_alert_is_recorded_only_once_a_whole_message_held_its_link(service, hook):
    url, text_of, limit = SERVICES[service]
    draw = random.Random(1)

    def words(most):
        return "".join(draw.choices("ab c.#&(!é語😀", k=draw.randrange(most)))

    box = outbox(url, [alert(f"{number}{words(15)}", words(400)) for number in range(60)])
    while box.waiting:
        assert box.is_due(0)
        before = set(box.settled)
        send_once(box)
        text = text_of(hook.messages[-1])
        assert len(text.encode() if service == "Slack" else text) <= limit
        links = re.findall(r"https://[^\s)]+", text)
        assert links and sorted(links) == sorted(link(key.decode()) for key in box.settled - before)
    assert len(box.settled) == 60 > 2 * len(hook.messages)


def test_examples_take_the_room_that_is_left(hook):
    url, text_of, _ = SERVICES["Teams"]
    send_once(outbox(url, [alert("One", "long " * 100)]))
    send_once(outbox(url, [alert(topic, "long " * 100) for topic in ("One", "Two", "Three")]))
    alone, together = map(text_of, hook.messages)
    assert f"{'long ' * 56}…”\n\n“since taken down”" in alone
    assert (together.count("[Open]("), together.count("Themes: parcel"), "long" in together) == (3, 3, False)


def test_a_text_message_keeps_the_link_and_an_alert_with_no_room_is_not_recorded(caplog):
    [sms] = destinations([SMS])
    (title, body), count = Composer(DASHBOARD, sms.fits).compose([alert("One"), alert("Two")])
    assert (title, count, body.startswith("One: "), body.endswith(link("One"))) == ("", 1, True, True)
    assert len(body) <= 160

    box = outbox(SMS, [alert("語" * 30)])
    box.send()
    assert (box.settled, box.is_sending, "has no room for the link" in caplog.text) == (set(), False, True)


def test_users_text_cannot_mention_link_or_style():
    (title, body), _ = Composer(DASHBOARD, lambda _: True).compose([alert(HOSTILE[:40], HOSTILE)])
    headline, link, *rest = body.split("\n")
    assert len(rest) == 3
    assert not set("@<>[]*\r\n") & set("".join([title, headline, link, *rest]))
    assert not any(mark in "".join([title, headline, *rest]) for mark in ("://", "&lt;"))


def test_a_bare_host_is_no_link_and_other_dots_stay():
    for host in ("example.com/x", "www.a-b.example", "пример.рф", "example。com", "example．com", "😀.ws"):
        assert not set(".。．") & set(harmless(host)), host
    assert harmless("192.0.2.1").count(".") == 1
    assert harmless(text := "Down 2.5%. Well...bad. 遅い。最悪") == text


def test_each_channel_and_number_is_a_destination_with_a_lasting_id(hook):
    urls = [
        f"{SLACK}/#one/#two?retry=2",
        f"{SMS}/15551230002",
        "json://a:x@127.0.0.1",
        "json://a:y@127.0.0.1",
    ]
    found = list(destinations(urls))
    assert len({each.id for each in found}) == 6
    assert found[1].send(Message("a", "b")).taken
    assert [sent["channel"] for sent in hook.messages] == ["#two"]
    for form in ("mailtos://bot:{}@example.com?to=ann@example.com", "mailtos://example.com?user=bot&pass={}"):
        assert len({next(destinations([form.format(password)])).id for password in ("old", "new")}) == 1


def test_a_slow_service_is_given_longer_until_it_answers(hook):
    hook.delay = 0.3
    [slow] = destinations([f"{hook.url}?rto=0.1"])
    assert not slow.send(Message("a", "b")).taken
    assert any(slow.send(Message("a", "b")).taken for _ in range(8))


@pytest.mark.parametrize(
    ("header", "wait"), [("600", 600), ("date", 600), ("soon", 2), ("9" * 400, 6 * 3600)]
)
def test_retry_after_is_obeyed(hook, header, wait):
    hook.up, hook.retry_after = (
        False,
        formatdate(time.time() + 600, usegmt=True) if header == "date" else header,
    )
    send_once(box := outbox(f"{hook.url}?optional=yes", [alert("One")]))
    assert (box.is_due(0.9 * wait), box.is_due(wait), box.settled) == (False, True, set())
