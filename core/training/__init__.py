"""From labels to a model: asking for them, training, evaluating, and the gate that a new model must pass."""
