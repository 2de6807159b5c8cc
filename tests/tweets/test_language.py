import json

import pytest

from skipstream.core import TrainOptions, load_model, train
from skipstream.core.files import read_examples
from skipstream.core.language import choose_models, commonest_language
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output.json_lines import json_lines
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.tweet import Tweet

# Model-written.
FOREIGN = {
    "es": "el servicio fue pésimo",
    "pt": "que dia lindo hoje, estou muito feliz",
    "fr": "c'est vraiment nul, je ne reviendrai pas",
    "de": "das ist schrecklich",
    "it": "pessimo servizio, non tornerò mai più",
    "nl": "wat een mooie dag vandaag",
    "tr": "bugün hava çok güzel",
    "id": "pelayanannya buruk sekali, saya tidak akan kembali",
    "pl": "to był naprawdę dobry dzień",
    "vi": "hôm nay tôi rất vui",
    "ru": "плохо",
    "ar": "خدمة سيئة",
    "hi": "यह बहुत अच्छा है",
    "ja": "iPhoneを買った",
    "zh": "这个服务太差了",
    "ko": "정말 좋아요",
    "und": "บริการแย่มาก",
}
ENGLISH = [
    "👍",
    "ok",
    "null",
    "omg sooo cuuute",
    "gr8 m8 thx",
    "lovely café",
    "Beyoncé",
    "whatever ¯\\_(ツ)_/¯",
]
ENGLISH += ["( ͡° ͜ʖ ͡°)", "#WorstServiceEver", "Upgrades: $AMT $BHP $CHH $ENI $EQNR $ETR $EXR", "I love 東京"]
BORROWING = ["love Rio de Janeiro", "congrats Joao Pereira da Silva", "delicious nasi goreng ayam"]
BORROWING += [
    "pão de queijo is amazing",
    "Great show tonight ありがとうございました",
    "so proud #방탄소년단 #정국",
]
BORROWING += ["Beautiful photo! #fotografía #naturaleza #paisaje #montaña", "I love you so much 사랑해"]
NOT_BORROWING = ["Viendo The Walking Dead con mis amigos", "Buenos Días", "ich liebe dieses update so sehr"]
NOT_BORROWING += ["que bonito #love #happy #summer", "sorry pero no puedo ir a la fiesta", "#사랑해"]


def model_indices(texts, languages=("en",), tag=None):
    return choose_models([tag] * len(texts), scan(pack(texts)), languages).tolist()


@pytest.mark.parametrize(("language", "text"), FOREIGN.items())
def test_another_language_is_named_and_skipped(language, text):
    assert commonest_language([text]) == language
    assert model_indices([text]) == [-1]
    assert model_indices([text], ("en", language)) == [1]


@pytest.mark.parametrize("text", ENGLISH)
def test_short_or_odd_english_is_read(text):
    assert model_indices([text]) == [0]
    assert model_indices([text], ("es", "en")) == [1]


def test_a_blank_text_has_no_reader():
    assert model_indices(["", " \n"]) == model_indices(["", " \n"], ("es", "en"), tag="en") == [-1, -1]


def test_names_dishes_hashtags_and_a_borrowed_phrase_are_looked_past():
    assert model_indices(BORROWING) == model_indices(BORROWING, tag="en") == [0] * len(BORROWING)
    assert model_indices(NOT_BORROWING) == [-1] * len(NOT_BORROWING)
    assert model_indices(BORROWING[:1], ("en", "pt"), tag="pt") == [1]


@pytest.mark.parametrize("tag", ["en", "EN", "en-GB", "en_US", "und", "qme", "zxx", "", "English"])
def test_tags_that_mean_english_or_nothing(tag):
    assert model_indices(["what a lovely day"], tag=tag) == [0]


@pytest.mark.parametrize("tag", ["und", "qme", "qht"])
def test_a_tag_that_says_nothing_leaves_it_to_the_text(tag):
    assert model_indices([FOREIGN["fr"]], tag=tag) == [-1]


def test_a_tag_is_believed_unless_the_words_plainly_deny_it():
    assert model_indices(["ok"], tag="es") == [-1]
    assert model_indices(["ok"], ("en", "es"), tag="es-MX") == [1]
    assert model_indices(["te amo"], tag="en") == [0]
    assert model_indices(["今日は本当に楽しかったです、また行きたいな"], tag="en") == [-1]


def test_words_overrule_a_wrong_tag_in_both_directions():
    english = "The people you are trying to punish may never have voted for that government"
    for tag in ("tr", "de", "ja", "gl"):
        assert model_indices([english, "ok"], tag=tag) == [0, -1]
    assert model_indices([english, "ok"], ("en", "de"), tag="de") == [0, 1]
    assert model_indices([FOREIGN["pt"]], ("en", "es", "pt"), tag="en") == [2]
    assert model_indices([FOREIGN["pt"]], ("en", "es", "pt"), tag="gl") == [-1]


def test_old_codes_and_languages_that_only_a_tag_can_name():
    assert model_indices(["ok"], ("en", "id"), tag="in") == [1]
    assert model_indices(["huduma hii ni mbaya sana sitarudi tena"], ("en", "sw"), tag="sw") == [1]
    assert model_indices([FOREIGN["und"]], ("en", "th")) == [1]


def test_skip_rates_on_untagged_corpora(data):
    english = read_examples(sorted((data / "semeval").glob("*.tsv"))).texts
    spanish = read_examples(sorted((data / "tass").glob("*.tsv"))).texts
    assert model_indices(english).count(-1) <= 0.005 * len(english)
    assert model_indices(spanish).count(-1) >= 0.97 * len(spanish)
    assert (commonest_language(english), commonest_language(spanish)) == ("en", "es")


def test_each_language_goes_to_its_own_model():
    texts = [f"{word} {n}" for n in range(12) for word in ("muy malo", "es lunes", "muy bueno")]
    spanish = train(
        texts, ["negative", "neutral", "positive"] * 12, TrainOptions(recipe="skipgram", language="es")
    )
    english = load_model()
    tweets = [
        Tweet("1", "the food was very good"),
        Tweet("2", "el servicio es muy malo"),
        Tweet("3", FOREIGN["ru"]),
    ]
    batch = label_tweets({"en": english, "es": spanish}, tweets)
    rows = [json.loads(line) for line in json_lines(batch)[0].tobytes().splitlines()]
    assert [row["model"] for row in rows] == [english.version, spanish.version, None]
    assert [row["label"] for row in rows] == [*english.predict([tweets[0].text]), "negative", None]
    assert [row.get("skipped") for row in rows] == [None, None, "language"]
