"""Word knowledge: lexicons, and the tables that hold them."""
