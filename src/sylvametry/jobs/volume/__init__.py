"""Stock volume from plots and imagery."""
