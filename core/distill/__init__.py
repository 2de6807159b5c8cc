"""Builds a window lexicon from a transformer. Only this package needs torch."""
