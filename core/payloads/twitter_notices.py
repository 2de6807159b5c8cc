"""What Twitter and X send among the tweets, and on their compliance streams."""

from typing import ClassVar

import msgspec

from .base import Content, Format, Id, Time, checked_deletion
from .times import iso_time

# X's terms ask that the posts be taken down after each of these, though only the first is for good.
_REMOVALS = {
    "delete": "post",
    "drop": "post",
    "user_delete": "account",
    "user_suspend": "account",
    "user_protect": "account",
}
_OTHERS = ["limit", "scrub_geo", "status_withheld", "user_withheld", "withheld", "disconnect", "warning"]
_OTHERS += ["errors", "tweet_edit", "undrop", "user_undelete", "user_unsuspend", "user_unprotect"]
_OTHERS += ["user_profile_modification"]


class Subject(msgspec.Struct, gc=False):
    id: Id = None
    id_str: str | None = None


class Removal(Subject):
    status: Subject | None = None  # v1.1, which gives an account's id in the removal itself
    timestamp_ms: Time = None
    tweet: Subject | None = None  # v2
    post: Subject | None = None
    user: Subject | None = None
    event_at: Time = None


_KINDS = (*_REMOVALS, *_OTHERS, "meta")
_Kinds = msgspec.defstruct(
    "Kinds",
    [(kind, Removal | None if kind in _REMOVALS else object, None) for kind in _KINDS],
    bases=(Format,),
)


class Notice(_Kinds, forbid_unknown_fields=True):  # type: ignore[valid-type, misc, call-arg]
    """It has no other keys, so that a record with a `limit` or a `meta` of its own is not taken for one."""

    marks: ClassVar = frozenset({*_KINDS, "data"})
    notices: ClassVar = (*_REMOVALS, *_OTHERS, "empty_page")

    data: "Notice | None" = None  # v2's envelope
    twarc: object = msgspec.field(default=None, name="__twarc")
    title: object = None  # these come with `errors`
    detail: object = None
    type: object = None

    def read(self) -> Content | None:
        if self.data is not None:
            return self.data.read()
        kind = next((kind for kind in _KINDS if getattr(self, kind) is not None), None)
        if kind not in _REMOVALS:
            return "empty_page" if kind == "meta" else kind
        removal = getattr(self, kind)
        if _REMOVALS[kind] == "post":
            subject = removal.status or removal.tweet or removal.post
        else:
            subject = removal.user or removal
        if not subject or not (id := subject.id_str or subject.id):  # such as a deleted like
            return kind
        return checked_deletion(id, _REMOVALS[kind], iso_time(removal.event_at or removal.timestamp_ms))
