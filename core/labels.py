"""The three labels, in the order of every model's `classes_` and probability columns."""

LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)
