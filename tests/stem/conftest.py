import pytest

from skipstream.core.stem.knowledge import gather_knowledge
from skipstream.core.stem.vocabulary import Terms, Vocabulary
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan


@pytest.fixture(scope="package")
def knowledge():
    """What training gathers from a tiny corpus, with nothing discarded by CPD."""
    arrays = gather_knowledge(scan(pack(["a tommorrow of zebus"])))
    return {**arrays, "unbiased": 0 * arrays["roles"]}


@pytest.fixture(scope="package")
def vocabulary(knowledge):
    """With `spell`, which gives the word that has an id."""
    vocabulary = Vocabulary(knowledge)
    vocabulary.spell = Terms().terms(knowledge, []).__getitem__
    return vocabulary
