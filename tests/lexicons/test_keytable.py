import numpy as np
import pytest

from skipstream.lexicons.errors import LexiconError
from skipstream.lexicons.native.keytable import build_table, by_frequency, find_all


@pytest.mark.parametrize("size", [0, 1, 12, 13, 1000, 104_857])
@pytest.mark.parametrize("shift", [None, 0, 21, 42])
def test_finds_its_keys_and_no_others(size, shift):
    if shift is None:
        keys = np.random.default_rng(size).integers(2**64, size=2 * size + 9, dtype=np.uint64)
    else:
        keys = np.arange(2 * size + 9, dtype=np.uint64) << np.uint64(shift)
    ids = find_all(build_table(keys[:size]), keys)
    assert ids.tolist() == [*range(1, size + 1)] + [0] * (size + 9)


def test_a_repeated_key_is_refused():
    with pytest.raises(LexiconError, match="not distinct"):
        build_table(np.array([5, 6, 5], np.uint64))


def test_by_frequency():
    assert by_frequency(np.array([1, 2, 2, 3, 3, 3]), min_count=2).tolist() == [3, 2]
