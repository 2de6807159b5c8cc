"""Which columns are taken, with no options. The files are model-written, in the shapes of real exports."""

import json
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import read_examples, source
from skipstream.core.payloads import epoch_seconds
from tests.tweets.test_files import json_lines, read, table, texts

AWKWARD = Path(__file__).parents[1] / "awkward_exports"
KETTLE = ["I love the new kettle", "The kettle leaks, awful", "The kettle ships on Monday"]


def seconds(*times):
    return epoch_seconds(times).tolist()


@pytest.mark.parametrize(
    ("name", "count", "first_time", "named"),
    [
        ("discord.json", 1, "2024-03-01T15:00:00Z", ["text is taken from 'messages[].content'"]),
        ("meltwater.csv", 3, "2026-06-25T20:51:00Z", ["text is taken from 'Hit Sentence'"]),
        ("labelstudio.json", 3, None, ["text is taken from 'data.text'"]),
        ("labelstudio-time.csv", 3, "2026-03-08T14:43:00Z", ["times are taken from 'created_at'"]),
        ("play-at.csv", 3, "2025-08-01T10:00:00Z", ["times are taken from 'at'"]),
        ("instagram-time.csv", 3, "2025-09-10", ["times are taken from 'time_of_comment'"]),
        ("zeeschuimer-tiktok.ndjson", 3, "2023-10-11T04:53:20Z", ["'data.desc'", "'data.createTime'"]),
        ("zeeschuimer-x.ndjson", 3, "2023-10-10T07:57:00Z", ["'data.legacy.full_text'"]),
        ("outbox-twice.json", 2, "2024-03-01T10:00:00Z", ["(private 1)"]),
    ],
)
def test_the_text_and_time_are_found_and_named(name, count, first_time, named):
    tweets, messages = read(AWKWARD / name, needs_time=True)
    assert [tweet.text.removesuffix(" & more") for tweet in tweets] == KETTLE[:count]
    assert seconds(tweets[0].created_at) == seconds(first_time) if first_time else not tweets[0].created_at
    assert [each for each in named if each not in messages] == []


@pytest.mark.parametrize("name", ["doccano.jsonl", "labelstudio.json", "labelstudio-time.csv"])
def test_the_labels_of_labelling_tools(name):
    assert read_examples([AWKWARD / name])[1:3] == (KETTLE, ["positive", "negative", "neutral"])


def test_several_labels_for_one_post_are_refused(save):
    with pytest.raises(SkipstreamError, match=r"line 1: .*positive.*negative"):
        read_examples([save("a.jsonl", json_lines([{"text": "a", "label": ["positive", "negative"]}]))])


def test_every_row_below_the_first_header_is_a_post(save):
    assert len(texts(AWKWARD / "row-like-a-header.csv")) == 5
    renamed = (AWKWARD / "row-like-a-header.csv").read_text().replace("text,", "what they said,", 1)
    assert texts(save("a.csv", renamed))[-5:] == texts(AWKWARD / "row-like-a-header.csv")
    assert texts(save("a.csv", renamed.partition("\n")[2])) == texts(AWKWARD / "row-like-a-header.csv")
    assert texts(save("a.csv", "text\na\ntext\n")) == ["a", "text"]
    assert texts(save("a.csv", "text,date,likes\na,,n/a\nb,2024-03-01,1\nc,2024-03-02,2\n")) == list("abc")


def test_a_missing_or_removed_text_is_empty():
    assert texts(AWKWARD / "empty-text-letter-id.csv") == ["I love this kettle", "", "It leaks, awful"]
    assert [text[:4] for text in texts(AWKWARD / "reddit-placeholders.csv")] == ["", "", "", "> Th", "Mine"]


def test_years_and_zones(save):
    def times(path, **options):
        return [tweet.created_at for tweet in read(path, needs_time=True, **options)[0]]

    def dated(*dates):
        return save("a.csv", table([("text", "date"), *(("a", date) for date in dates)]))

    assert times(AWKWARD / "short-years.csv") == ["2024-01-15", "2024-01-16", "2024-02-29"]
    assert times(dated("15-01-24", "16-01-24")) == ["2024-01-15", "2024-01-16"]
    assert times(dated("15/01/24")) == times(dated("24-01-15"), date_order="ymd") == ["2024-01-15"]
    with pytest.raises(SkipstreamError, match=r"'24-01-15' may be .* --date-order"):
        times(dated("24-01-15"))
    assert times(save("a.csv", "text,when\na,45352.5\n")) == ["2024-03-01T12:00:00"]
    assert seconds(*times(AWKWARD / "odd-times.csv")) == seconds("1999-12-25", "2024-01-31T12:00")
    offsets = ["+05:30", "+05:30", "+02:00", "-07:00", "+08:00", "+01:00", "-04:00", "+03:00"]
    assert times(AWKWARD / "twint-zones.csv") == [f"2021-05-29T01:30:00{offset}" for offset in offsets]


def test_a_header_that_arrives_alone_is_enough(save, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 4 * len("id,date,time,text\n"))
    (tweet,), _ = read(save("piped", "id,date,time,text\n7,2024-03-01,10:00,a\n"))
    assert (tweet.id, tweet.created_at) == ("7", "2024-03-01 10:00")


def test_authors_and_retweets(save):
    assert read(AWKWARD / "retweets.csv")[0][0].retweet
    path = save("a.csv", "text,screen_name,who,is_retweet\na,ann,x,TRUE\nb, ,y,FALSE\n")
    assert [(tweet.author, tweet.retweet) for tweet in read(path)[0]] == [("ann", True), (None, False)]
    assert [tweet.author for tweet in read(path, author_column="who")[0]] == ["x", "y"]


# Each cell is a pattern: t is the text, o another sentence, n the row, d its day, and e its Unix time.
ISO, STALE = "2024-03-{d}T10:00:00Z", "2019-0{n}-01T08:00:00Z"
SHAPES = {
    "listening": {
        **{
            "Query Id": "19",
            "Query Name": "Kettles and other small things",
            "Date": "2024-03-{d} 10:00:00.0",
        },
        **{"Title": "{o}", "Snippet": "{o}", "Url": "http://a.example/{n}", "Author": "ann", "Added": STALE},
        "Full Text": "{t}",
    },
    "news monitor": {
        **{"Date": "{d}-Mar-2024 10:00AM", "Headline": "{o}", "Opening Text": "{o}", "Hit Sentence": "{t}"},
        "Influencer": "ann",
    },
    "inbox": {"Timestamp (UTC)": "3/{d}/2024 10:00 am", "Network": "X", "Message": "{t}", "Comments": "{n}"},
    "scheduler": {"Date (GMT)": "2024-03-{d} 10:00", "Post": "http://a.example/{n}", "Post Message": "{t}"},
    "page posts": {
        **{"Page Created": STALE, "Post Created Date": "2024-03-{d}", "Post Created Time": "10:00:00"},
        **{"Video Length": "00:01:30", "Message": "{t}", "Description": "{o}"},
    },
    "scraper": {
        **{
            "authorMeta.name": "ann",
            "authorMeta.signature": "{o}",
            "createTime": "{e}",
            "createTimeISO": ISO,
        },
        **{"musicMeta.id": "7", "text": "{t}"},
    },
    "pictures": {"caption": "{t}", "alt": "{o}", "ownerUsername": "ann", "timestamp": ISO},
    "forum": {"title": "{o}", "selftext": "{t}", "created_utc": "{e}.0", "retrieved_on": "1800000000"},
    "video comments": {"cid": "Ug{n}x", "text": "{t}", "time": "{n} days ago", "time_parsed": "{e}.0"},
    "store scraper": {"content": "{t}", "at": ISO, "replyContent": "{o}", "repliedAt": STALE},
    "store console": {
        **{"App Version Name": "1.2.{n}", "Review Submit Date and Time": ISO, "Review Title": "{o}"},
        **{"Review Submit Millis Since Epoch": "{e}000", "Review Last Update Date and Time": STALE},
        **{"Review Text": "{t}", "Developer Reply Date and Time": STALE, "Developer Reply Text": "{o}"},
    },
    "store feed": {"updated.label": ISO, "title.label": "{o}", "content.label": "{t}", "id.label": "9{n}"},
    "shop": {"summary": "{o}", "review_body": "{t}", "reviewTime": "03 {d}, 2024", "unixReviewTime": "{e}"},
    "games": {"review": "{t}", "timestamp_created": "{e}", "timestamp_updated": "180000000{n}"},
    "hashtag set": {"user_description": "{o}", "user_created": STALE, "date": ISO, "text": "{t}"},
    "form": {
        "Start time": ISO,
        "Completion time": "2024-03-{d}T10:04:00Z",
        "What did you think of it?": "{t}",
    },
    "tickets": {"Subject": "{o}", "Description": "{t}", "Date": "2024-03-{d}", "Hrs": "10:00"},
    "chat": {"date": "2024-03-{d}T11:00:00", "date_unixtime": "{e}", "text": "{t}"},
    "rooms": {"content.body": "{t}", "origin_server_ts": "{e}000"},
    "other language": {"Datum": "{d}.03.2024 10:00", "Nutzer": "ann", "Beitrag": "{t}", "Likes": "{n}"},
}


def records_of(shape):
    others = ["Thank you for writing to us", "It was on the news last night", "We are all on the same page"]
    return [
        {
            name: cell.format(t=text, o=others[n - 1], n=n, d=12 + n, e=1710237600 + 86400 * n)
            for name, cell in SHAPES[shape].items()
        }
        for n, text in enumerate(KETTLE, 1)
    ]


def nested(record):
    tree = {}
    for path, value in record.items():
        *steps, last = path.split(".")
        branch = tree
        for step in steps:
            branch = branch.setdefault(step, {})
        branch[last] = value
    return tree


@pytest.mark.parametrize("form", ["a.csv", "titled.csv", "a.jsonl", "page.json", "a.parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_export_gives_its_posts_and_times_in_any_format(shape, form, save):
    records = records_of(shape)
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    padding = [""] * (len(rows[0]) - 2)
    content = {
        "a.csv": table(rows),
        "titled.csv": table(
            [["Report:", "Mentions", *padding], ["From:", "2024-03-01", *padding], [], *rows]
        ),
        "a.jsonl": json_lines(map(nested, records)),
        "page.json": json.dumps({"about": "The last three days of it", "found": list(map(nested, records))}),
    }
    path = save(form, content.get(form, ""))
    if form == "a.parquet":
        parquet.write_table(pyarrow.Table.from_pylist(list(map(nested, records))), path)
    tweets, messages = read(path, needs_time=True)
    assert [tweet.text for tweet in tweets] == KETTLE and "rejected" not in messages
    assert seconds(*(tweet.created_at for tweet in tweets)) == [1710237600 + 86400 * n for n in (1, 2, 3)]


def test_a_surveys_rows_of_questions_are_not_posts(save):
    headings = [
        ("StartDate", "EndDate", "ResponseId", "Q1", "Q2"),
        ("Start Date", "End Date", "Response ID", "How likely are you to buy?", "Tell us why you say so"),
        tuple(json.dumps({"ImportId": name}) for name in ("startDate", "endDate", "_recordId", "a", "b")),
    ]
    rows = [(f"2024-03-0{n} 10:00", f"2024-03-0{n} 10:05", f"R_{n}", n, t) for n, t in enumerate(KETTLE, 1)]
    tweets, messages = read(save("a.csv", table(headings + rows)), needs_time=True)
    assert [(tweet.id, tweet.text) for tweet in tweets] == [(row[2], row[4]) for row in rows]
    assert tweets[0].created_at == "2024-03-01 10:00" and "header is taken to run to line 3" in messages


def test_sentences_with_digits_and_no_spaces_are_not_ids(save):
    said = ["这个水壶用了3天我很喜欢", "第2天就漏水了太差了"]
    assert texts(save("a.csv", table([("id", "微博正文"), *enumerate(said)]))) == said


def test_a_posts_own_text_wins_over_its_comments(save):
    records = [{"caption": text, "latestComments": [{"text": "so do I, very much"}]} for text in KETTLE]
    assert texts(save("a.json", json.dumps(records))) == KETTLE
    assert texts(save("a.json", json.dumps({"found": records}))) == KETTLE


def test_the_id_of_what_a_comment_answers_is_not_its_own(save):
    records = [{"post_id": "p1", "comment_id": f"c{n}", "text": text} for n, text in enumerate(KETTLE)]
    rows = [list(records[0]), *(record.values() for record in records)]
    for path in save("a.csv", table(rows)), save("a.jsonl", json_lines(records)):
        assert [tweet.id for tweet in read(path)[0]] == ["c0", "c1", "c2"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_two_columns_that_could_be_are_refused(name, save):
    def saved(**record):
        return save(name, table([record, record.values()]) if name == "a.csv" else json_lines([record]))

    with pytest.raises(SkipstreamError, match="'pros' and 'cons' could each be the text"):
        read(saved(number="7", pros=KETTLE[0], cons=KETTLE[1]))
    path = saved(text="a", bought="2024-01-05", seen="2024-03-05")
    with pytest.raises(SkipstreamError, match="'bought' and 'seen' could each be the time"):
        read(path, needs_time=True)
    (tweet,), messages = read(path)
    assert tweet.created_at is None and "--time-column" in messages
    assert read(path, needs_time=True, time_column="seen")[0][0].created_at == "2024-03-05"


@pytest.mark.parametrize("visibility", ["direct", "private"])
def test_mastodons_private_posts_are_left_out_and_counted(visibility, save):
    statuses = [
        {"id": "1", "content": "<p>for all of us to read</p>", "spoiler_text": "", "visibility": "unlisted"},
        {"id": "2", "content": "<p>for you alone to read</p>", "spoiler_text": "", "visibility": visibility},
    ]
    for name, content in [
        ("a.jsonl", json_lines(statuses)),
        ("wrapped.jsonl", json_lines({"seen": status} for status in statuses)),
        ("a.csv", table([statuses[0], *(status.values() for status in statuses)])),
    ]:
        tweets, messages = read(save(name, content))
        assert [tweet.text for tweet in tweets] == ["for all of us to read"] and "(private 1)" in messages


@pytest.mark.parametrize(
    ("heading", "offset"),
    [
        ("Date (EST)", "-05:00"),
        ("created_at_pdt", "-07:00"),
        ("Timestamp (UTC+2)", "+02:00"),
        ("Posted (GMT+05:30)", "+05:30"),
        ("Date (UTC-0800)", "-08:00"),
        ("Date (Europe/Berlin)", "+02:00"),
        ("Time (ET)", "-04:00"),
        ("Date (Pacific Time)", "-07:00"),
        ("Date (GMT-05:00) Eastern Time", "-04:00"),
        ("Date (UTC)", ""),
        ("Latest date", ""),
    ],
)
def test_a_zone_in_the_times_heading(heading, offset, save):
    times = ["2024-07-13T10:00:00", "07/13/2024 10:00 AM", "2024-07-13T10:00:00Z"]
    records = [{"text": "a", heading: time} for time in times]
    rows = [list(records[0]), *(record.values() for record in records)]
    for path in save("a.csv", table(rows)), save("a.jsonl", json_lines(records)):
        assert [tweet.created_at for tweet in read(path)[0]] == [times[0] + offset] * 2 + times[2:]


def test_a_zone_in_the_heading_of_a_time_of_day(save):
    (tweet,), _ = read(save("a.csv", "Date,Time (CET),text\n2024-03-01,10:00,a\n"))
    assert tweet.created_at == "2024-03-01T10:00:00+01:00"


def test_a_text_that_starts_as_a_retweet_is_one_in_any_format(save):
    said = ["RT @ann: so good", "RT", "ART @ann"]
    for name, content in [
        ("a.txt", "\n".join(said)),
        ("a.csv", table([["text"], *([text] for text in said)])),
        ("plain.jsonl", json_lines({"id": "1", "text": text} for text in said)),
        ("other.json", json.dumps([{"body": text, "likes": 1} for text in said])),
    ]:
        assert [tweet.retweet for tweet in read(save(name, content))[0]] == [True, False, False]
