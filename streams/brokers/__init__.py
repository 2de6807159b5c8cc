"""Brokers that skipstream can start itself."""
