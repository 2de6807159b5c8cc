"""Kafka without Faust: connecting, topics, reading, writing, and local brokers."""
