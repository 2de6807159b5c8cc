"""Models in service: the model topic, the review queue and its feedback, and retraining."""
