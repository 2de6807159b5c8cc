"""Small files that stand for a great deal, and large ones that must be read a little at a time."""

import json

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, formats, json_values, read_batches, source
from tests.tweets.test_files import read, texts


def copies(text, count):
    return pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * count, pyarrow.int32()), [text])


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_tiny_parquet_file_of_long_copies_is_read_in_small_batches_and_then_refused(is_nested, tmp_path):
    column = copies("so good " * 5_000, 100_000)
    column = pyarrow.StructArray.from_arrays([column], ["text"]) if is_nested else column
    path = tmp_path / "a.parquet"
    parquet.write_table(pyarrow.table({"post": column}), path, compression="zstd", store_schema=False)
    assert path.stat().st_size < 1_000
    with pytest.raises(SkipstreamError, match="unpacks to more than the limit"):
        for rows in read_batches([path], FileOptions(report=len)):
            assert rows.posts.nbytes < 2 << 20


@pytest.mark.parametrize("kind", [pyarrow.binary(), pyarrow.large_binary(), pyarrow.large_string()])
@pytest.mark.parametrize("others", [{}, {"tags": [["a"], []]}])
def test_parquet_texts_of_any_type(kind, others, tmp_path):
    columns = {"text": pyarrow.array(["café".encode(), b""], kind)}
    parquet.write_table(pyarrow.table(columns | others), tmp_path / "a.parquet")
    assert texts(tmp_path / "a.parquet") == ["café", ""]


def test_a_workbook_that_would_fill_memory_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD3000"] = "text", "a stray cell"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SkipstreamError, match="more than the limit of 512 MiB"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_larger_than_a_message_is_read_by_its_items(indent, save, monkeypatch):
    for module in json_values, formats:
        monkeypatch.setattr(module, "MAX_PAYLOAD_BYTES", 2_000)
    monkeypatch.setattr(source, "CHUNK_BYTES", 500)
    said = [f'this is post {n}, "id": {{[' for n in range(200)]
    posts = [{"id": n, "media": [{"id": 1}, {"id": 2}], "content": text} for n, text in enumerate(said)]
    document = {"guild": {"name": "Kettles"}, "messages": [], "log": {"days": [1], "messages": posts}, "n": 1}
    assert texts(save("a.json", json.dumps(document, indent=indent)), strict=True) == said
    assert texts(save("a.json", json.dumps(document)), text_column="log.messages[].content") == said
    with pytest.raises(SkipstreamError, match="over the limit"):
        read(save("a.json", json.dumps(dict(enumerate(said)), indent=indent)))


def test_one_odd_item_does_not_cost_an_array_its_other_posts(save):
    items = ['{"text": "a"}', '{"text": "half \\ud83d"}', '{"text": NaN}', '{"text": "b"}']
    tweets, messages = read(save("a.json", "[\n" + ",\n".join(items) + "\n]"))
    assert [tweet.text for tweet in tweets] == ["a", "half \ufffd", "b"] and "rejected line 4" in messages
    with pytest.raises(SkipstreamError, match="line 2: JSON is malformed"):
        read(save("a.json", '[{"text": "a"},\n{"text" "b"},\n{"text": "and the rest of them"}]'))
