"""Files of tweets, as feeds, scripts and spreadsheets save them."""

from .options import FileOptions
from .reading import Examples, read_examples, read_tweets

__all__ = ["Examples", "FileOptions", "read_examples", "read_tweets"]
