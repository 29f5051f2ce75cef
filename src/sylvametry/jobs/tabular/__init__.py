"""The path that site, yield, volume and wood share: one row per plot or sample, to a blended model."""
