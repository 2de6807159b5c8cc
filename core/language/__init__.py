"""Which language a tweet is in, and so which model reads it."""

from .routing import choose_readers, commonest_language, language_of_tag

__all__ = ["choose_readers", "commonest_language", "language_of_tag"]
