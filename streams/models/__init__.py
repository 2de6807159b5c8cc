"""The model topic: its layout, and the jobs that change it."""
