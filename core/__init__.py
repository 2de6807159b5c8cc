"""Text to label, with no Kafka."""
