"""The spelling dictionary. Only training opens it: a model carries what it learnt here."""

from functools import cache, lru_cache
from typing import Any

from ..errors import LexiconError

LANGUAGE = "en_US"


@cache
def _dictionary() -> Any:
    try:
        import enchant
    except ImportError as error:
        raise LexiconError(
            "recipe stem needs the enchant library to train: "
            "run apt-get install libenchant-2-2 hunspell-en-us, or brew install enchant"
        ) from error
    try:
        return enchant.Dict(LANGUAGE)
    except enchant.errors.DictNotFoundError as error:
        raise LexiconError(
            f"recipe stem needs enchant's {LANGUAGE} dictionary to train: "
            "run apt-get install hunspell-en-us, or brew install aspell"
        ) from error


@lru_cache(2**17)
def is_word(word: str) -> bool:
    # In capitals a word is right whatever its usual case, so this finds "iphone" and "london" too.
    return _dictionary().check(word.upper())


@lru_cache(2**10)
def suggestions(word: str) -> list[str]:
    """Enchant's alternatives, the likeliest first. Each call takes many milliseconds."""
    return [suggestion.lower() for suggestion in _dictionary().suggest(word)]
