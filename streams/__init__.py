"""Kafka and Faust: agents, tables, topics, feeds, metrics and brokers."""
