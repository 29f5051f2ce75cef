"""Compare, blend and explain models of a table."""
