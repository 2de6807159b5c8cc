"""Labelled tweets in a file: JSON Lines, CSV or Parquet."""

from .writing import write_labelled

__all__ = ["write_labelled"]
