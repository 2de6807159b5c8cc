"""Where a tweet's fields are: as the user says, or under their usual names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Fields:
    """A column is a table's name or position, or a path in JSON such as `items[].snippet.text`."""

    text_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    lang_column: str | None = None
    author_column: str | None = None
    date_order: str | None = None  # dmy, mdy or ymd
    keep: tuple[str, ...] = ()
    keep_all: bool = False

    @cached_property
    def columns(self) -> dict[str, str]:
        """Those that the user named, by role."""
        return {role: name for role in ROLES if (name := getattr(self, f"{role}_column", None))}

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Those of them that the decoder reads."""
        return tuple(name for role, name in self.columns.items() if role != "label")

    @property
    def keeps(self) -> bool:
        return self.keep_all or bool(self.keep)


# Each role's usual names, without case or punctuation. Names in one group are equally likely.
_USUAL_NAMES = {
    "text": (
        "fulltext",
        "text",
        "tweettext tweetcontent tweetbody sentimenttext posttext postcontent rawcontent originaltweet"
        " commenttext reviewtext textoriginal",
        "tweet tweets content message body post comment sentence review texto",
        "cleantext cleanedtext cleantweet textdisplay",
    ),
    "label": ("label labels sentiment polarity sentimentlabel airlinesentiment", "class target category"),
    "topic": ("topic",),  # what a label is toward
    "id": (
        "idstr",
        "tweetid statusid postid importedid",
        "id",
        "ids textid itemid commentid reviewid messageid uri",
        "documentid mentionid resourceid responseid respondentid restid",
    ),
    "lang": ("lang", "language languagecode tweetlanguage"),
    "time": (
        "createdat",
        "tweetcreatedat tweetcreated tweetat tweetdate tweettime postdate postedat publishedat publishdate",
        "createdutc createdtime createdon created published datecreated datetime timestamp timestampms",
        "date",
        "time",
    ),
    "author": (
        "author",
        "screenname userscreenname username authorusername handle",
        "authorname user account",
        "authorhandle twitterhandle twitterscreenname userusername userhandle ownerusername authoruniqueid"
        " authormetaname authordisplayname reviewername reviewer profilename postedby fromuser influencer",
    ),
    # Only a table's columns are found by these names. A payload's format says where they are.
    "author_id": ("authorid useridstr", "userid"),
    "retweet": ("retweet isretweet isrepost",),
    "visibility": ("visibility",),
    "retweet_of": ("retweetof retweetedstatusid retweetedstatusidstr retweetstatusid retweetedtweetid",),
}
ROLES = tuple(_USUAL_NAMES)
ATTRIBUTES = {"id": "id", "time": "created_at", "lang": "lang", "author": "author"}  # of a tweet, by role
_RANKS = {
    role: {name: rank for rank, group in enumerate(groups) for name in group.split()}
    for role, groups in _USUAL_NAMES.items()
}
_PUNCTUATION = re.compile(r"[\W_]+")


def plain_name(name: str) -> str:
    return _PUNCTUATION.sub("", name[:100].casefold())


def rank(name: str, role: str) -> int | None:
    """How usual a name is for a role, from 0; None if it is not."""
    return _RANKS[role].get(plain_name(name))


def usual_names(names: Iterable[str], role: str) -> list[tuple[int, str]]:
    """Those that are usual for a role, with their ranks, the likeliest first."""
    return sorted((place, name) for name in names if (place := rank(name, role)) is not None)
