"""Whether a window is unusual, and why."""
