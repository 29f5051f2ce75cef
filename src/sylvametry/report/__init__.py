"""Figures and HTML from what a job found. Nothing here fits a model."""
