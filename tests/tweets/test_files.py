import csv
import gzip
import io
import json
import random

import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, csv_records, read_examples, read_tweets, source
from skipstream.core.payloads import MAX_PAYLOAD_BYTES
from skipstream.core.tweet import MAX_TEXT_LENGTH, Tweet
from tests.tweets.generators import damaged, random_text
from tests.tweets.properties import check_reading

HEADER = ("id", "label", "text")
ROWS = [
    ("101", "positive", "I love it, really; so good"),
    ("102", "negative", '"Never again" they said, of the café'),
    ("103", "neutral", "two\nlines"),
    ("264183816548130816", "positive", "null"),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


CSV = table([HEADER, *ROWS])
FORMS = {
    "clean.csv": CSV,
    "no extension": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";"),
    "sep line.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "all quoted.csv": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "blank rows.csv": table([(), HEADER, ROWS[0], (), ("", "", ""), *ROWS[1:], ()]),
    "title.csv": table([("Tweets",), ("Exported by", "me"), (), HEADER, *ROWS]),
    "padded title.csv": table([("Tweets", "", ""), ("", "", ""), HEADER, *ROWS]),
    "other names.csv": table([("Tweet ID", " SENTIMENT ", "Full_Text"), *ROWS]),
    "more columns.csv": table(
        [("", "text", "shop", "label", "id")] + [(0, t, "u", b, i) for i, b, t in ROWS]
    ),
    "repeated header.csv": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "trailing commas.csv": table([HEADER, *[(*row, "") for row in ROWS]]),
    "float ids.csv": table([HEADER, *[(f"{i}.0", b, t) for i, b, t in ROWS]]),
    "label spellings.csv": table([HEADER, *[(i, f" {b[:3].upper()}", t) for i, b, t in ROWS]]),
    "no header.csv": table(ROWS),
    "no header, text first.csv": table(row[::-1] for row in ROWS),
    "no header, title.tsv": table([("Report", "", ""), *ROWS], delimiter="\t"),
    "header.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "text first.tsv": table([row[::-1] for row in (HEADER, *ROWS)], delimiter="\t"),
    "no header.txt": table(ROWS, delimiter="\t"),
    "unicode text.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": json_lines(RECORDS),
    "lines.txt": "\ufeff\n" + json_lines(RECORDS).replace("\n", "\r\n\r\n"),
    "other keys.jsonl": json_lines({"Tweet_Id": int(i), "Sentiment": b, "Content": t} for i, b, t in ROWS),
    "array.json": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented values.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


def read(path, **options):
    """The tweets, and what was reported."""
    messages = []
    batches = read_tweets([path], FileOptions(**options, report=messages.append))
    return [tweet for batch in batches for tweet in batch], "\n".join(messages)


def texts(path, **options):
    return [tweet.text for tweet in read(path, **options)[0]]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_as_a_clean_file(name, save):
    path = save(name, FORMS[name])
    assert read(path) == ([Tweet(id, text) for id, _, text in ROWS], "")
    examples = read_examples([path])
    assert list(zip(examples.ids, examples.labels, examples.texts, strict=True)) == ROWS


@pytest.mark.parametrize("seed", range(10))
def test_any_text_survives_any_form_wherever_reads_end(seed, save, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(source, "CHUNK_BYTES", rng.randint(20, 200))
    rows = [(str(number), "a" + random_text(rng)) for number in range(60)]
    records = [{"id": id, "text": text} for id, text in rows]
    without_tabs = [(id, text.replace("\t", "")) for id, text in rows]
    for name, content, expected in [
        ("a.csv", table([("id", "text"), *rows]).replace("\n", "\r\n"), rows),
        ("a.tsv", table([("id", "text"), *without_tabs], delimiter="\t"), without_tabs),
        ("a.jsonl", json_lines(records), rows),
        ("a.json", json.dumps(records, indent=rng.choice([None, 1])), rows),
    ]:
        assert read(save(name, content)) == ([Tweet(*row) for row in expected], "")


def test_damaged_files_give_tweets_or_one_line(save):
    rng = random.Random(0)
    for name, content in [*FORMS.items()] * 10:
        check_reading(save(name, damaged(content.encode() if isinstance(content, str) else content, rng)))


@pytest.mark.parametrize(
    "lines",
    [
        ["hello, text"],
        ["positive, I guess"],
        ["text", "label"],
        ["[1] a note", "{so} it goes"],
        ["null", "7"],
        ["1, good", "2, bad", "3, fine"],
        ["10/10,would buy again", "1/10,broke", "5/10,it came"],
        ["positive, I guess", "negative, no", "neutral, eh"],
        ["what a day", "date, time", "so good"],
    ],
)
def test_plain_text_is_not_taken_for_a_table_or_json(lines, save):
    assert texts(save("a.txt", "\n".join(lines))) == lines


def test_a_small_table_is_not_taken_for_plain_text(save):
    assert texts(save("piped", "user,text\nann,hello\n")) == ["hello"]


def test_tweets_without_ids_are_numbered_across_files(save):
    paths = [save("a.txt", "a\n\nb"), save("b.csv", "text\nc\n"), save("c.json", '["d", {"text": "e"}]')]
    tweets = [tweet for batch in read_tweets(paths) for tweet in batch]
    assert tweets == [Tweet(str(number), text) for number, text in zip("13456", "abcde", strict=True)]


@pytest.mark.parametrize(
    "content",
    ["a\n\nb\n", "text\na\n\nb\n", "text,shop\na,u\n,\n\nb,u\n", "text,shop\na,u\nx,y,z\nb,u\n"],
)
def test_an_empty_or_bad_row_keeps_its_number(content, save):
    assert read(save("a.csv" if "text" in content else "a", content))[0] == [Tweet("1", "a"), Tweet("3", "b")]


def test_the_quirks_of_semeval(save):
    lines = {
        r"Plus\u002c it\u2019s \ud83d\ude00": "Plus, it’s 😀",
        r'"Why is \""""this\"""" on?"': 'Why is "this" on?',
        '"wrapped, with ""quotes"""\t': 'wrapped, with "quotes"',
        '"opened here': "opened here",
        'and closed here"': "and closed here",
        '"Arriving Tuesday" is late': '"Arriving Tuesday" is late',
        "fish &amp; chips &amp;lt;3 \\m/": "fish & chips &lt;3 \\m/",
        "a\ttab": "a\ttab",
        "Not Available": None,
    }
    tweets, messages = read(save("a.tsv", "".join(f"12\tneutral\t{line}\n" for line in lines)))
    assert [tweet.text for tweet in tweets] == list(lines.values())[:-1]
    assert messages.endswith("tweets 8, rejected 0, notices 1 (deleted tweet 1)")


def test_options_settle_what_is_ambiguous(save):
    path = save(
        "a.csv", '0,14678,Mon Apr 06,someone,"très mauvais"\n4,14679,Mon Apr 06,other,good\n'.encode("cp1252")
    )
    options = FileOptions(encoding="cp1252", text_column="5", labels="0=negative, 4=positive")
    assert read_examples([path], options)[:3] == (
        ["14678", "14679"],
        ["très mauvais", "good"],
        ["negative", "positive"],
    )
    assert texts(save("b.csv", "who,opinion\nann,fine\n"), text_column="Opinion") == ["fine"]
    assert texts(save("c.jsonl", '{"text":"no","note":"yes"}\n'), text_column="note") == ["yes"]
    long = {"id_str": "1", "row": 7, "text": "cut…", "extended_tweet": {"full_text": "whole"}}
    assert read(save("c.jsonl", json_lines([long])), id_column="row")[0] == [Tweet("7", "whole")]
    assert texts(save("d.csv", "id,text\n"), format="text") == ["id,text"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\ngood,2\nbad,0\n", "line 2: the label '2' .* --labels"),
        ("a.jsonl", '{"text":"a","label":1}', "line 1: the label '1' .* --labels"),
        ("a.csv", "text,label\ngood,positive\nbad,\n", "line 3: its label is empty"),
        ("a.csv", "text,stars\ngood,5\n", "'stars'.* --label-column"),
        ("a.csv", "who,opinion,mood\nann,fine,positive\nbo,bad,negative\n", "'opinion'.* --text-column"),
        ("a.csv", "tweet,comment,label\na,b,positive\n", "could each be the text.* --text-column"),
        ("a.csv", "text,label,sentiment\na,positive,negative\n", "could each be the label.* --label-column"),
        ("a.csv", "text,label\ncafé,neutral\n".encode("cp1252"), "line 2 is not UTF-8.* --encoding"),
        ("a.jsonl", '{"text":"café"}'.encode("cp1252"), "line 1: it is not UTF-8.* --encoding"),
        ("a.csv", CSV.encode("utf-16-le"), "--encoding"),
        ("a.jsonl", '{"said":"a"}\n', "line 1: its text is missing.* --text-column"),
        ("a.txt", "just words\n", "no labels"),
        ("a.csv", "", "empty"),
        ("a.xlsx", b"PK\x03\x04....", "Excel workbook"),
        ("a.gz", gzip.compress(CSV.encode())[:-9], "damaged or cut off"),
        ("a.txt", "x" * (MAX_PAYLOAD_BYTES + 1), "line longer than the limit"),
        ("a.json", '[{"text":"' + "x" * MAX_PAYLOAD_BYTES, "over the limit"),
    ],
    ids=range(17),
)
def test_a_file_that_cannot_be_read_names_the_cause(name, content, message, save):
    with pytest.raises(SkipstreamError, match=message):
        read_examples([save(name, content)])


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("a.csv", "id,text\n1,a\n2,b, c\n3,d\n", 3, "it has 3 cells, not 2: put quotes"),
        (
            "a.csv",
            'id,text\n1,a\n3,d\n2,"b\nc\n',
            4,
            "a quote is unclosed or out of place in this row, which runs to line 5",
        ),
        (
            "a.csv",
            f"id,text\n1,a\n2,{'b' * (MAX_TEXT_LENGTH + 1)}\n3,d\n",
            3,
            "its text has 50,001 characters",
        ),
        ("a.csv", "id,text,likes\n1,a,1\n2,d,1\nTotal,,2\n", 4, "it has no text and no id"),
        ("a.txt", f"a\n\n{'b' * (MAX_TEXT_LENGTH + 1)}\nd\n", 3, "its text has 50,001 characters"),
        ("a.jsonl", '{"text":"a"}\n\n{"text":null}\n{"text":"d"}', 3, "its text is missing or null"),
        ("a.log", 'xt":"cut"}\n{"text":"a"}\n{"text":"d"}', 1, "JSON is malformed"),
        ("a.json", '[{"text":"a"},\n{"text":"d"},\n{"te', 3, "Input data was truncated"),
    ],
    ids=range(8),
)
def test_no_row_is_dropped_silently(name, content, line, cause, save):
    tweets, messages = read(save(name, content))
    assert [tweet.text for tweet in tweets] == ["a", "d"]
    assert f"rejected line {line}: {cause}" in messages
    assert messages.endswith("tweets 2, rejected 1, notices 0")
    with pytest.raises(SkipstreamError, match=f"line {line}"):
        read(save(name, content), strict=True)


def test_an_empty_file_is_pointed_out(save):
    assert read(save("a.csv", "id,text\n"))[1].endswith("it has no tweets")


def test_ids_that_a_spreadsheet_rounded_are_pointed_out(save):
    assert "rounded its ids" in read(save("a.csv", "id,text\n2.64184E+17,a\n"))[1]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_large_table_is_read_as_a_small_one_is(delimiter, save, monkeypatch):
    def outcome(path, worth_arrow):
        monkeypatch.setattr(csv_records, "_WORTH_ARROW", worth_arrow)
        try:
            tweets, messages = read(path)
        except SkipstreamError as error:
            return str(error)
        return tweets, sorted(messages.splitlines())

    rng = random.Random(0)
    pieces = [*'aé😀,;\t\n\r"" \0\xa0\u3000', "1.2E+03", "\r\n", "love it", "text", "1.0"]
    for _ in range(150):
        monkeypatch.setattr(source, "CHUNK_BYTES", rng.randint(20, 400))
        header = rng.choice([("text",), ("id", "text"), ("text", "lang", "id")])
        rows = [["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in header] for _ in range(20)]
        ending = rng.choice(["\n", "\r\n", "\r"])
        content = table([header, *rows], delimiter=delimiter, lineterminator=ending).encode()
        path = save("a.csv", damaged(content, rng) if rng.random() < 0.3 else content)
        assert outcome(path, 1) == outcome(path, 1 << 30), path.read_bytes()


@pytest.mark.parametrize("content", ["id,text\n1,\n2, \n", "text,user\n,ann\n,bo\n", "id\ttext\n1\t\n2\n"])
def test_a_table_with_no_value_in_its_text_column_is_refused(content, save):
    with pytest.raises(SkipstreamError, match="column of texts, 'text', is empty"):
        read(save("a.csv", content))
