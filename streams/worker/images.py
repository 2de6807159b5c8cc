"""The in-memory images that score tweets. Each is built from its model's rows in the lexicon table."""

from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from ...core.errors import ModelError
from ...core.model import Model, bundled_version, load_model
from ...core.model.labelling import label_tweets
from ...core.model.rows import from_rows, model_key, to_rows
from ...core.tweet import Tweet
from ..logs import log
from ..models import layout
from ..models.registry import BUNDLED_LANGUAGE
from ..transport.fetch import Fetch
from ..transport.records import Spans, encode_batches, rows_with_header
from ..transport.tables import LocalTable
from ..transport.unpacking import Stretch
from .output import Output, Target


class Images:
    """Its methods take a while, so call them on another thread, one at a time."""

    def __init__(self, lexicon: LocalTable) -> None:
        self._lexicon = lexicon
        self._built: dict[bytes, Model] = {}

    def prepare(self) -> None:
        """Build what is likely to be wanted, while the worker is still joining its group."""
        for key in self._stored():
            self._read(key)
        if not self._built:
            self._bundled()

    def for_table(self, table: layout.Table, current: dict[str, Model]) -> tuple[dict[str, Model], set[str]]:
        """The model for each language, and what is wrong with any that should serve and cannot.

        In place of a bad version comes the last good one, so a worker that starts later agrees with the rest.
        """
        try:
            history = layout.version_history(table)
        except ModelError as error:
            if current or isinstance(error, layout.UnknownFormatError) or isinstance(table, layout.Mended):
                return current or {BUNDLED_LANGUAGE: self._bundled()}, {str(error)}
            return self.for_table(layout.Mended(table), current)[0], {str(error)}
        models = {language: model for language, model in current.items() if language in history}
        faults = set()
        for language, versions in history.items():
            for version in versions:
                try:
                    stored = partial(layout.read_model, table, version)
                    models[language] = self._image(model_key(language, version), stored)
                    break
                except ModelError as error:
                    faults.add(f"cannot load model {version}: {error}")
        return {BUNDLED_LANGUAGE: models.get(BUNDLED_LANGUAGE) or self._bundled()} | models, faults

    def keep_only(self, models: dict[str, Model]) -> None:
        self._built = {model_key(language, model.version): model for language, model in models.items()}
        for key in self._stored() - self._built.keys():
            self._lexicon.delete_starting_with(key)

    def _stored(self) -> set[bytes]:
        """The key of each model that has rows, even if a crash left only some."""
        keys, key = set(), b""
        while found := self._lexicon.first_from(key):
            keys.add(key := b"/".join(found.split(b"/")[:2]))
            key += b"\xff"
        return keys

    def _bundled(self) -> Model:
        return self._image(model_key(BUNDLED_LANGUAGE, bundled_version()), load_model)

    def _image(self, key: bytes, source: Callable[[], Model]) -> Model:
        if image := self._built.get(key) or self._read(key):
            return image
        model = source()
        self._lexicon.delete_starting_with(key)
        self._lexicon.write(to_rows(model))
        return self._build(key)

    def _read(self, key: bytes) -> Model | None:
        try:
            return self._build(key) if key in self._lexicon else None
        except ModelError as error:
            log.warning("%s; writing the rows of %s again", error, key.decode(errors="replace"))
            self._lexicon.delete_starting_with(key)
            return None

    def _build(self, key: bytes) -> Model:
        self._built[key] = model = warmed(from_rows(key, self._lexicon[key], self._lexicon.starting_with))
        return model


def warmed(model: Model) -> Model:
    """Compile or load the code that the model needs, which would otherwise hold up its first batch."""
    tweets = [Tweet("1", "Not a bad day :) #warm", model.language), Tweet("2", "¿Qué tal? 😀 @you")]
    tweets += [Tweet("3", ":)", language) for language in model.languages[1:2]]  # builds the glossary
    rows, target = np.arange(len(tweets)), Target("warm-up")
    values = Spans.of([msgspec.json.encode(tweet) for tweet in tweets])
    stored = next(encode_batches(None, values, rows)).to_bytes()
    batch = Fetch(target.name, stored, [Stretch(0, 0, 0, len(stored))], {}).take()
    records = Output(target, target).records(
        batch, rows, label_tweets(model, batch.values.plain_tweets()), None, None
    )
    rows_with_header(batch.headers, "warm-up")
    next(target.batches(*records[:5]))
    return model
