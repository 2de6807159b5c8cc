"""Every recipe, by name. Each is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Recipe

RECIPES = {
    "default": ".default:Default",
    "skipgram": ".skipgram:Skipgram",
    "stem": "..stem.recipe:Stem",
}


def recipe_class(name: str) -> "type[Recipe]":
    module, attribute = RECIPES[name].split(":")
    return getattr(import_module(module, __package__), attribute)
