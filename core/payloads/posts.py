"""Takes one message apart into its posts, by its format or by the user's paths."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ..tweet import MAX_TEXT_LENGTH, Deletion, Tweet
from .base import MAX_POSTS, NO_TEXT, Content, NotATweet, checked_tweet, page
from .bluesky import sole_language
from .fields import ATTRIBUTES, Fields
from .formats import Recogniser
from .kept import kept_from_post
from .markup import text_of_html
from .mastodon import PRIVATE
from .paths import Node, decode_members, elements, is_array, is_object, is_scalar
from .records import as_field, decode_author, decode_scalar, decode_text, likely_text_path, with_usual_fields

# Retweets repeat their original's text, and posts what is kept of their page, so a small message could swell.
_MAX_REPEATED = 4_000_000
_MAX_REREAD_BYTES = 1 << 28  # each level of nesting parses what is inside it again
_LEAST_REREAD_BYTES = 1 << 10  # what the smallest value costs


FORMATTED_KEYS = ("text", "full_text", "content", "rawContent")
Single = Tweet | Deletion | str | NotATweet


class Post(NamedTuple):
    content: Single
    kept: msgspec.Raw | None = None


def posts_of(value: bytes, recogniser: Recogniser, fields: Fields) -> list[Post]:
    """All that a message holds."""
    root, posts, room = Node(value), [], 2 * len(value) + _MAX_REPEATED
    found = _by_path(root, recogniser, fields) if fields.text_column else _by_format(root, recogniser)
    for node, each in found:
        post = _completed(node, each, fields) if isinstance(each, Tweet) else Post(each)
        posts.append(post)
        if isinstance(post.content, Tweet):
            room -= len(post.content.text) + len(post.kept or b"")
        elif isinstance(post.content, NotATweet) and post.content.args[0] == "too_large":
            room -= MAX_TEXT_LENGTH
        if room < 0:
            raise NotATweet("too_large", f"its posts repeat over {_MAX_REPEATED:,} characters")
        if len(posts) > MAX_POSTS:
            raise NotATweet("too_large", f"it has more posts than the limit of {MAX_POSTS:,}")
    if posts and all(_lacks_text(post.content, fields) for post in posts):
        return [Post(_no_text(value, fields))]
    return posts or [Post("empty_page")]


def _by_format(root: Node, recogniser: Recogniser) -> Iterator[tuple[Node, Single]]:
    reread = 0

    def read(node: Node, content: Content | None) -> Iterator[tuple[Node, Single]]:
        nonlocal reread
        if content is None:
            if (reread := reread + max(len(node.raw), _LEAST_REREAD_BYTES)) > _MAX_REREAD_BYTES:
                raise NotATweet("too_large", "its pages hold too many other pages")
            try:
                content = recogniser.read(node.raw)
            except (NotATweet, msgspec.ValidationError) as error:
                content = as_fault(error)
        if isinstance(content, Single):
            yield node, content
        else:
            for part in content:
                yield from read(Node(part.raw, part.path, node), part.content)

    return read(root, recogniser.read(root.raw))


def _by_path(root: Node, recogniser: Recogniser, fields: Fields) -> Iterator[tuple[Node, Single]]:
    path = (fields.text_column or "").removeprefix("[].")
    if not (is_object(root.raw) or is_array(root.raw)):
        decode_members(root.raw)  # raises what is wrong with it
    items = page("", elements(root.raw)) if is_array(root.raw) else None
    for top in [root] if items is None else (Node(item.raw, item.path, root) for item in items):
        for text in top.walk(path):
            if text is None or text.parent is None:
                yield top, _notice_in(top, recogniser) if "[]" not in path else "other"
                continue
            # The post is the nearest item of an array, or else the whole message.
            holders = [node for node in text.parent.outwards() if node.members]
            post = next(node for node in holders if node.path.endswith("[]") or not node.path)
            try:
                yield post, _tweet_at(text, holders[: holders.index(post) + 1], recogniser, fields)
            except (NotATweet, msgspec.ValidationError) as error:
                yield post, as_fault(error)


def _tweet_at(text: Node, holders: list[Node], recogniser: Recogniser, fields: Fields) -> Tweet | str:
    """The text of a post in a known format may be cut or escaped, so that format reads it."""
    key = text.path.rpartition(".")[2]
    if key in FORMATTED_KEYS and text.parent is holders[0]:
        content = recogniser.read_known(holders[0].raw, holders[0].members)
        if isinstance(content, Tweet):
            return content
        if content == PRIVATE:
            return PRIVATE
    words = decode_text(text.raw)
    if words and key == "textDisplay":  # YouTube's HTML
        words = text_of_html(words)
    # An item that is only a string has no id of its own, and must not take its page's.
    records = [node.members for node in holders] if text.parent is holders[0] else []
    return with_usual_fields(words, records, fields)


def _notice_in(message: Node, recogniser: Recogniser) -> Deletion | str:
    """A feed's deletions count, even where its posts are read by a path."""
    content = recogniser.read_known(message.raw, message.members)
    return content if isinstance(content, Deletion | str) else "other"


def _completed(node: Node, tweet: Tweet, fields: Fields) -> Post:
    """With the fields that the user named, and those to keep."""
    try:
        if named := {role: path for role, path in fields.columns.items() if role in ATTRIBUTES}:
            values = {
                ATTRIBUTES[role]: _named_value(node, role, path, fields) for role, path in named.items()
            }
            tweet = checked_tweet(**msgspec.structs.asdict(tweet) | values)
    except (NotATweet, msgspec.ValidationError) as error:
        return Post(as_fault(error))
    return Post(tweet, kept_from_post(node, fields) if fields.keeps else None)


def _named_value(node: Node, role: str, path: str, fields: Fields) -> Any:
    raw = node.find(path) or b"null"
    if role == "author":
        return decode_author(raw)
    if role == "lang" and is_array(raw):
        return sole_language(msgspec.json.decode(raw))
    if not is_scalar(raw):
        raise NotATweet("wrong_type", f"--{role}-column {path} holds more than one value")
    return as_field(role, decode_scalar(raw), date_order=fields.date_order)


def _lacks_text(content: object, fields: Fields) -> bool:
    if fields.text_column:
        return content == "other"
    return isinstance(content, NotATweet) and content.args == NO_TEXT


def _no_text(value: bytes, fields: Fields) -> NotATweet:
    cause = f"it has nothing at {fields.text_column}" if fields.text_column else "its text is missing"
    path = likely_text_path(value)
    advice = f"try --text-column '{path}'" if path else "name the key that holds it with --text-column"
    return NotATweet("no_text", f"{cause}: {advice}")


def as_fault(error: Exception) -> NotATweet:
    """Without the traceback, which would hold the whole batch."""
    is_ours = isinstance(error, NotATweet)
    return NotATweet(*error.args) if is_ours else NotATweet("wrong_type", str(error)[:200])
