"""Teaching a model with your own labels: asking for them, retraining, and the test a new model must pass."""
