"""Where a post can be read, if that follows from its id."""

import re
from decimal import Decimal

_BLUESKY = re.compile(r"at://(did:[a-z]+:[\w.:-]+)/app\.bsky\.feed\.post/(\w[\w.:~-]*)", re.ASCII)
_MASTODON = re.compile(
    r"https://(?:[a-z0-9-]+\.)+[a-z]{2,}/(?:@\w+|(?:ap/)?users/\w+/statuses)/\d+", re.ASCII
)
_SNOWFLAKE = re.compile(r"[1-9][0-9]{15,18}")
_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
_DAY = 86_400  # a file's times may be in any zone, or be only dates


def post_url(id: str, written: float) -> str | None:
    """A number is taken for X's only if the time inside it is within a day of the Unix time `written`.

    >>> post_url("at://did:plc:brin/app.bsky.feed.post/3k1", 0)
    'https://bsky.app/profile/did:plc:brin/post/3k1'
    >>> post_url("1050118621198921728", 1_539_202_764), post_url("1050118621198921728", 1_700_000_000)
    ('https://x.com/i/status/1050118621198921728', None)
    """
    if _SNOWFLAKE.fullmatch(id):
        made = ((int(id) >> 22) + _SNOWFLAKE_EPOCH_MS) / 1000
        is_sure = abs(made - written) <= _DAY and not _seems_rounded(int(id))
        return f"https://x.com/i/status/{id}" if is_sure else None
    if found := _BLUESKY.fullmatch(id):
        return f"https://bsky.app/profile/{found[1]}/post/{found[2]}"
    return id if _MASTODON.fullmatch(id) else None


def _seems_rounded(number: int) -> bool:
    """Spreadsheets and JavaScript keep an id as a float, and write its last digits as zeros."""
    return number % 10 == 0 and float(number) != number and Decimal(repr(float(number))) == number
