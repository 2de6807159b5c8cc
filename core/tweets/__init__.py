"""Tweets: what they are, how payloads and files become them, and how they get their labels."""
