"""The ways in which files spell the three labels."""

import unicodedata

from ..errors import SkipstreamError
from ..labels import LABELS

_USUAL = {
    **{label: label for label in LABELS},
    **{label[:3]: label for label in LABELS},
    # The first SemEval release split neutral into these.
    "objective": "neutral",
    "objective-or-neutral": "neutral",
    **{f"{degree} {label}": label for degree in ("very", "extremely") for label in ("negative", "positive")},
}
FIVE_POINTS = {"-2": "negative", "-1": "negative", "0": "neutral", "1": "positive", "2": "positive"}
OFF_TOPIC = ("off topic", "unknown")  # SemEval's labels for a tweet that is not about its topic
SKIP = "skip"  # in a mapping, leaves a label's rows out


def is_label(cell: str) -> bool:
    return len(cell) < 40 and (spelling(cell) in _USUAL or spelling(cell) == "irrelevant")


def spelling(value: str) -> str:
    """One spelling for `Positive.` and `positive`, and for `4.0` and `4`."""
    value = unicodedata.normalize("NFKC", value).casefold().strip().rstrip(".").replace("\N{MINUS SIGN}", "-")
    whole, _, fraction = value.replace(",", ".").partition(".")
    return whole.removeprefix("+") if whole.lstrip("+-").isdecimal() and not fraction.strip("0") else value


def label_names(mapping: str | None) -> dict[str, str]:
    """The usual spellings, and those of a mapping such as `0=negative,4=positive`."""
    names = dict(_USUAL)
    for pair in mapping.split(",") if mapping else ():
        value, _, label = pair.rpartition("=")
        if not value.strip() or spelling(label) not in (*_USUAL, SKIP):
            raise SkipstreamError(f"--labels takes pairs such as 0=negative,1=positive,2=skip, not {pair!r}")
        names[spelling(value)] = _USUAL.get(spelling(label), SKIP)
    return names
