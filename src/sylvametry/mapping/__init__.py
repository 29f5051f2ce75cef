"""Apply a model to every pixel, and total the map."""
