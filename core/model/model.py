"""A trained model, as programs use it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.toward import Reading
from ..errors import ModelError, SkipstreamError, lexicon_errors_as
from ..labels import LABELS, NEGATIVE, NEUTRAL, POSITIVE
from ..language import choose_by_words
from ..language.table import margins_by_id
from ..recipes.base import Arrays
from ..recipes.decisions import softmax, winners
from ..recipes.known import recipe_class
from ..recipes.sampling import confidence
from ..search.query import Query
from ..search.topics import mentions_of, term_queries
from ..text.batch import TextBatch, pack
from ..text.mentions import masked
from ..text.scanner import scan
from ..text.tokens import LookUp, Tokens, fingerprints
from . import modelfile
from .corrections import Corrector
from .explanation import MAX_EXPLAINED_TOKENS, Contribution, Explanation, word_pushes
from .glossing import Glosser, with_glosses
from .inputs import as_list, is_missing, require_texts

BUNDLED_MODEL = Path(__file__).parents[1] / "data" / "default.model"
# A chunk is large enough to hide Python's overhead, and the wait for each step's tables to reach the cache.
_CHUNK_CHARACTERS, _CHUNK_TEXTS = 1_400_000, 12_288
_NAMES = np.array(LABELS)
_FEW = 0.15  # up to this share of a batch, texts to gloss are picked out and scored again
_NEVER = -1e30  # a logit
_LEARNT_TONE = "classifier_weights", "classifier_bias", "trained_on"
_AS_THEY_ARE = np.ones(len(LABELS), np.float32)  # inverse temperatures


class Model:
    """Labels texts. It never changes, and threads can share it."""

    def __init__(self, file: bytes) -> None:
        """Check the bytes of a model file, and build the image to score from."""
        self._file: bytes | None = bytes(file)
        self._build(modelfile.version_of(self._file), *modelfile.decode(self._file))

    @classmethod
    def from_parts(cls, version: str, header: modelfile.Header, arrays: Arrays) -> "Model":
        """A model that was not kept as a file, under the version of the file that it came from."""
        model = cls.__new__(cls)
        model._file = None
        model._build(version, header, arrays)
        return model

    @lexicon_errors_as(ModelError)
    def _build(self, version: str, header: modelfile.Header, arrays: Arrays) -> None:
        self.version, self.header, self.arrays = version, header, arrays
        self.options, self.card = header.options, header.card
        self.recipe, self.language = self.options.recipe, self.options.language or "und"
        self.corrections = {
            term: header.corrections[term] for term in header.correction_order or header.corrections
        }
        self._columns = slice(None, None, 2 if header.two_labels else 1)
        self.classes_ = _NAMES[self._columns]
        self._trained_on = checked(arrays, "trained_on", np.uint32, None)
        self._inverse_temperatures = checked(arrays, "inverse_temperatures", np.float32, len(LABELS))
        if self._inverse_temperatures.min() <= 0:
            raise ModelError("the model's inverse temperatures are not positive")
        self._scorer = recipe_class(self.recipe)(arrays, self.options)
        self.lexicon_size, self._topic_reader = self._scorer.lexicon_size, self._scorer.topic_reader
        self.reads_topics = self._topic_reader is not None
        self._glosser = Glosser(self.language, header, arrays)
        self.languages = self._glosser.languages  # its own first
        self._corrector = None
        if header.corrections:
            is_checked = bool(header.correction_order)
            try:
                self._corrector = Corrector(
                    self.corrections, header.stand_ins, self._uncorrected, len(self.languages), is_checked
                )
            except SkipstreamError as error:
                raise ModelError(str(error)) from error

    @cached_property
    def lineage(self) -> str:
        """The same for models that differ only in their corrections and their cards."""
        return self._digest(*_LEARNT_TONE, "toward_outputs", "taught_layer")

    @cached_property
    def tone_lineage(self) -> str:
        """As `lineage`, whatever they know of topics."""
        return self._digest(*_LEARNT_TONE)

    def to_bytes(self) -> bytes:
        return self._file or modelfile.encode(self.header, self.arrays)

    def save(self, path: str | Path) -> None:
        """Write the model whole or not at all: a failure leaves what was at `path`."""
        draft = Path(f"{path}.{os.getpid()}.part")
        try:
            draft.write_bytes(self.to_bytes())
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise SkipstreamError(f"cannot write {path}: {error.strerror}") from error

    def predict(self, texts: Iterable[str], *, threads: int = 1) -> np.ndarray:
        """The label of each text."""
        scores = self.probabilities if self._corrector else self._logits

        def labels(tokens: Tokens) -> np.ndarray:
            tokens = self.looked_up(tokens) if len(self.languages) > 1 else tokens
            return winners(scores(tokens, self.read_in(tokens)))

        return _NAMES.take(self._in_chunks(labels, texts, threads))

    def predict_proba(self, texts: Iterable[str], *, threads: int = 1) -> np.ndarray:
        """Each text's probability of each label, in the order of `classes_`."""
        return self._in_chunks(self.probabilities, texts, threads)[:, self._columns]

    def label(self, texts: Iterable[str | None], *, threads: int = 1) -> dict[str, list[Any]]:
        """The columns `label`, `confidence` and `score`, with None for a missing, blank or foreign text.

        >>> load_model().label(["love it", None, "no me gusta nada", "dit is niet goed"])["label"]
        ['positive', None, 'negative', None]
        """

        def own_language(tokens: Tokens) -> np.ndarray:
            languages = self._identify(tokens := self.looked_up(tokens))
            probabilities = self.probabilities(tokens, languages)
            probabilities[languages < 0] = np.nan
            return probabilities

        listed = as_list(texts)
        if set(map(type, listed)) != {str}:
            listed = ["" if is_missing(text) else text for text in listed]
        probabilities = self._in_chunks(own_language, listed, threads)
        columns = {
            "label": _NAMES.astype(object).take(winners(probabilities)).tolist(),
            "confidence": confidence(probabilities).tolist(),
            "score": (probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]).tolist(),
        }
        for row in np.flatnonzero(np.isnan(probabilities[:, 0])).tolist():
            for column in columns.values():
                column[row] = None
        return columns

    def identify(self, texts: Iterable[str]) -> list[str | None]:
        """Which of `languages` each text is in, or None.

        >>> load_model().identify(["ich liebe es", "wat een mooie dag"])
        ['de', None]
        """
        return np.array([*self.languages, None]).take(self._in_chunks(self._identify, texts, 1)).tolist()

    def looked_up(self, tokens: Tokens) -> Tokens:
        """The tokens with their ids, so that the language check and the lexicons need not each find them."""
        if not self._scorer.word_table or self.language != "en":
            return tokens
        table, _ = self._scorer.word_table
        return tokens._replace(look_up=LookUp(table, tokens.ids_in(table), self._margins))

    @cached_property
    def _margins(self) -> np.ndarray:
        assert self._scorer.word_table
        return margins_by_id(*self._scorer.word_table)

    def read_in(self, tokens: Tokens) -> np.ndarray:
        """The index in `languages` that each text is scored under. It is 0 for a text in none of them."""
        if len(self.languages) == 1:
            return np.zeros(tokens.text_count, np.int8)
        return np.maximum(self._identify(tokens), 0)

    def glossed(self, tokens: Tokens) -> Tokens:
        """The tokens as the lexicon meets them."""
        return self._glosser.apply(tokens, self.read_in(tokens))

    def probabilities(self, tokens: Tokens, languages: np.ndarray | None = None) -> np.ndarray:
        """The probabilities of scanned texts. There are three columns, even if the model has two labels.

        `languages` stands in for `read_in`. At -1, a text is not glossed.
        """
        if languages is None:
            tokens = self.looked_up(tokens) if len(self.languages) > 1 else tokens
            languages = self.read_in(tokens)
        probabilities = self._uncorrected(tokens, languages)
        if self._corrector:
            self._corrector.apply(tokens.batch, languages, probabilities)
        return probabilities

    def toward(self, texts: Iterable[str], topics: Iterable[str]) -> np.ndarray:
        """The label of each text toward its topic, a word or phrase of it. If that is not there, the tone."""
        return _NAMES.take(winners(self._toward_terms(texts, topics)))

    def toward_proba(self, texts: Iterable[str], topics: Iterable[str]) -> np.ndarray:
        """Each text's probability of each label toward its topic, in the order of `classes_`."""
        return self._toward_terms(texts, topics)[:, self._columns]

    def toward_queries(self, texts: list[str], topics: list[Query]) -> np.ndarray:
        """As `probabilities`, toward each text's own topic."""
        tokens = scan(pack(texts))
        languages = self.read_in(tokens)
        probabilities = self.probabilities(tokens, languages)
        if self.reads_topics:
            mentions = mentions_of(topics, tokens.batch)
            named = np.flatnonzero(mentions.are_named)
            probabilities[named] = self.toward_masked(
                masked(tokens.batch, mentions.take(named)), languages[named]
            )
        return probabilities

    def toward_masked(self, texts: TextBatch, languages: np.ndarray | None = None) -> np.ndarray:
        """As `probabilities`, toward the placeholder in each of these `masked` texts."""
        tokens = self.looked_up(scan(texts))
        languages = self.read_in(tokens) if languages is None else languages
        tones = self._uncorrected(tokens, languages)
        corrected = self._corrector.apply(texts, languages, tones) if self._corrector else {}
        if not self._topic_reader:
            return tones
        logits = self._topic_reader.read(self._glosser.apply(tokens, languages), tones).logits
        if rows := list(corrected):
            rewritten = self._glosser.apply(scan(pack(list(corrected.values()))), languages[rows])
            logits[rows] = self._topic_reader.read(rewritten, tones[rows], is_corrected=True).logits
        return softmax(self._among_own_labels(logits), _AS_THEY_ARE)

    def read_masked(self, tokens: Tokens) -> Reading:
        """What the network makes of `masked` texts, without corrections. Only if it `reads_topics`."""
        assert self._topic_reader
        return self._topic_reader.read(self.glossed(tokens), self._uncorrected(tokens, self.read_in(tokens)))

    def explain(self, text: str) -> Explanation:
        """A text's label, and how far each of its words pushed it toward that label.

        >>> load_model().explain("what a wonderful day").contributions[0].term
        'wonderful'
        """
        tokens = scan(pack([text]))
        if len(tokens.keys) > MAX_EXPLAINED_TOKENS:
            raise SkipstreamError(f"cannot explain a text of more than {MAX_EXPLAINED_TOKENS:,} tokens")
        probabilities = dict(zip(self.classes_.tolist(), self.predict_proba([text])[0].tolist(), strict=True))
        (pushes,) = word_pushes(
            lambda batch, languages: self.probabilities(scan(batch), languages), [text], self.read_in(tokens)
        )
        contributions = [Contribution(word, push) for word, push in pushes if push]
        return Explanation(self.predict([text]).item(), probabilities, contributions)

    def lookup(self, term: str) -> dict[str, float]:
        """The lexicon's scores for a word or skipgram; empty if it has none."""
        return self._scorer.lookup(self._glosser.apply(scan(pack([term])), np.zeros(1, np.int8)))

    def was_trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether each text, once normalised, was among the training texts."""
        return np.isin(self._in_chunks(fingerprints, texts, 1), self._trained_on)

    def with_corrections(self, corrections: Mapping[str, str]) -> "Model":
        """A new version with these corrections (term to label, oldest first) in place of the present ones."""
        if corrections == self.corrections:
            return self
        return self._with(corrections=dict(corrections), correction_order=tuple(corrections))

    def with_languages(self, languages: Iterable[str]) -> "Model":
        """A new version that reads only these. They are English and any with glosses, or one of those alone.

        >>> load_model().with_languages(["en"]).label(["no me gusta nada"])["label"]
        [None]
        """
        wanted = set(as_list(languages))
        if wanted == set(self.languages):
            return self
        if (self.recipe, self.language) != ("default", "en"):
            raise SkipstreamError("only an English model of recipe default can read other languages")
        if "en" not in wanted and len(wanted) != 1:
            raise SkipstreamError("a model reads English and others, or one language alone")
        options = self.options
        if "en" not in wanted:
            options = msgspec.structs.replace(options, language=min(wanted), from_scratch=False)
        header = msgspec.structs.replace(self.header, options=options)
        return Model(modelfile.encode(*with_glosses(header, self.arrays, wanted - {"en"})))

    def with_scores(self, scores: Mapping[str, float]) -> "Model":
        """A new version whose card has these scores."""
        scores = {name: float(value) for name, value in scores.items()}
        return self._with(card=msgspec.structs.replace(self.card, scores=scores))

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Model, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Model {self.version}: recipe {self.recipe}, language {self.language}>"

    def _digest(self, *names: str) -> str:
        learnt = (self.arrays[name].tobytes() for name in names if name in self.arrays)
        return hashlib.sha256(b"".join(learnt)).hexdigest()[:12]

    def _with(self, **changes: Any) -> "Model":
        header = msgspec.structs.replace(self.header, **changes)
        return self if header == self.header else Model(modelfile.encode(header, self.arrays))

    def _toward_terms(self, texts: Iterable[str], topics: Iterable[str]) -> np.ndarray:
        listed, terms = as_list(texts), ["" if is_missing(topic) else topic for topic in as_list(topics)]
        if len(listed) != len(terms):
            raise SkipstreamError(
                f"there are {len(listed):,} texts and {len(terms):,} topics: give one for each"
            )
        require_texts(listed)
        require_texts(terms)
        queries, size = term_queries(terms), _chunk_size(listed)
        chunks = (slice(start, start + size) for start in range(0, max(len(listed), 1), size))
        return np.concatenate([self.toward_queries(listed[chunk], queries[chunk]) for chunk in chunks])

    def _identify(self, tokens: Tokens) -> np.ndarray:
        return choose_by_words(tokens, self.languages)

    def _logits(self, tokens: Tokens, languages: np.ndarray) -> np.ndarray:
        def glossed_logits(tokens: Tokens, languages: np.ndarray) -> np.ndarray:
            return self._glosser.calibrated(
                self._scorer.logits(self._glosser.apply(tokens, languages)), languages
            )

        rows = self._glosser.rows(languages)
        if len(rows) > _FEW * len(languages):
            return self._among_own_labels(glossed_logits(tokens, languages))
        logits = self._scorer.logits(tokens)
        if len(rows):
            logits[rows] = glossed_logits(tokens.take(rows), languages[rows])
        return self._among_own_labels(logits)

    def _among_own_labels(self, logits: np.ndarray) -> np.ndarray:
        if self.header.two_labels:
            logits[:, NEUTRAL] = _NEVER
        return logits

    def _uncorrected(self, tokens: Tokens, languages: np.ndarray) -> np.ndarray:
        return softmax(self._logits(tokens, languages), self._inverse_temperatures)

    @staticmethod
    def _in_chunks(score: Callable[[Tokens], np.ndarray], texts: Iterable[Any], threads: int) -> np.ndarray:
        listed = as_list(texts)
        size = _chunk_size(listed) if len(listed) > 1 else 1

        def score_from(start: int) -> np.ndarray:
            try:
                batch = pack(listed[start : start + size])
            except (TypeError, OverflowError):
                require_texts(listed)
                raise
            return score(scan(batch))

        if len(listed) <= size:
            return score_from(0)
        starts = range(0, len(listed), size)
        if threads == 1:
            return np.concatenate([score_from(start) for start in starts])
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(score_from, starts)))


def _chunk_size(texts: list[Any]) -> int:
    sample = [len(text) for text in texts[:: len(texts) // 32 + 1] if isinstance(text, str)]
    return min(_CHUNK_CHARACTERS * len(sample) // (sum(sample) + 1) + 1, _CHUNK_TEXTS)


def bundled_version() -> str:
    with BUNDLED_MODEL.open("rb") as file:
        return modelfile.version_of(file.read(1024))


def load_model(path: str | Path | None = None) -> Model:
    """The model in a file, or the bundled one, which is also named `bundled`."""
    path = Path(path or BUNDLED_MODEL)
    if str(path) == "bundled" and not path.is_file():
        path = BUNDLED_MODEL
    if path.stat().st_size > modelfile.MAX_MODEL_BYTES:
        raise ModelError(f"{path}: not a skipstream model: it is larger than 2 GiB")
    try:
        return Model(path.read_bytes())
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


@cache
def bundled_model() -> Model:
    return load_model()
