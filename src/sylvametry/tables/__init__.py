"""Files to clean columns, and back. Nothing here knows of models."""
