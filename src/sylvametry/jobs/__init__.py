"""The jobs. `registry.py` lists them, each has a folder, and `common/` holds what they share."""
