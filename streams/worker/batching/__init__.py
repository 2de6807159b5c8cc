"""The batch path: one Faust event for many records, and no commit before their output is safe."""
