"""Section 2, preprocessing: from a tweet to tagged dictionary words."""
