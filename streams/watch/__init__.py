"""The terminal view of what the workers publish."""
