"""The Kafka side of the offline jobs: connecting, topics, reading and writing."""
