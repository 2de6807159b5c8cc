"""Files of tweets, as feeds, scripts and spreadsheets save them."""

from .options import FileOptions
from .reading import Examples, read_batches, read_examples, read_tweets
from .rows import Rows

__all__ = ["Examples", "FileOptions", "Rows", "read_batches", "read_examples", "read_tweets"]
