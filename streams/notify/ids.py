"""The ids under which Kafka keeps what each recipient was sent.

An id leaves out the password, so that what an expired one held up is sent with the new one. The rest of a
URL may hold a secret too, so the hash is slow.
"""

import hashlib
import re
from functools import cache

_PASSWORD = re.compile(r"(://[^/?:@]*):[^/?]*(?=@)|([?&]pass(?:word)?=)[^&]*")
# This one runs on to the last "@" of the query, so e-mail URLs with one sender had one id.
_PASSWORD_IN_FORMER_IDS = re.compile(r"(://[^/:@]*):[^/]*(?=@)|([?&]pass(?:word)?=)[^&]*")


def without_password(url: str) -> str:
    """
    >>> without_password("mailtos://bot:hunter2@example.com?to=ann@example.com")
    'mailtos://bot@example.com?to=ann@example.com'
    """
    return _PASSWORD.sub(r"\1\2", url)


def recipient_id(url: str, repeat: int, recipient: str) -> bytes:
    """`repeat` counts the earlier URLs that differ from this one only in their password."""
    key = _slow_hash(without_password(url), b"skipstream recipient")
    return hashlib.blake2b(f"{repeat} {recipient}".encode(), key=key, digest_size=8).hexdigest().encode()


def former_id(url: str) -> bytes:
    """The id that the whole URL had before each recipient had its own."""
    return _slow_hash(_PASSWORD_IN_FORMER_IDS.sub(r"\1\2", url), b"skipstream").hex().encode()


@cache
def _slow_hash(text: str, salt: bytes) -> bytes:
    return hashlib.scrypt(text.encode(), salt=salt, n=2**14, r=8, p=1, dklen=8)
