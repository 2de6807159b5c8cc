"""The closed lists of sections 2 and 3: slang, negations, intensifiers, diminishers and emoticons."""

from .tables import DATA, read_rows

_AUXILIARIES = "are could did do does had has have is might must need should was were would"
CONTRACTED_NEGATIONS = {f"{verb}n't": f"{verb} not" for verb in _AUXILIARIES.split()} | {
    "ain't": "is not",
    "can't": "can not",
    "cannot": "can not",
    "shan't": "shall not",
    "won't": "will not",
}
NEGATIONS = {"not", "no", "never", "neither", "nor", "none", "nobody", "nothing", "nowhere", "without"}
INTENSIFIERS = {
    *("absolutely", "completely", "deeply", "entirely", "especially", "extremely", "highly", "hugely"),
    *("incredibly", "particularly", "really", "remarkably", "seriously", "so", "super", "thoroughly"),
    *("too", "totally", "truly", "utterly", "very"),
}
DIMINISHERS = {"almost", "barely", "fairly", "hardly", "partly", "scarcely", "slightly", "somewhat"}


def read_replacements() -> dict[str, str]:
    """Table 2: the formal form of slang, abbreviations, and negations with or without their apostrophe."""
    bare = {short.replace("'", ""): formal for short, formal in CONTRACTED_NEGATIONS.items()}
    return dict(read_rows(DATA / "slang.tsv")) | CONTRACTED_NEGATIONS | bare


def read_emoticons() -> dict[str, str]:
    """Whether each emoticon or emoji is "positive" or "negative"."""
    return dict(read_rows(DATA / "emoticons.tsv"))
