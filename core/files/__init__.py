"""Files of tweets, as feeds, scripts and spreadsheets save them."""

from .options import FileOptions
from .reading import Examples, read_batches, read_examples, read_tweets
from .rows import Kept, Rows

__all__ = ["Examples", "FileOptions", "Kept", "Rows", "read_batches", "read_examples", "read_tweets"]
