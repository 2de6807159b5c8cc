"""Sets people's labels on random posts beside the model's, to estimate each topic's net sentiment."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ...lexicons.glosses import glossed_languages
from ..errors import SkipstreamError
from ..files import Examples, FileOptions, read_examples
from ..labels import LABELS
from ..model import Model
from .estimates import Checks, Estimate, Posts, estimate
from .figures import Figures, series
from .store import Store
from .tables import DRAWS, PLACE_BITS, SKIPPED

_PROFILED = 50_000  # posts
_MARGINS = "' \t\r\n"  # an export puts an apostrophe before a text that a spreadsheet would run

# What each topic's shares count. `label` is the one toward it, and `several` says that the post has others.
_COUNTED = f"""WITH chosen AS (
    SELECT *, count(*) OVER (PARTITION BY text_at) > 1 AS several FROM tweets WHERE label < {SKIPPED} AND {{}}
), counted AS (
    SELECT * REPLACE (toward AS label) FROM chosen WHERE topic != 'all' AND NOT flood
    UNION ALL SELECT * REPLACE ('all' AS topic, false AS several) FROM chosen WHERE first AND NOT flood_in_all
)"""
_CHECK = "topic, counted.label AS predicted, given.label AS given, place, lang, model, several"


class Checked(NamedTuple):
    rows: pa.Table  # the columns of `_CHECK`
    names_topics: bool  # and so covers the posts that have several
    note: str = ""  # on which labels were used


def read_labels(
    paths: Sequence[Path], checked: Path | None, reading: FileOptions
) -> tuple[Examples | None, FileOptions]:
    """Those of the file `checked`, or else of a column that `reading` names; and how to read `paths`."""
    if checked:
        # A file of the same kind is likely to be some rows of the other, and one that `label` wrote is not.
        is_alike = checked.suffix == paths[0].suffix and not checked.name.endswith(".labels.jsonl")
        own = FileOptions(label_column=reading.label_column, labels=reading.labels, report=reading.report)
        labels = read_examples([checked], reading if is_alike else own, partly_labelled=True)
        return labels, dataclasses.replace(reading, label_column=None, labels=None)
    if not reading.label_column:
        return None, reading
    if any(str(path) == "-" or path.is_fifo() for path in paths):
        raise SkipstreamError("--label-column needs files that can be read twice: save a pipe's posts first")
    quietly = dataclasses.replace(reading, report=lambda _: None)  # the second reading says it all
    return read_examples(paths, quietly, partly_labelled=True), reading


def from_review(store: Store) -> Checked:
    posts = _COUNTED.format("id_hash IN (SELECT id_hash FROM random_labels)")
    query = f"""{posts} SELECT DISTINCT ON (text_hash, topic) {_CHECK}
        FROM counted JOIN random_labels AS given USING (id_hash, text_bytes, topic)"""
    return Checked(store.table(query), True)


def from_file(store: Store, examples: Examples, models: Iterable[Model]) -> Checked:
    """A label that names no topic is for a post's only one."""
    topics = examples.topics or [""] * len(examples.texts)
    labels = map(LABELS.index, examples.labels)
    distinct = dict(zip(zip(examples.ids, examples.texts, topics, strict=True), labels, strict=True))
    _, texts, topics = map(list, zip(*distinct, strict=True))
    addresses = _addresses(store, pc.utf8_trim(pa.array(texts), _MARGINS))
    # The model is surer to be right on what it was taught than on the other posts.
    taught = np.any([model.was_trained_on(texts) for model in models], axis=0)
    given = """(SELECT unnest($at) AS text_at, unnest($named) AS named, unnest($labels) AS label,
        generate_subscripts($at, 1) AS number)"""
    rows = store.table(
        f"""{_COUNTED.format("text_at IN (SELECT unnest($at))")}
        SELECT {_CHECK}, number FROM counted JOIN {given} AS given USING (text_at)
        WHERE if(named = '', NOT several, lower(named) = lower(topic))""",
        at=np.where(taught, -1, addresses).tolist(),
        named=topics,
        labels=list(distinct.values()),
    )
    used, absent = len(rows["number"].unique()), int(np.sum(addresses < 0))
    seen = int(np.sum(taught & (addresses >= 0)))
    causes = {
        "on posts that are not here, or were skipped": absent,
        "on posts that the model was trained on": seen,
        "in a flood, or toward a topic that is not the post's": len(texts) - used - absent - seen,
    }
    unused = "".join(f" Not used: {count:,} {cause}." for cause, count in causes.items() if count)
    note = f"The estimates use {used:,} labels, and take their posts to be a random sample.{unused}"
    return Checked(rows, any(topics), note)


def with_estimates(
    store: Store, topics: list[Figures], start: int, end: int, checked: Checked, lang: str = ""
) -> list[Figures]:
    """The store's other topics lend their labels too, so a topic's estimate is the same in every view."""
    counts = {name: own[0].tolist() for name, own in series(store, [start, end], None, lang).items()}
    found = _estimates(
        store, counts | {topic.name: topic.counts for topic in topics}, start, end, checked, lang
    )
    return [replace(topic, estimate=found.get(topic.name)) for topic in topics]


def _estimates(
    store: Store, counts: dict[str, list[int]], start: int, end: int, checked: Checked, lang: str
) -> dict[str, Estimate]:
    low, high = (second * 1000 << PLACE_BITS for second in (start, end))
    sizes = {name: sum(own[:SKIPPED]) for name, own in counts.items()}
    drawn = f"draw <= {DRAWS * _PROFILED // max(_PROFILED, *sizes.values()) - 1}"
    rows = checked.rows.filter(pc.field("lang") == lang) if lang else checked.rows
    profiles = store.rows(
        f"""{_COUNTED.format(f"place >= {low} AND place < {high} AND {drawn} AND $lang IN (lang, '')")}
        SELECT topic, list(DISTINCT model),
            avg((several AND NOT $names_topics OR NOT coalesce(model IN $models, true))::INTEGER),
            avg(coalesce(lang IN $glossed, false)::INTEGER), avg(copies) / greatest(count(*) - 1, 1)
        FROM (SELECT *, count(original_hash) OVER (PARTITION BY topic, original_hash)
            - (original_hash IS NOT NULL)::INTEGER AS copies FROM counted)
        GROUP BY topic""",
        lang=lang,
        names_topics=checked.names_topics,
        models=["", *rows["model"].unique().drop_null().to_pylist()],
        glossed=glossed_languages(),
    )
    shares = {name: own for name, _, *own in profiles}
    # A label measures the error of the model that read its post, and of no other.
    models = pa.array({model for _, own, *_ in profiles for model in own}, pa.string())
    rows = rows.filter(pc.is_in(rows["model"], models))
    found: dict[str, Estimate] = {}
    for names in (["all"], [name for name in counts if name != "all"]):  # tone has an error of its own
        names = [name for name in names if sizes.get(name)]
        own = rows.filter(pc.is_in(rows["topic"], pa.array(names, pa.string())))
        topics = pc.index_in(own["topic"], pa.array(names, pa.string())).to_numpy()
        predicted, given, places = (own[name].to_numpy() for name in ("predicted", "given", "place"))
        posts = [
            Posts(sizes[name], (counts[name][2] - counts[name][0]) / sizes[name], *shares.get(name, ()))
            for name in names
        ]
        checks = Checks(topics, predicted - 1.0, given - 1.0, (places >= low) & (places < high))
        found |= dict(zip(names, estimate(posts, checks), strict=True))
    return found


def _addresses(store: Store, texts: pa.Array) -> np.ndarray:
    """Where a labelled post with each text is stored, or -1."""
    posts = store.table(f"SELECT text_at, text_bytes FROM tweets WHERE first AND label < {SKIPPED}")
    found: dict[str, int] = {}
    for piece in store.with_text(posts):
        own = pc.utf8_trim(piece["text"], _MARGINS)
        wanted = pc.is_in(own, texts)
        found |= zip(own.filter(wanted).to_pylist(), piece["text_at"].filter(wanted).to_pylist(), strict=True)
    return np.array([found.get(text, -1) for text in texts.to_pylist()])
