"""Tree heights from diameters."""
