"""Pure forestry on arrays and frames."""
