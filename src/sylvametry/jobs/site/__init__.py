"""Site index from dominant height, age and site factors."""
