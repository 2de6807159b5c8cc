"""What a window lexicon is taught from. None of it needs torch."""

import numpy as np
import pytest

from skipstream.core import SkipstreamError
from skipstream.core.distill.emoji_words import spelled_out
from skipstream.core.distill.grammar import Grammar
from skipstream.core.distill.teaching_set import POSTS, generate, held_out_texts, read_grammar, read_posts
from skipstream.core.distill.toward_set import Composer, read_written
from skipstream.core.distill.vocabulary import without_joined_groups
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.text.tokens import fingerprints
from tests.support import ROOT

TEACHING = ROOT / "teaching"


def test_a_rule_is_written_once_for_both_polarities():
    grammar = Grammar(
        ["adj+ = good", "adj- = bad", "# a comment", "turn* = {adj~} [but|yet [so|very]] {adj*}"]
    )
    assert set(grammar.draw("turn+", 99)) == {"bad but good", "bad yet so good", "bad yet very good"}
    assert set(grammar.draw("turn-", 99)) == {"good but bad", "good yet so bad", "good yet very bad"}
    with pytest.raises(SkipstreamError, match="no rule for 'turn0'"):
        grammar.draw("turn0", 1)


def test_nothing_that_is_scored_is_taught():
    posts = read_posts(*TEACHING.glob("posts/*.tsv"))
    scored = held_out_texts(TEACHING) + [post.text for post in read_posts(TEACHING / "tuning.tsv")]
    assert len(posts) >= 10_000
    assert not {post.text.lower() for post in posts} & {text.lower() for text in scored}
    avoided = [post.text for post in posts]
    made, targets = generate(read_grammar(TEACHING, posts), POSTS, 500, avoided)
    assert 0 < len(made) == len(targets) < 400
    assert not np.isin(fingerprints(scan(pack(made))), fingerprints(scan(pack(avoided)))).any()


def test_no_held_out_post_about_topics_is_taught_and_the_grammar_names_a_topic():
    posts, held_out = (read_written(TEACHING / "toward" / name) for name in ("posts.tsv", "held-out.tsv"))
    assert sum(not post.is_for_tuning for post in posts) >= 5000 and len(held_out) == 600
    assert not {post.text.lower() for post in posts} & {post.text.lower() for post in held_out}
    assert all(post.signs for post in Composer(TEACHING / "toward", posts).draw())


def test_a_hashtag_that_joins_a_group_to_a_word_leaves_the_vocabulary():
    words = ["pride", "gay", "port", "gaypride", "transport"]
    assert without_joined_groups(words) == ["pride", "gay", "port", "transport"]


def test_only_expressive_emoji_are_spelled_out():
    assert spelled_out("no problems 💓 🚂").split() == ["no", "problems", "love", "it!", "🚂"]
