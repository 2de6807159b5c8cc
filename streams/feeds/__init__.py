"""Live feeds, copied into the raw topic as they come."""
