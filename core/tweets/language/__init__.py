"""Which language a tweet is in, and so which model reads it."""

from .routing import choose_readers

__all__ = ["choose_readers"]
