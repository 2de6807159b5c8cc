"""The live page: its HTTP server, and filling its store from Kafka."""
