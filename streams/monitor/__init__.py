"""Monitoring on Kafka: the trends agent, and the live view of what it and the workers publish."""
