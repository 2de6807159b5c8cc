"""What people are saying: one store, one set of queries and one page, for `dashboard` and for `report`."""
