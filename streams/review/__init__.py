"""Learning from people: the tweets that workers ask about, the labels that come back, and retraining."""
