"""Plain words for emoji, which a teacher trained on SemEval reads poorly."""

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
_WORDS_FOR = {ord(symbol): f" {meaning} " for meaning, symbols in _MEANINGS.items() for symbol in symbols}
EXPRESSIVE_EMOJI = "".join(_MEANINGS.values())


def spelled_out(text: str) -> str:
    """Reads "today 💓" as "today love it!"."""
    return text if text.isascii() else text.translate(_WORDS_FOR)
