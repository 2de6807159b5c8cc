"""Finds values in JSON by path, such as `items[].snippet.text`, without decoding any others."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import msgspec

from .base import page
from .fields import plain_name

Json = bytes | msgspec.Raw
Members = dict[str, msgspec.Raw]
MAX_NAMED_KEYS = 2000  # of one object; any after these are found only by their exact names

decode_members = msgspec.json.Decoder(Members).decode
elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
is_object = re.compile(rb"\s*\{").match
is_array = re.compile(rb"\s*\[").match
is_string = re.compile(rb'\s*"').match
is_scalar = re.compile(rb"\s*+[^\[{]").match
_FIRST_STEP = re.compile(r"(\[\]|.*?(?=\.|\[\]|\Z))\.?(.*)", re.DOTALL)


class Node:
    """A value, and where it lies in its message."""

    __slots__ = ("_members", "_plain_keys", "parent", "path", "raw")

    def __init__(self, raw: Json, step: str = "", parent: "Node | None" = None) -> None:
        above = parent.path if parent else ""
        self.path: str = f"{above}.{step}" if above and step != "[]" else above + step
        if self.path == "[]":  # a file's outer array is split before it is read, so no path needs to name it
            self.path = ""
        self.raw, self.parent = raw, parent
        self._members: Members | None = None
        self._plain_keys: dict[str, str] | None = None

    @property
    def members(self) -> Members:
        if self._members is None:
            self._members = decode_members(self.raw) if is_object(self.raw) else {}
        return self._members

    def outwards(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def walk(self, path: str, exactly: bool = False) -> Iterator["Node | None"]:
        """The values at a path below this one, and None for each branch that lacks it."""
        if not path:
            yield self
            return
        step, rest = (path, "") if path in self.members else first_step(path)
        if step == "[]" and is_array(self.raw):
            for item in page("", elements(self.raw)):
                yield from Node(item.raw, step, self).walk(rest, exactly)
            return
        if step not in self.members and not exactly:
            step = self._key_like(step)
        if step in self.members:
            yield from Node(self.members[step], step, self).walk(rest, exactly)
        else:
            yield None

    def _key_like(self, name: str) -> str:
        if self._plain_keys is None:
            self._plain_keys = {plain_name(key): key for key in islice(self.members, MAX_NAMED_KEYS)}
        return self._plain_keys.get(plain_name(name) or name, name)

    def find(self, path: str, exactly: bool = False) -> Json | None:
        """This post's value at a path, which starts at the top of the message or else at the post.

        Where the path goes through an array that holds the post, it means the post's own item. Any other
        array gives a list.
        """
        path = path.removeprefix("[].")
        shared = next(node for node in self.outwards() if not node.path or path.startswith(node.path + "."))
        starts = [(shared, path.removeprefix(shared.path + ".")), *((node, path) for node in self.outwards())]
        for node, rest in starts if self.parent else starts[:1]:
            found = list(node.walk(rest, exactly))
            if any(found) or not found:
                raws = [each.raw for each in found if each]
                return msgspec.json.encode(raws) if "[]" in rest and rest not in node.members else raws[0]
        return None


@lru_cache(maxsize=256)
def first_step(path: str) -> tuple[str, str]:
    """A key or `[]`, and the rest of the path."""
    step = _FIRST_STEP.fullmatch(path)
    return (step[1], step[2]) if step else (path, "")
