"""Which language a tweet is in, and so which model reads it."""

from .routing import choose_by_words, choose_models, commonest_language, language_of_tag

__all__ = ["choose_by_words", "choose_models", "commonest_language", "language_of_tag"]
