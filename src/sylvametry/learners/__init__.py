"""Regression methods on plain arrays. Nothing here knows of forestry or of files."""
