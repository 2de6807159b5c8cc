"""JSON Lines, JSON arrays and indented JSON."""
