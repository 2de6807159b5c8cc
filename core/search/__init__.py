"""Finding posts and what they are about: queries, watch lists and themes."""
