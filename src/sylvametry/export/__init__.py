"""Models that leave the package: traced once into a program, then written in each format."""
