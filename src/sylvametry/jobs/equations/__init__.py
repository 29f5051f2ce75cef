"""Equations for a tree's volume or mass, from whatever source, as the jobs fit and apply them."""
