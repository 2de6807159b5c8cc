"""Two people at once, one of them on a touch screen, in Chromium against Apache Kafka. No worker runs."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from skipstream.core import load_model
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.streams.kafka.watchlist import get_watch_list, set_watch_list
from skipstream.streams.models.corrections import correct
from skipstream.streams.models.registry import Registry
from skipstream.streams.models.review_records import read_latest
from skipstream.streams.schemas import Feedback
from tests.dashboard.running import Dashboard, chromium, tab
from tests.streams.cluster import new_connection, send

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
FOR_A_TERMINAL = re.compile(r"--\w|`|FILE|Expected|\$\.")
POSTS = {"Ford": 2_000, "Kia": 60, "Kia beats Ford": 60, "The weather": 500}


def labelled(subject, number, version):
    word = "".join(chr(97 + int(digit)) + "x" for digit in str(number))
    topics = [name for name in ("Ford", "Kia") if name in subject]
    post = {"id": f"{subject} {number}", "text": f"{subject} on the {word} road", "topics": topics}
    return json.dumps(post | {"label": "neutral", "confidence": 0.5, "model": version}).encode()


@pytest.fixture(scope="module")
def shared(kafka, tmp_path_factory):
    connection, version = new_connection(kafka, partitions=1), load_model().version
    set_watch_list(connection, WatchList({name: Topic([name.lower()]) for name in ("Ford", "Kia", "Audi")}))
    posts = [labelled(subject, at, version) for subject, count in POSTS.items() for at in range(count)]
    send(connection, "labelled", posts)
    with (
        Dashboard(connection, tmp_path_factory.mktemp("together")) as dashboard,
        chromium() as browser,
        tab(browser, dashboard.link) as ann,
        tab(browser, dashboard.link, **PHONE) as bob,
    ):
        dashboard.wait_for(lambda: sum(dashboard.counts()["all"]) == len(posts))

        def show(view):
            for page in ann, bob:
                page.goto(f"{dashboard.address}#/{view}")
                page.reload()
            return ann, bob

        def labels():
            return [each for each in read_latest(connection, "feedback", Feedback)[0].values() if each.label]

        yield SimpleNamespace(connection=connection, dashboard=dashboard, show=show, labels=labels)


def button(page, name):
    return page.get_by_role("button", name=name)


def question(page):
    text = page.locator(".question .text").inner_text()
    return text, next(iter(page.locator("h2 .toward").all_inner_texts()), None)


def test_a_refused_retraining_is_explained_without_a_terminal(shared):
    ann, _ = shared.show("review")
    button(ann, "Retrain").click()
    expect(ann.get_by_text("Nothing new")).to_be_visible()
    expect(ann.locator("main")).not_to_contain_text(FOR_A_TERMINAL)
    few = [
        {"text": f"it was so {label} there", "label": label} for label in ("negative", "neutral", "positive")
    ]
    send(shared.connection, "feedback", [json.dumps(each).encode() for each in few], [b"1", b"2", b"3"])
    button(ann, "Retrain").click()
    expect(ann.locator(".problem")).to_contain_text("label more")
    expect(ann.locator("main")).not_to_contain_text(FOR_A_TERMINAL)
    send(shared.connection, "feedback", [None] * 3, [b"1", b"2", b"3"])


def test_two_reviewers_get_different_stored_posts_evenly_over_topics(shared):
    ann, bob = shared.show("review")
    asked = {ann: [], bob: []}
    for _ in range(30):
        asked[ann].append(question(ann))
        ann.keyboard.press("1")
        asked[bob].append(question(bob))
        button(bob, "Positive").tap()
    for page in ann, bob:
        expect(page.get_by_text("30 labels saved", exact=True)).to_be_visible()
    assert not set(asked[ann]) & set(asked[bob])
    saved = {(each.text, each.topic): each.label for each in shared.labels()}
    assert saved == dict.fromkeys(asked[ann], "negative") | dict.fromkeys(asked[bob], "positive")
    drawn = Counter(each.topic for each in shared.labels() if each.random)
    assert min(drawn["Ford"], drawn["Kia"]) >= 7 and drawn[None] >= 20
    assert all(each.topic in each.text for each in shared.labels() if each.topic)


def test_a_post_with_two_topics_is_asked_about_each_and_is_random_for_one(shared):
    hands = [shared.dashboard.request("api/questions", {"reviewer": str(number)})[1] for number in range(6)]
    questions = [each for hand in hands for each in json.loads(hand)]
    both = {each["text"] for each in questions if "beats" in each["text"]}
    assert len(both) >= 2
    for text in both:
        own = [each for each in questions if each["text"] == text]
        answered = {each.topic for each in shared.labels() if each.text == text}
        assert {each["topic"] for each in own} | answered >= {"Ford", "Kia"}
        assert sum(each["random"] for each in own) == 1


def test_a_review_label_outlives_a_skip_a_correction_and_its_taking_back(shared):
    ann, bob = shared.show("review")
    while (subject := question(ann))[1] is None or "beats" in subject[0]:
        ann.keyboard.press("s")
    with ann.expect_request(lambda sent: '"label":"positive"' in (sent.post_data or "")) as sent:
        ann.keyboard.press("3")
    expect(ann.get_by_text("1 label saved")).to_be_visible()
    skip = sent.value.post_data_json | {"label": None, "reviewer": "someone whose page had lapsed"}
    assert shared.dashboard.request("api/review", skip)[0] == 200

    def standing():
        return [(each.label, each.random) for each in shared.labels() if (each.text, each.topic) == subject]

    def listed():
        (tweet,) = shared.dashboard.get("tweets", topic=subject[1], search=f'"{subject[0]}"')["tweets"]
        return tweet["reviewed"]

    shared.dashboard.wait_for(listed)
    bob.goto(f"{shared.dashboard.address}#/topic?name={subject[1]}")
    bob.get_by_label("Search these tweets").fill(f'"{subject[0]}"')
    expect(bob.locator(".tweet")).to_have_count(1)
    for shown, label in ("You: negative", "negative"), ("Review: positive", "positive"):
        button(bob, "Mark as negative").tap()
        expect(bob.locator(".tweet")).to_contain_text(shown)
        assert (standing(), listed()) == ([(label, True)], "positive")
    ann.keyboard.press("b")
    ann.keyboard.press("s")  # one's own label can be withdrawn
    expect(ann.get_by_text("0 labels saved")).to_be_visible()
    assert standing() == []


def test_an_answer_counts_only_once_it_is_saved(shared):
    _, bob = shared.show("review")
    first = question(bob)
    bob.route("**/api/review", lambda route: route.abort(), times=1)
    button(bob, "Neutral").tap()
    expect(bob.get_by_text("Not saved")).to_be_visible()
    bob.get_by_role("button", name="Skip", exact=True).tap()
    assert question(bob) == first
    expect(bob.get_by_text("0 labels saved · 1 skipped", exact=True)).to_be_visible()


def test_the_second_edit_of_a_topic_is_told_of_the_first(shared):
    ann, bob = shared.show("watchlist")
    button(ann, "Edit Kia").click()
    button(bob, "Edit Kia").tap()
    for terms in "x" * 201, "kia*", "":
        bob.get_by_label("Terms").fill(terms)
        button(bob, "Save topic").tap()
        expect(bob.locator("form .problem").first).to_be_visible()
        expect(bob.locator("form")).not_to_contain_text(FOR_A_TERMINAL)
    ann.get_by_label("Terms").fill("kia\nsportage")
    bob.get_by_label("Terms").fill("kia\npicanto")
    button(ann, "Save topic").click()
    expect(ann.locator(".rows")).to_contain_text("sportage")
    button(bob, "Save topic").tap()
    expect(bob.locator(".problem", has_text="Not saved")).to_contain_text("kia, sportage")
    expect(bob.get_by_label("Terms")).to_have_value("kia\npicanto")
    assert get_watch_list(shared.connection).topics["Kia"].terms == ["kia", "sportage"]
    bob.get_by_label("Terms").fill("kia\npicanto\nsportage")
    button(bob, "Save topic").tap()
    expect(ann.locator(".rows")).to_contain_text("kia, picanto, sportage")


def test_a_renamed_topic_keeps_its_place_and_labels_and_is_not_removed_unseen(shared):
    ann, bob = shared.show("watchlist")
    before = {each.text for each in shared.labels() if each.topic == "Ford"}
    button(ann, "Edit Ford").click()
    button(bob, "Edit Ford").tap()
    ann.get_by_label("Name").fill("Ford Motor")
    button(ann, "Save topic").click()
    expect(ann.locator(".rows")).to_contain_text("Ford Motor")
    bob.once("dialog", lambda dialog: dialog.accept())
    button(bob, "Remove").tap()
    expect(bob.get_by_text("renamed or removed")).to_be_visible()
    assert list(get_watch_list(shared.connection).topics) == ["Ford Motor", "Kia", "Audi"]
    assert before and {each.text for each in shared.labels() if "Ford" in str(each.topic)} == before
    assert "Ford" not in {each.topic for each in shared.labels()}


def test_roll_back_undoes_one_model_for_everyone_and_it_can_be_brought_back(shared):
    registry = Registry(shared.connection)
    first, second = (correct(registry, "en", word, "positive").version for word in ("sick", "wicked"))
    ann, bob = shared.show("review")

    def expect_in_use(version):
        for page in ann, bob:
            expect(page.locator(".versions li", has_text="In use")).to_contain_text(version)
        assert registry.catalogue().active("en").version == version

    expect_in_use(second)
    asked = []
    ann.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    button(ann, "Roll back").click()
    assert second in asked[0] and first in asked[0]
    expect_in_use(second)
    for page in ann, bob:
        page.on("dialog", lambda dialog: dialog.accept())
    button(ann, "Roll back").dblclick()
    expect_in_use(first)
    status, said = shared.dashboard.request("api/rollback", {"active": second})  # from a page that is behind
    assert status == 400 and "just changed" in said
    button(bob, f"Use {second}").tap()
    expect_in_use(second)
    registry.rollback()  # as from a terminal
    expect_in_use(first)
    assert bob.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_dashboard_stops_when_told_with_review_open(shared):
    question(shared.show("review")[0])
    shared.dashboard.process.terminate()
    assert shared.dashboard.process.wait(60) == 0
