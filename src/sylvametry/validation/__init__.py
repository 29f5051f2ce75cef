"""Folds, scores, intervals and blending. Nothing here knows of forestry or of files."""
