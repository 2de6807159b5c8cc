import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.search.topics import TopicMatcher
from skipstream.core.search.watchlist import read_watch_list
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.trends.hashtags import find_hashtags

WATCH = """
[topics.Ford]
terms = ["ford", "Mustang Mach-E", "$F"]
exclude = ["harrison ford"]

[topics."Nestlé"]
terms = ["nestle", "#KitKat", "@NestleUK", "café"]

[topics.Cars]
terms = ["FORD", "volvo"]
"""


def read(tmp_path, content):
    path = tmp_path / "watch.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_watch_list(path)


def tokens(*texts):
    return scan(pack(texts), for_matching=True)


def test_matching_is_by_whole_token_whatever_the_case_and_accents(tmp_path):
    cases = {
        "I can't afford it": set(),
        "fordham": set(),
        "Ford's new van, a Ford": {"Ford", "Cars"},
        "#ford": {"Ford", "Cars"},
        "thanks @Ford!": {"Ford", "Cars"},
        "Harrison Ford drives a Ford": {"Cars"},
        "the mustang  MACH-E": {"Ford"},
        "a mustang": set(),
        "buying $f today": {"Ford"},
        "an F in maths, $ f, $fb": set(),
        "NESTLÉ": {"Nestlé"},
        "Nestle\u0301 and a CAFE": {"Nestlé"},
        "#kitkat": {"Nestlé"},
        "a kitkat": set(),
        "@nestleuk": {"Nestlé"},
        "@nestleuk2 nestleuk": set(),
        "https://example.com/ford": set(),
        "": set(),
    }
    watch_list = read(tmp_path, WATCH)
    rows, topics = TopicMatcher(watch_list).find(tokens(*cases))
    found = [(list(cases)[row], watch_list.names[topic]) for row, topic in zip(rows, topics, strict=True)]
    assert sorted(found) == sorted((text, name) for text, names in cases.items() for name in names)


def test_hashtags():
    texts = ["#Café and #cafe, #a_1!", "C#sharp #1 # no example.com/#anchor", "#한국 #ガス", "#" + "x" * 81]
    rows, tags = find_hashtags(tokens(*texts, " ".join(f"#t{number}" for number in range(30))))
    expected = [
        (0, "cafe"),
        (0, "a_1"),
        (2, "한국"),
        (2, "ガス"),
        *((4, f"t{number}") for number in range(10)),
    ]
    assert list(zip(rows.tolist(), tags, strict=True)) == expected


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert read(tmp_path, WATCH.replace("\n", "\r\n").encode("utf-8-sig")) == read(tmp_path, WATCH)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WATCH.encode("cp1252"), "not UTF-8"),
        (WATCH.encode("utf-16"), "not UTF-8"),
        ("[topics.a]\nterms = [“ford”]", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "at most 1 MiB"),
        ('[topic.a]\nterms = ["x"]', "unknown field `topic`"),
        ('[topics.a]\nterms = ["x"]\nexlude = ["y"]', "in topic 'a'.*exlude"),
        ('[topics.a]\nterms = "x"', "in topic 'a'.*array"),
        ("[topics.a]\nterms = []", "in topic 'a'.*either"),
        ('[topics.a]\nterms = ["x", " "]', "in topic 'a'.*not a phrase"),
        ('[topics.a]\nterms = ["https://example.com"]', "in topic 'a'.*not a phrase"),
        ('[topics.a]\nterms = ["x, y"]', "in topic 'a'.*own quotes"),
        ('[topics.All]\nterms = ["x"]', "kept for all traffic"),
        ('[topics."a\\u001b"]\nterms = ["x"]', "printable"),
        ("", "empty"),
        ("window_seconds = 0", "window_seconds"),
        ("".join(f'[topics.t{number}]\nterms = ["x"]\n' for number in range(1001)), "limit is 1,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(SkipstreamError, match=f"watch.toml.*{cause}"):
        read(tmp_path, content)
