"""Trends and alerts inside the workers: digests out, windows counted, events published."""
