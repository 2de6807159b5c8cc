"""The DuckDB store, the figures and lists that come from it, and the report on files."""
