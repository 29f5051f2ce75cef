"""A simulated forest with known truth."""
