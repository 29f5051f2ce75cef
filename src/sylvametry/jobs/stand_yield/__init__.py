"""Stand yield from age and site factors."""
