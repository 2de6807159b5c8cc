"""The files that services and scripts export. All the samples are model-written, in the real shapes."""

import json
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, read_examples, source
from skipstream.core.payloads import MAX_PAYLOAD_BYTES
from skipstream.core.tweet import Tweet
from tests.tweets.test_files import json_lines, read, table, texts

EXPORTS = Path(__file__).parents[1] / "exports"
THREE = ["I love the new ferry timetable", "The cafe on Mill Lane was awful", "The library opens at nine"]
# The last id, the texts, the language, and the first day.
EXPECTED = {
    "tweets.js": ("1700000000000000003", THREE, "en", "2024-01-01"),
    "mastodon_outbox.json": ("https://social.example/users/brin/statuses/3", THREE, "en", "2024-01-01"),
    "mastodon_statuses.json": (
        "109000000000000003",
        ["@tovi nice one #ferry #harbour", "@tovi that's a shame #cafe #lunch", THREE[2] + " #books"],
        "en",
        "2024-01-01",
    ),
    "bluesky_getAuthorFeed.json": ("at://did:plc:example/app.bsky.feed.post/3k3", THREE, "en", "2024-01-01"),
    "snscrape.jsonl": ("1270000000000000003", ["I love fish & chips", *THREE[1:]], "en", "2020-06-01"),
    "tweepy_bytes.csv": (
        "840000000000000003",
        ["New ferry timetable 😍😍", "I don’t like this cafe", THREE[2]],
        None,
        "2017-03-01",
    ),
    "youtube_commentThreads.json": ("c3", THREE, None, "2024-01-01"),
    "x_graphql_search.json": ("3", THREE, "en", ""),
    "kaggle_entity.csv": ("3", THREE, None, ""),
    "ratings.txt": ("3", (EXPORTS / "ratings.txt").read_text().splitlines(), None, ""),
    "headerless.csv": ("3", [THREE[0], "Not Available", THREE[2]], None, ""),
    "null_row.jsonl": ("3", THREE[:2], None, ""),
    "empty_cell.csv": ("3", THREE[:2], None, ""),
}
WHEN = "2024-01-01T10:00:00Z"


@pytest.mark.parametrize("name", sorted(path.name for path in EXPORTS.iterdir()))
def test_each_sample(name):
    tweets, _ = read(EXPORTS / name)
    day = (tweets[0].created_at or "")[:10]
    assert (tweets[-1].id, [tweet.text for tweet in tweets], tweets[0].lang, day) == EXPECTED[name]


def test_a_label_that_is_no_sentiment_is_refused_or_left_out(save):
    with pytest.raises(SkipstreamError, match=r"'Irrelevant' is not a sentiment.*'irrelevant=skip'"):
        read_examples([EXPORTS / "kaggle_entity.csv"])
    examples = read_examples([EXPORTS / "kaggle_entity.csv"], FileOptions(labels="Irrelevant=skip"))
    assert examples[:3] == (["1", "2"], THREE[:2], ["positive", "negative"])
    assert texts(EXPORTS / "kaggle_entity.csv", labels="Irrelevant=skip") == THREE[:2]
    with pytest.raises(SkipstreamError, match=r"labels \(anger, joy\) are not sentiments"):
        read_examples([save("a.csv", "text,label\na,joy\nb,anger\nc,neutral\n")])


def archived(id, text, time="Mon Jan 01 10:00:00 +0000 2024"):
    return {"id": id, "id_str": id, "full_text": text, "created_at": time, "retweet_count": "0"}


@pytest.mark.parametrize(
    "script",
    [
        "window.YTD.tweets.part1 = " + json.dumps([{"tweet": archived("1", "RT @a: 1 &lt; 2")}]) + ";\n",
        "window.YTD.tweet.part0 = " + json.dumps([archived("1", "RT @a: 1 &lt; 2")], indent=2),
        "Grailbird.data.tweets_2024_01 = \n "
        + json.dumps([archived("1", "RT @a: 1 &lt; 2", "2024-01-01 10:00:00 +0000")], indent=2),
    ],
    ids=["parts", "2019", "Grailbird"],
)
def test_twitter_archives_old_and_new(script, save):
    assert read(save("a.js", script)) == ([Tweet("1", "RT @a: 1 < 2", None, WHEN, retweet=True)], "")


def test_an_archives_long_posts_are_whole_and_count_once(tmp_path):
    whole = "A long post about the new ferry timetable, which I love"
    notes = [{"noteTweet": {"noteTweetId": "8", "createdAt": WHEN, "core": {"text": whole}}}]
    cut = [{"tweet": archived("9", f"@tovi {whole[:30]}… https://t.co/abc")}]
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/note-tweet.js", "window.YTD.note_tweet.part0 = " + json.dumps(notes))
        archive.writestr("data/tweets.js", "window.YTD.tweets.part0 = " + json.dumps(cut))
        archive.writestr(
            "data/direct-messages.js", 'window.YTD.direct_messages.part0 = [{"text": "private"}]'
        )
        archive.extract("data/note-tweet.js", tmp_path)
    assert read(tmp_path / "a.zip")[0] == [Tweet("9", whole, None, WHEN)]
    assert read(tmp_path / "data/note-tweet.js")[0] == [Tweet("8", whole, None, WHEN)]


def test_a_script_that_holds_no_tweets_is_refused(save):
    for script in 'window.YTD.account.part0 = [{"account": {"id": "1"}}]', "var x = 1;\nalert(x);\n":
        with pytest.raises(SkipstreamError, match="no tweet"):
            read(save("a.js", script))


def test_mastodon_boosts_paragraphs_and_links(save):
    link = '<a href="u"><span class="invisible">https://</span><span class="ellipsis">a.example/</span>'
    content = f'<p>One<br />two &lt;3</p><p>{link}<span class="invisible">more</span></a></p>'
    status = {
        "id": "1",
        "created_at": WHEN,
        "language": "en",
        "content": content,
        "reblog": None,
        "text": None,
    }
    boost = status | {"id": "2", "content": "", "language": None, "reblog": status}
    text = "One\ntwo <3\n\nhttps://a.example/more"
    for page in [status, boost], {"accounts": [], "statuses": [status, boost], "hashtags": []}:
        assert read(save("a.json", json.dumps(page)))[0] == [
            Tweet("1", text, "en", WHEN),
            Tweet("2", text, "en", WHEN, retweet=True, retweet_of="1"),
        ]


def test_an_outbox_may_be_larger_than_any_message(save):
    note = {"id": "1", "type": "Note", "published": WHEN, "contentMap": {"de": "<p>gut</p>"}}
    items = [{"type": "Create", "object": note, "signature": " " * (MAX_PAYLOAD_BYTES // 20)}] * 21
    items.append({"type": "Announce", "object": "https://b.example/1"})
    tweets, messages = read(
        save(
            "outbox.json",
            json.dumps(
                {"@context": [], "orderedItems": items, "totalItems": 22, "type": "OrderedCollection"}
            ),
        )
    )
    assert tweets == [Tweet("1", "gut", "de", WHEN)] * 21 and messages.endswith("(repost 1)")


def test_bluesky_feeds_searches_and_threads(save):
    def post(name, time=WHEN):
        record = {"text": name, "createdAt": time, "langs": ["en"]}
        return {
            "uri": f"at://{name}",
            "record": record,
            "indexedAt": WHEN,
            "embed": {"record": {"text": "x"}},
        }

    def saved(page):
        return save("a.json", json.dumps(page))

    reposted = {"post": post("b"), "reason": {"by": {"did": "d"}}, "reply": {"parent": post("context")}}
    assert read(saved({"feed": [{"post": post("a", "2099-01-01T00:00:00Z")}, reposted], "cursor": "c"}))[
        0
    ] == [
        Tweet("at://a", "a", "en", WHEN, author="a"),
        Tweet("at://b", "b", "en", WHEN, retweet=True, author="b"),
    ]
    assert texts(saved({"posts": [post("a"), post("b")], "hitsTotal": 2})) == ["a", "b"]
    replies = [{"post": post("c"), "replies": [{"post": post("d")}]}, {"uri": "at://e", "notFound": True}]
    thread = {"thread": {"post": post("b"), "parent": {"post": post("a")}, "replies": replies}}
    assert texts(saved(thread), strict=True) == list("abcd")


@pytest.mark.parametrize(
    "fields",
    [
        {"content": "a &amp; b", "username": "u", "tcooutlinks": []},
        {"content": "a &amp; b", "renderedContent": "a &amp; b", "retweetedTweet": None},
        {"_type": "snscrape.modules.twitter.Tweet", "rawContent": "a &amp; b", "id_str": "1"},
    ],
)
def test_the_versions_of_snscrape(fields, save):
    record = {"url": "u", "date": WHEN, "id": 1} | fields
    assert read(save("a.jsonl", json_lines([record])))[0] == [
        Tweet("1", "a & b", None, WHEN, author=fields.get("username"))
    ]


@pytest.mark.parametrize(
    ("rows", "id", "time"),
    [
        (
            [(2401, "Red Dead Redemption", "Irrelevant", THREE[0]), (2402, "Xbox", "Negative", THREE[1])],
            "2401",
            None,
        ),
        (
            [(4, 14678, "Mon Apr 06 22:19:45 PDT 2009", "NO_QUERY", "brin", text) for text in THREE],
            "14678",
            "2009-04-06T22:19:45-07:00",
        ),
        (
            [
                ("UserName", "TweetAt", "OriginalTweet", "Sentiment"),
                (3799, "16-03-2020", THREE[0], "Neutral"),
            ],
            "1",
            "2020-03-16",
        ),
        ([("clean_text", "category"), (THREE[0], -1)], "1", None),
        (
            [("id", "date", "time", "tweet"), (5, "2020-03-16", "10:00:00", THREE[0])],
            "5",
            "2020-03-16 10:00:00",
        ),
        ([(55, WHEN, repr(text.encode())) for text in (THREE[0], "it's 😍")], "55", WHEN),
    ],
    ids=["entities", "Sentiment140", "day first", "cleaned", "twint", "tweepy"],
)
def test_the_tables_of_kaggle_and_scrapers(rows, id, time, save):
    first = read(save("a.csv", table(rows)))[0][0]
    assert (first.id, first.text, first.lang, first.created_at) == (id, THREE[0], None, time)


def test_day_and_month_are_settled_by_the_whole_column(save, monkeypatch):
    def times(*dates, **options):
        tweets, messages = read(
            save("a.csv", table([("text", "date"), *(("a", d) for d in dates)])), **options
        )
        return tweets[0].created_at, messages

    monkeypatch.setattr(source, "CHUNK_BYTES", 100)
    assert times(*["01/02/2024"] * 50, "13/02/2024") == ("2024-02-01", "")
    assert times(*["01/02/2024"] * 50, "02/13/2024") == ("2024-01-02", "")
    assert times("01/02/2024", date_order="mdy") == ("2024-01-02", "")
    unsettled, remark = times("01/02/2024")
    assert unsettled == "01/02/2024" and "--date-order" in remark
    for dates, cause in [
        (["01/02/2024"], "'01/02/2024' may be .* --date-order"),
        (["13/02/2024", "02/14/2024"], "mix .* '02/14/2024'"),
        (["morning"], "'morning' cannot be read"),
    ]:
        for options in {"time_column": "date"}, {"needs_time": True}:
            with pytest.raises(SkipstreamError, match=cause):
                times(*dates, **options)


def test_parquet_in(tmp_path):
    columns = {
        "tweet_id": [2**62 + 1, 2],
        "lang": [b"en", None],
        "post": [{"body": "a"}, {"body": "b"}],
        "Date": pyarrow.array([datetime(2024, 1, 1, 10, tzinfo=UTC), None], pyarrow.timestamp("ns", "UTC")),
        "label": pyarrow.array(["positive", "negative"]).dictionary_encode(),
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "a")
    examples = read_examples([tmp_path / "a"], FileOptions(text_column="post.body"))
    assert examples.tweets == [Tweet(str(2**62 + 1), "a", "en", WHEN), Tweet("2", "b")]
    assert examples.labels == ["positive", "negative"]


def test_excel_in(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    rows = [["Mentions"], [], ["ID", "Date", "Full Text"], [7, datetime(2024, 1, 2, 10), 'two\nlines, "a"']]
    expected = [Tweet("7", 'two\nlines, "a"', None, "2024-01-02T10:00:00")]
    assert read(workbook(Summary=[["Tweets", 1]], Data=rows)) == (expected, "")
    with pytest.raises(SkipstreamError, match=r"several sheets.*--sheet"):
        read(workbook(May=rows, June=rows))
    assert read(tmp_path / "a.xlsx", sheet="June")[0] == expected


def test_excel_without_its_library_names_the_install_command(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(SkipstreamError, match=r"pip install .*\[excel\]"):
        read(save("a.xlsx", b"PK\x03\x04"))
