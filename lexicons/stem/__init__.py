"""SteM's word knowledge. data/SOURCES.md gives the origin and licence of each table."""
