"""Imagery, terrain and polygons to clean arrays, and back. Nothing here knows of models."""
