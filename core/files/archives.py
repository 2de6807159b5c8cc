"""The archives that Twitter and Mastodon give their users: a zip of several files."""

import math
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import SkipstreamError
from ..payloads.times import seconds_of
from ..tweet import Tweet
from .rows import FileFault, Rows
from .source import Source

_POSTS = re.compile(r"(.*/)?((note-)?tweets?(-part\d+)?\.js|js/tweets/\d{4}_\d\d\.js|outbox\.json)")
_LONG_POSTS = re.compile(r"note-tweet(-part\d+)?\.js")
_CUT = re.compile(r"(?:@\w+ )*+(.{20,}?)(…( ?https://t\.co/\w+)*)", re.DOTALL)


def files_in(path: Path) -> list[Source]:
    """The files of posts in an archive, or else the path itself."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return [path]
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise SkipstreamError(f"{path}: it is damaged or cut off ({error})") from None
    members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX/" not in each.filename]
    chosen = [each for each in members if _POSTS.fullmatch(each.filename) or len(members) == 1]
    if not chosen:
        raise SkipstreamError(
            f"{path}: it is no archive of Twitter's or Mastodon's: unpack it, and name a file"
        )
    if any(each.flag_bits & 1 or each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in chosen):
        raise SkipstreamError(f"{path}: it is encrypted, or compressed in an unusual way: unpack it")
    names = sorted((each.filename for each in chosen), key=lambda name: (len(name), name))
    return [zipfile.Path(archive, name) for name in names]


class LongPosts:
    """Twitter's tweets.js cuts a long post, and note-tweet.js has all of it, under an id of its own.

    Given both, the tweet gets the whole text, and the post counts once. Only their times link them.
    """

    def __init__(self, files: list[Source], read: Callable[[Source], Iterable[Rows]]) -> None:
        self._by_second: dict[int, list[Tweet]] = {}
        self._joined: set[str] = set()
        with suppress(FileFault):  # it is reported when the file's turn comes
            for file in filter(has_long_posts, files):
                for post in (post for rows in read(file) for post in rows.tweets):
                    self._by_second.setdefault(_second_of(post), []).append(post)

    def joiner(self, file: Source) -> Callable[[Rows], Rows]:
        return self._leave_out_joined if has_long_posts(file) else self._join

    def _join(self, rows: Rows) -> Rows:
        if self._by_second:
            rows.replace("text", list(map(self._whole_text, rows.tweets)))
        return rows

    def _whole_text(self, tweet: Tweet) -> str:
        if "…" in tweet.text[-100:] and (cut := _CUT.fullmatch(tweet.text)):
            near = (self._by_second.get(_second_of(tweet) + gap, ()) for gap in (0, -1, 1, -2, 2))
            if post := next((post for posts in near for post in posts if cut[1][:20] in post.text), None):
                self._joined.add(post.id)
                return post.text
        return tweet.text

    def _leave_out_joined(self, rows: Rows) -> Rows:
        rows.keep_only([post.id not in self._joined for post in rows.tweets], "joined to its tweet")
        return rows


def has_long_posts(file: Source) -> bool:
    return bool(_LONG_POSTS.fullmatch(file.name))


def _second_of(post: Tweet) -> int:
    seconds = seconds_of(post.created_at)
    return 0 if math.isnan(seconds) else int(seconds)
