"""Wood properties from anatomy."""
