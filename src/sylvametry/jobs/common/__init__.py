"""What the jobs share: their description, results and models, and the path from a table of plots to a study."""
