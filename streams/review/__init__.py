"""Active learning: the tweets that workers ask about, and the labels that come back."""
