"""SteM's word knowledge. SOURCES.md gives the origin and licence of each table."""
