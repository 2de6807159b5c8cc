"""Trends and alerts for watched topics, without Kafka.

A `Digester` reduces each labelled batch to digests, and one `Tracker` adds up the digests of every worker.
"""
