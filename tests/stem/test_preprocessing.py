"""Section 2."""

import random
import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from skipstream.core.stem.cpd import categorical_proportional_difference, unbiased_words
from skipstream.core.stem.vocabulary import Vocabulary
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.lexicons.stem.tagger import TAGS
from skipstream.lexicons.stem.wordlists import read_emoticons, read_replacements


def preprocess(vocabulary, *texts):
    return vocabulary.preprocessor.preprocess(scan(pack(texts)))


def words(vocabulary, text):
    return " ".join(map(vocabulary.spell, preprocess(vocabulary, text).words["id"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@anna see http://t.co/x1 on 24/12/2016 at 10:30, $3.50 for the 2nd", "see on at for the"),
        ("c'mon", "come on"),
        ("C’mon", "come on"),
        ("l8r", "later"),
        ("FB", "facebook"),
        ("2day", "today"),
        ("#love", "love"),
        ("#HelloWorld", "hello world"),
        ("#𝐇𝐞𝐥𝐥𝐨𝐖𝐨𝐫𝐥𝐝", "hello world"),
        ("#nowhere #NowHere", "nowhere nowhere"),  # a dictionary word comes before camel case
        ("#PenIsland #NASARocks", "pen island nasa rocks"),
        ("#worstserviceever", "worst service ever"),
        ("#thisisthebestdayofmywholelifesofar", "this is the best day of my whole life so far"),
        ("#cantsleep #gr8", "can not sleep great"),
        ("#windows10_fail #1", "windows fail"),
        ("#happyqqzq", "happy"),
        ("woooooow", "wow"),
        ("goooood sooooo tooooo haaaappyyyy #yesssss", "good so too happy yes"),
        ("awsome definately wierd happpy beautifull", "awesome definitely weird happy beautiful"),
        ("tommorrow", "tomorrow"),  # enchant's suggestion, from training
        ("zebus", "zebus"),  # rare, but enchant knows it
        ("Messi UKIP qzxqzx", "<unknown> <unknown> <unknown>"),
        ("the wifi's café", "the wifi cafe"),
        ("yes :-) well, (no)... 👍", "yes well no"),
        ("", ""),
    ],
)
def test_a_tweet_becomes_dictionary_words(vocabulary, text, expected):
    assert words(vocabulary, text) == expected


def test_the_papers_negations_with_and_without_apostrophes(vocabulary):
    negations = "don't mustn't shouldn't isn't aren't wasn't weren't couldn't won't can't wouldn't"
    formal = "do must should is are was were could will can would".replace(" ", " not ") + " not"
    assert words(vocabulary, negations) == words(vocabulary, negations.replace("'", "")) == formal


def test_every_slang_entry_is_replaced(vocabulary):
    slang = {short: formal for short, formal in read_replacements().items() if not formal.endswith(" not")}
    assert len(slang) >= 114
    assert {short: words(vocabulary, short) for short in slang} == slang


def test_every_emoticon_is_counted_and_removed(vocabulary):
    emoticons = read_emoticons()
    assert sum(emoticon.isascii() for emoticon in emoticons) >= 81
    tweets = preprocess(vocabulary, *emoticons)
    assert len(tweets.words) == 0
    counts = tweets.surfaces[["positive_emoticons", "negative_emoticons"]].tolist()
    assert counts == [(1, 0) if polarity == "positive" else (0, 1) for polarity in emoticons.values()]


@pytest.mark.parametrize(
    ("text", "positive", "negative"),
    [
        ("yay!!:) :DDD <333 &lt;3 ❤️ 👍🏽", 6, 0),
        ("no:( </3", 0, 2),
        ("(see above): re:post at 10:30 price:$5 http://a.co/b", 0, 0),
    ],
)
def test_emoticons_among_other_marks(vocabulary, text, positive, negative):
    [surface] = preprocess(vocabulary, text).surfaces
    assert (surface["positive_emoticons"], surface["negative_emoticons"]) == (positive, negative)


def test_parts_of_speech(vocabulary):
    tags = preprocess(vocabulary, "I really love the new phone from Samsung.").words["tag"]
    assert "".join(TAGS[tag] for tag in tags) == "ORVDANP^"


def test_cpd():
    occurrences = np.array([[10, 10, 10], [0, 0, 7], [2, 3, 5], [3, 3, 4]])
    assert categorical_proportional_difference(occurrences) == pytest.approx([1 / 3, 1, 0.6, 0.4])


def test_cpd_discards_words_under_the_threshold(vocabulary):
    # "phone" has (1, 1, 1), "day" has (2, 3, 5), exactly at the threshold, and "great" has (0, 0, 1).
    tweets = preprocess(vocabulary, "phone" + " day" * 2, "phone" + " day" * 3, "great phone" + " day" * 5)
    unbiased = unbiased_words(tweets, np.array([0, 1, 2]), vocabulary.size)
    assert [vocabulary.spell(word) for word in np.flatnonzero(unbiased)] == ["phone"]


def misspell(rng, word):
    at, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    return word[:at] + rng.choice([letter, "", letter + word[at]]) + word[at + 1 :]


def test_the_index_finds_the_commonest_word_one_edit_away(vocabulary):
    ids = {vocabulary.spell(term): term for term in range(vocabulary.size)}
    targets, rng = vocabulary.preprocessor.speller.targets, random.Random(1)
    typos = {misspell(rng, word) for word in list(ids)[20:3000] if len(word) > 4 and word.isalpha()} - set(
        ids
    )
    typos = sorted(typo for typo in typos if not any(letter * 3 in typo for letter in typo))

    def nearest(typo):
        cuts = [(typo[:at], typo[at:]) for at in range(len(typo) + 1)]
        edits = {a + b[1:] for a, b in cuts} | {a + b[1::-1] + b[2:] for a, b in cuts}
        edits |= {a + c + b[n:] for a, b in cuts for c in string.ascii_lowercase + "'" for n in (0, 1)}
        return min(
            (ids[edit] for edit in edits if ids.get(edit, targets) < targets), default=ids["<unknown>"]
        )

    assert preprocess(vocabulary, *typos).words["id"].tolist() == [nearest(typo) for typo in typos]


def test_the_answer_does_not_depend_on_the_cache(knowledge, vocabulary):
    rng = random.Random(2)
    common = [vocabulary.spell(term) for term in range(20, 5000)]
    texts = [" ".join(misspell(rng, word) for word in rng.choices(common, k=20)) for _ in range(4000)]
    cold = preprocess(Vocabulary(knowledge), *texts).words["id"]
    with ThreadPoolExecutor(4) as pool:
        for warm in pool.map(lambda _: preprocess(vocabulary, *texts).words["id"], range(4)):
            assert np.array_equal(warm, cold)
