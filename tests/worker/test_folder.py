import random

import pytest
from rocksdict import Options, Rdict

from skipstream.streams.worker.folder import check_tables, claim_folder


def test_workers_that_share_a_data_dir_get_a_folder_each(tmp_path):
    with claim_folder(tmp_path, "tweets") as first, claim_folder(tmp_path, "tweets") as second:
        assert first != second
    with claim_folder(tmp_path, "tweets") as again:
        assert again == first


def flip_a_bit(table):
    (file,) = table.glob("*.sst")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "origin", "kept"),
    [
        (lambda table: None, "these topics", True),
        (lambda table: None, "other topics", False),
        (flip_a_bit, "these topics", False),
        (lambda table: next(table.glob("*.sst")).unlink(), "these topics", False),
        (lambda table: (table / "CURRENT").unlink(), "these topics", False),
        (lambda table: next(table.glob("MANIFEST*")).write_bytes(b"junk"), "these topics", False),
    ],
)
def test_only_sound_tables_of_the_same_topics_are_kept(tmp_path, harm, origin, kept):
    check_tables(tmp_path, "these topics")
    table, rng = tmp_path / "tables" / "models-0.db", random.Random(0)
    with Rdict(str(table), Options(raw_mode=True)) as database:
        for _ in range(100):
            database[rng.randbytes(8)] = rng.randbytes(5000)
    harm(table)
    check_tables(tmp_path, origin)
    assert table.exists() == kept
