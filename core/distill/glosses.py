"""Plain words for two things that a teacher trained on SemEval reads poorly: emoji, and denied complaints."""

import re
from functools import cache

from ...lexicons.stem.opinions import read_valences

# Model-written. A name tells what an emoji shows, such as a beating heart, and these what it is used to say.
_MEANINGS = {
    "love it!": "❤♥♡❣💕💖💗💓💞💘💝💟💙💜💚💛🧡🤍🤎🩷🩵🫶😍🥰😻",
    "love you!": "😘😚😙😗💋💏💑🤗🫂💌😽",
    "so happy!": "😀😃😄😁😊☺😺😸😇🥹😌😋",
    ":)": "🙂☻✌🌞🌈✨🌟😎",
    ";)": "😉😜😝😛🤪😏🤭",
    "haha": "😂🤣😆😹",
    "great!": "👍👌👏🙌💪💯🤩🤘🤟🤙🏆🥇",
    "on fire!": "🔥",
    "hooray!": "🎉🎊🥳🍾🥂🎈💃🕺",
    "so sad": "😢😭😞😔😟😥😓☹🙁😿💔😪🥀",
    "so angry!": "😡😠🤬😤👿😾🖕💢",
    "ugh": "🙄😒😑🤦😩😫😣😖😕🫤",
    "awful!": "👎🤮🤢💩",
    "scary!": "😱😨😰😧😦",
    "yikes": "😬🥴😵",
}
_GLOSSES = {ord(symbol): f" {meaning} " for meaning, symbols in _MEANINGS.items() for symbol in symbols}
EXPRESSIVE_EMOJI = "".join(_MEANINGS.values())

_DENIAL = re.compile(
    r"\b(?:no|not|never|without|zero|nothing|hardly|(?:is|was|are|were|do|does|did|ca|could)n['’]?t)"
    r" (?:(?:a|any|had any|more|so|too|very|that|at all) )?([a-z]+)\b(?!['’])(?: at all| whatsoever)?",
    re.IGNORECASE,
)
_CLEARLY_NEGATIVE = -1.2  # on VADER's scale of -4 to 4
_MORE_COMPLAINTS = ("issue", "issues", "late", "delays", "bugs", "crashes", "slow", "hassle", "expensive")
_INTENSIFIERS = ("fuck", "shit", "damn", "bitch", "ass", "hell", "dick", "bloody")  # "not damn funny"


@cache
def _complaints() -> frozenset[str]:
    negative = [word for word, valence in read_valences().items() if valence <= _CLEARLY_NEGATIVE]
    return frozenset(word for word in (*negative, *_MORE_COMPLAINTS) if not word.startswith(_INTENSIFIERS))


def spelled_out(text: str) -> str:
    """Reads "no problems today 💓" as "fine today love it!"."""
    text = text if text.isascii() else text.translate(_GLOSSES)
    return _DENIAL.sub(lambda denial: "fine" if denial[1].lower() in _complaints() else denial[0], text)
