"""Section 3, extracted features."""
