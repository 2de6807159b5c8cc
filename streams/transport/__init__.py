"""The batch path: one Faust event for many records, and no commit before their output is safe.

Stock Faust spends 200 µs on a message, and commits it even if its agent or its output failed. Every override
of a private part of Faust or aiokafka is in this package; tests/worker/test_transport.py guards them.
"""
