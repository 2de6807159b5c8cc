"""Labelled tweets as JSON Lines, CSV or Parquet."""
